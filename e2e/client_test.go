package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotest"
)

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func TestTheGoSDKUsesEveryMethod(t *testing.T) {
	for _, test := range []struct {
		name      string
		transport func(*http.Client) a2aclient.FactoryOption
		dynamo    bool
	}{
		{"JSON-RPC", a2aclient.WithJSONRPCTransport, false},
		{"HTTP+JSON", a2aclient.WithRESTTransport, false},
		{"JSON-RPC on DynamoDB", a2aclient.WithJSONRPCTransport, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			server := gatetest.Start(t, sampleWithLocalPush(t), func(p *app.Platform) {
				if test.dynamo {
					p.Table = dynamotest.New(t, time.Now)
				}
			})
			card := discover(t, server.URL)
			connect := func(caller *gatetest.Client) *a2aclient.Client {
				client, err := a2aclient.NewFromCard(t.Context(), card, a2aclient.WithDefaultsDisabled(), test.transport(&http.Client{Transport: bearer(caller.Token)}))
				must(t, err)
				return client
			}
			alice, bob := connect(server.Person("alice", "support")), connect(server.Person("bob"))
			useTasks(t, alice, bob)
			usePush(t, alice)

			for client, skills := range map[*a2aclient.Client]int{alice: 3, bob: 1} {
				extended, err := client.GetExtendedAgentCard(t.Context(), &sdk.GetExtendedAgentCardRequest{})
				if must(t, err); len(extended.Skills) != skills {
					t.Errorf("the extended card has %v, want %d skills", extended.Skills, skills)
				}
			}
		})
	}
}

// sampleWithLocalPush is the sample project, allowed to call a test's webhook.
func sampleWithLocalPush(t *testing.T) app.Project {
	project := agent.Project()
	config, err := fs.ReadFile(project.Files, "gate.yaml")
	must(t, err)
	policy, err := fs.ReadFile(project.Files, "policy.cedar")
	must(t, err)
	project.Files = gatetest.Files(string(config)+"push: {allowHosts: [127.0.0.1]}\n", string(policy))
	return project
}

func discover(t *testing.T, url string) *sdk.AgentCard {
	t.Helper()
	resolver := agentcard.NewResolver(http.DefaultClient)
	trust := func(jwks string) *a2acrypto.Verifier {
		return a2acrypto.NewVerifier(a2acrypto.VerifierConfig{KeyResolver: a2acrypto.NewJWKSKeyResolver(http.DefaultClient, []string{jwks})})
	}
	resolver.Verifier = trust(url + "/other-keys")
	if _, err := resolver.Resolve(t.Context(), url); err == nil {
		t.Fatal("the card passed without its keys, so it was not verified")
	}
	resolver.Verifier = trust(url + app.JWKSPath)
	card, err := resolver.Resolve(t.Context(), url)
	must(t, err)
	return card
}

func invoke(skill string, params map[string]any) *sdk.SendMessageRequest {
	return &sdk.SendMessageRequest{Message: sdk.NewMessage(sdk.MessageRoleUser, sdk.NewDataPart(map[string]any{"skill": skill, "params": params}))}
}

func sendTask(t *testing.T, client *a2aclient.Client, request *sdk.SendMessageRequest, state sdk.TaskState) *sdk.Task {
	t.Helper()
	result, err := client.SendMessage(t.Context(), request)
	must(t, err)
	task, ok := result.(*sdk.Task)
	if !ok || task.Status.State != state {
		t.Fatalf("got %+v, want a task that is %s", result, state)
	}
	return task
}

// summarize lists a stream's events, and calls each after every one.
func summarize(events iter.Seq2[sdk.Event, error], each func()) (string, error) {
	var seen []string
	for event, err := range events {
		switch event := event.(type) {
		case *sdk.Task:
			seen = append(seen, "task")
		case *sdk.TaskStatusUpdateEvent:
			seen = append(seen, string(event.Status.State))
		case *sdk.TaskArtifactUpdateEvent:
			seen = append(seen, fmt.Sprintf("%s/%v/%v", event.Artifact.Parts[0].Text(), event.Append, event.LastChunk))
		}
		if err != nil {
			return "", err
		}
		each()
	}
	return strings.Join(seen, " "), nil
}

func useTasks(t *testing.T, alice, bob *a2aclient.Client) {
	ctx := t.Context()
	echoed := sendTask(t, alice, &sdk.SendMessageRequest{Message: sdk.NewMessage(sdk.MessageRoleUser, sdk.NewTextPart("Hello"))}, sdk.TaskStateCompleted)
	got, err := alice.GetTask(ctx, &sdk.GetTaskRequest{ID: echoed.ID, HistoryLength: new(0)})
	if must(t, err); got.Artifacts[0].Parts[0].Text() != "Hello" || len(got.History) != 0 {
		t.Errorf("got %+v", got)
	}

	events, err := summarize(alice.SendStreamingMessage(ctx, invoke("text/count", map[string]any{"to": 3})), func() {})
	if must(t, err); events != "task 1/false/false 2/true/false 3/true/true "+completed {
		t.Errorf("streamed %s", events)
	}

	asking := sendTask(t, alice, invoke("tickets/escalate", nil), sdk.TaskStateInputRequired)
	sendTask(t, alice, &sdk.SendMessageRequest{
		Message: sdk.NewMessageForTask(sdk.MessageRoleUser, asking, sdk.NewDataPart(map[string]any{"priority": "high"})),
	}, sdk.TaskStateCompleted)

	idle, canceled := sendTask(t, alice, invoke("tickets/escalate", nil), sdk.TaskStateInputRequired), false
	events, err = summarize(alice.SubscribeToTask(ctx, &sdk.SubscribeToTaskRequest{ID: idle.ID}), func() {
		if !canceled {
			task, err := alice.CancelTask(ctx, &sdk.CancelTaskRequest{ID: idle.ID})
			must(t, err)
			canceled = task.Status.State == sdk.TaskStateCanceled
		}
	})
	if must(t, err); events != "task TASK_STATE_CANCELED" {
		t.Errorf("a subscriber got %s", events)
	}

	list := &sdk.ListTasksRequest{Status: sdk.TaskStateCompleted, PageSize: 2}
	page, err := alice.ListTasks(ctx, list)
	if must(t, err); page.TotalSize != 3 || len(page.Tasks) != 2 || page.Tasks[0].ID != asking.ID {
		t.Errorf("the first page is %+v", page)
	}
	list.PageToken = page.NextPageToken
	page, err = alice.ListTasks(ctx, list)
	if must(t, err); len(page.Tasks) != 1 || page.Tasks[0].ID != echoed.ID || page.NextPageToken != "" {
		t.Errorf("the last page is %+v", page)
	}

	second := func(_ any, err error) error { return err }
	inStream := func(events iter.Seq2[sdk.Event, error]) error { return second(summarize(events, func() {})) }
	for name, test := range map[string]struct{ got, want error }{
		"another's task":    {second(bob.GetTask(ctx, &sdk.GetTaskRequest{ID: echoed.ID})), sdk.ErrTaskNotFound},
		"another's stream":  {inStream(bob.SubscribeToTask(ctx, &sdk.SubscribeToTaskRequest{ID: echoed.ID})), sdk.ErrTaskNotFound},
		"a late cancel":     {second(alice.CancelTask(ctx, &sdk.CancelTaskRequest{ID: echoed.ID})), sdk.ErrTaskNotCancelable},
		"a late subscriber": {inStream(alice.SubscribeToTask(ctx, &sdk.SubscribeToTaskRequest{ID: echoed.ID})), sdk.ErrUnsupportedOperation},
		"bad parameters":    {inStream(alice.SendStreamingMessage(ctx, invoke("text/count", nil))), sdk.ErrInvalidParams},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("%s: got %v, want %v", name, test.got, test.want)
		}
	}
	if err := inStream(bob.SendStreamingMessage(ctx, invoke("text/count", map[string]any{"to": 1}))); err == nil {
		t.Error("a refused stream gave no error")
	}
}

func usePush(t *testing.T, client *a2aclient.Client) {
	ctx, task := t.Context(), sendTask(t, client, invoke("tickets/escalate", nil), sdk.TaskStateInputRequired).ID
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	created, err := client.CreateTaskPushConfig(ctx, &sdk.PushConfig{TaskID: task, URL: hook.URL})
	must(t, err)
	got, err := client.GetTaskPushConfig(ctx, &sdk.GetTaskPushConfigRequest{TaskID: task, ID: created.ID})
	if must(t, err); got.URL != hook.URL {
		t.Errorf("got %+v", got)
	}
	for _, count := range []int{1, 0} {
		configs, err := client.ListTaskPushConfigs(ctx, &sdk.ListTaskPushConfigRequest{TaskID: task})
		if must(t, err); len(configs) != count {
			t.Errorf("listed %v, want %d", configs, count)
		}
		must(t, client.DeleteTaskPushConfig(ctx, &sdk.DeleteTaskPushConfigRequest{TaskID: task, ID: created.ID}))
	}
}
