package upstream_test

import (
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"testing"

	a2a03 "github.com/a2aproject/a2a-go/a2a"
	client03 "github.com/a2aproject/a2a-go/a2aclient"
	card03 "github.com/a2aproject/a2a-go/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
)

// A sight is a task, an event or an error, as an SDK understood it.
type sight struct{ Task, State, Text, Err string }

const notFound = "not found"

// A client does one operation. It yields nothing for one that its version lacks.
type client func(operation, task, text string) iter.Seq[sight]

// clients connect to an agent's URL, by way of its card.
var clients = map[string]func(t *testing.T, url, token string) client{
	"go-2.7": func(t *testing.T, url, token string) client {
		return dialGo(t, url, a2aclient.WithJSONRPCTransport(bearer(token)))
	},
	"go-2.7-rest": func(t *testing.T, url, token string) client {
		return dialGo(t, url, a2aclient.WithRESTTransport(bearer(token)))
	},
	"go-0.3": dialOldGo,
}

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func bearer(token string) *http.Client { return &http.Client{Transport: withToken(token)} }

func failure(err error) sight {
	if errors.Is(err, a2a.ErrTaskNotFound) || errors.Is(err, a2a03.ErrTaskNotFound) {
		return sight{Err: notFound}
	}
	return sight{Err: err.Error()}
}

func see(event a2a.Event, err error) sight {
	if err != nil {
		return failure(err)
	}
	s := sight{Task: string(event.TaskInfo().TaskID)}
	switch e := event.(type) {
	case *a2a.Task:
		s.State = e.Status.State.String()
		for _, artifact := range e.Artifacts {
			s.Text = artifact.Parts[0].Text()
		}
	case *a2a.TaskStatusUpdateEvent:
		s.State = e.Status.State.String()
	case *a2a.TaskArtifactUpdateEvent:
		s.Text = e.Artifact.Parts[0].Text()
	}
	return s
}

func relay[E any](events iter.Seq2[E, error], see func(E, error) sight, yield func(sight) bool) {
	for event, err := range events {
		if !yield(see(event, err)) {
			return
		}
	}
}

func dialGo(t *testing.T, url string, transport a2aclient.FactoryOption) client {
	ctx := t.Context()
	// This SDK takes a URL with a path for the card's own.
	card, err := agentcard.DefaultResolver.Resolve(ctx, url+"/.well-known/agent-card.json")
	if err != nil {
		t.Fatal(err)
	}
	c, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), transport)
	if err != nil {
		t.Fatal(err)
	}
	return func(operation, task, text string) iter.Seq[sight] {
		id, message := a2a.TaskID(task), a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))
		message.TaskID = id
		request := &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{ReturnImmediately: operation == "start"}}
		return func(yield func(sight) bool) {
			switch operation {
			case "send", "start":
				yield(see(c.SendMessage(ctx, request)))
			case "stream":
				relay(c.SendStreamingMessage(ctx, request), see, yield)
			case "get":
				yield(see(c.GetTask(ctx, &a2a.GetTaskRequest{ID: id})))
			case "cancel":
				yield(see(c.CancelTask(ctx, &a2a.CancelTaskRequest{ID: id})))
			case "subscribe":
				relay(c.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: id}), see, yield)
			case "list":
				list, err := c.ListTasks(ctx, &a2a.ListTasksRequest{})
				if err != nil {
					yield(failure(err))
					return
				}
				for i := 0; i < len(list.Tasks) && yield(see(list.Tasks[i], nil)); i++ {
				}
			case "push":
				_, err1 := c.CreateTaskPushConfig(ctx, &a2a.PushConfig{TaskID: id, ID: "p", URL: text})
				got, err2 := c.GetTaskPushConfig(ctx, &a2a.GetTaskPushConfigRequest{TaskID: id, ID: "p"})
				before, err3 := c.ListTaskPushConfigs(ctx, &a2a.ListTaskPushConfigRequest{TaskID: id})
				err4 := c.DeleteTaskPushConfig(ctx, &a2a.DeleteTaskPushConfigRequest{TaskID: id, ID: "p"})
				after, err5 := c.ListTaskPushConfigs(ctx, &a2a.ListTaskPushConfigRequest{TaskID: id})
				if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
					yield(failure(err))
				} else {
					yield(sight{Text: fmt.Sprintf("%s %d %d", got.URL, len(before), len(after))})
				}
			}
		}
	}
}

func seeOld(event a2a03.Event, err error) sight {
	if err != nil {
		return failure(err)
	}
	s := sight{Task: string(event.TaskInfo().TaskID)}
	state := func(status a2a03.TaskStatus) string {
		return "TASK_STATE_" + strings.ToUpper(strings.ReplaceAll(string(status.State), "-", "_"))
	}
	switch e := event.(type) {
	case *a2a03.Task:
		s.State = state(e.Status)
		for _, artifact := range e.Artifacts {
			s.Text = artifact.Parts[0].(a2a03.TextPart).Text
		}
	case *a2a03.TaskStatusUpdateEvent:
		s.State = state(e.Status)
	case *a2a03.TaskArtifactUpdateEvent:
		s.Text = e.Artifact.Parts[0].(a2a03.TextPart).Text
	}
	return s
}

func dialOldGo(t *testing.T, url, token string) client {
	ctx := t.Context()
	card, err := card03.DefaultResolver.Resolve(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	c, err := client03.NewFromCard(ctx, card, client03.WithJSONRPCTransport(bearer(token)))
	if err != nil {
		t.Fatal(err)
	}
	return func(operation, task, text string) iter.Seq[sight] {
		id, message := a2a03.TaskID(task), a2a03.NewMessage(a2a03.MessageRoleUser, a2a03.TextPart{Text: text})
		message.TaskID = id
		request := &a2a03.MessageSendParams{Message: message, Config: &a2a03.MessageSendConfig{Blocking: new(operation != "start")}}
		return func(yield func(sight) bool) {
			switch operation {
			case "send", "start":
				yield(seeOld(c.SendMessage(ctx, request)))
			case "stream":
				relay(c.SendStreamingMessage(ctx, request), seeOld, yield)
			case "get":
				yield(seeOld(c.GetTask(ctx, &a2a03.TaskQueryParams{ID: id})))
			case "cancel":
				yield(seeOld(c.CancelTask(ctx, &a2a03.TaskIDParams{ID: id})))
			case "subscribe":
				relay(c.ResubscribeToTask(ctx, &a2a03.TaskIDParams{ID: id}), seeOld, yield)
			case "push":
				_, err1 := c.SetTaskPushConfig(ctx, &a2a03.TaskPushConfig{TaskID: id, Config: a2a03.PushConfig{ID: "p", URL: text}})
				got, err2 := c.GetTaskPushConfig(ctx, &a2a03.GetTaskPushConfigParams{TaskID: id, ConfigID: "p"})
				before, err3 := c.ListTaskPushConfig(ctx, &a2a03.ListTaskPushConfigParams{TaskID: id})
				err4 := c.DeleteTaskPushConfig(ctx, &a2a03.DeleteTaskPushConfigParams{TaskID: id, ConfigID: "p"})
				after, err5 := c.ListTaskPushConfig(ctx, &a2a03.ListTaskPushConfigParams{TaskID: id})
				if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
					yield(failure(err))
				} else {
					yield(sight{Text: fmt.Sprintf("%s %d %d", got.Config.URL, len(before), len(after))})
				}
			}
		}
	}
}
