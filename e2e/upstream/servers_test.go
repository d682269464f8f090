// Package upstream_test runs the official SDKs' clients through the gate, against
// hosted skills and against the same SDKs' servers. Every server is one agent:
// the text "ask" needs input, "tick" streams until it is canceled, and any other
// completes with the artifact "done".
package upstream_test

import (
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	a2a03 "github.com/a2aproject/a2a-go/a2a"
	srv03 "github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
	push03 "github.com/a2aproject/a2a-go/a2asrv/push"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"

	wire "github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
)

// servers start an agent each, and return its URL.
var servers = map[string]func(*testing.T) string{"go-2.7": serveGo, "go-0.3": serveOldGo}

// The cards name an address that is not the server's, as real ones often do.
const cardEndpoint = "http://localhost:9/invoke"

// tick calls emit until ctx ends or emit returns false, and reports whether neither did.
func tick(ctx context.Context, emit func() bool) bool {
	for range 1000 {
		if !emit() {
			return false
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

func serve(t *testing.T, card, rpc http.Handler) string {
	mux := http.NewServeMux()
	mux.Handle("/.well-known/agent-card.json", card)
	mux.Handle("/invoke", rpc)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func serveGo(t *testing.T) string {
	execute := func(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			artifact := func(text string) bool { return yield(a2a.NewArtifactEvent(c, a2a.NewTextPart(text)), nil) }
			if c.StoredTask == nil && !yield(a2a.NewSubmittedTask(c, c.Message), nil) {
				return
			}
			if text := c.Message.Parts[0].Text(); text == "ask" {
				yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateInputRequired, nil), nil)
			} else if (text != "tick" || tick(ctx, func() bool { return artifact(text) })) && artifact("done") {
				yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCompleted, nil), nil)
			}
		}
	}
	handler := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(execute), a2asrv.WithPushNotifications(push.NewInMemoryStore(), push.NewHTTPPushSender(nil)))
	return serve(t, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Peer", SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(cardEndpoint, a2a.TransportProtocolJSONRPC)},
		Capabilities: a2a.AgentCapabilities{Streaming: true, PushNotifications: true},
		Skills:       []a2a.AgentSkill{{ID: "finish"}, {ID: "ask"}, {ID: "tick"}},
	}), a2asrv.NewJSONRPCHandler(handler))
}

type oldAgent struct{}

func (oldAgent) Execute(ctx context.Context, c *srv03.RequestContext, queue eventqueue.Queue) error {
	artifact := func(text string) bool {
		return queue.Write(ctx, a2a03.NewArtifactEvent(c, a2a03.TextPart{Text: text})) == nil
	}
	// As many agents of 0.3 do, it opens with an update and not with the task.
	if err := queue.Write(ctx, a2a03.NewStatusUpdateEvent(c, a2a03.TaskStateWorking, nil)); err != nil {
		return err
	}
	part, _ := c.Message.Parts[0].(a2a03.TextPart)
	if part.Text == "ask" {
		return finish(ctx, c, queue, a2a03.TaskStateInputRequired)
	} else if (part.Text != "tick" || tick(ctx, func() bool { return artifact("tick") })) && artifact("done") {
		return finish(ctx, c, queue, a2a03.TaskStateCompleted)
	}
	return nil
}

func (oldAgent) Cancel(ctx context.Context, c *srv03.RequestContext, queue eventqueue.Queue) error {
	return finish(ctx, c, queue, a2a03.TaskStateCanceled)
}

func finish(ctx context.Context, c *srv03.RequestContext, queue eventqueue.Queue, state a2a03.TaskState) error {
	event := a2a03.NewStatusUpdateEvent(c, state, nil)
	event.Final = true
	return queue.Write(ctx, event)
}

func serveOldGo(t *testing.T) string {
	handler := srv03.NewHandler(oldAgent{}, srv03.WithPushNotifications(push03.NewInMemoryStore(), push03.NewHTTPPushSender(nil)))
	return serve(t, srv03.NewStaticAgentCardHandler(&a2a03.AgentCard{
		Name: "Peer", URL: cardEndpoint, DefaultInputModes: []string{"text"},
		Capabilities: a2a03.AgentCapabilities{Streaming: true, PushNotifications: true},
		Skills:       []a2a03.AgentSkill{{ID: "finish"}, {ID: "ask"}, {ID: "tick"}},
	}), srv03.NewJSONRPCHandler(handler))
}

func hostedAgent(ctx context.Context, call *hosted.Call, _ hosted.None) ([]wire.Part, error) {
	switch call.Message.Text() {
	case "ask":
		return nil, hosted.NeedInput("Well?")
	case "tick":
		ticks := call.Stream("tick")
		tick(ctx, func() bool { return ticks.Send(wire.Text("tick")) == nil })
	}
	return []wire.Part{wire.Text("done")}, ctx.Err()
}

// startStack serves the hosted agent and every server, in one stack. It returns the agents' ids.
func startStack(t *testing.T, adjust ...func(*app.Platform)) (*gatetest.Server, []string) {
	const rules = "sponsor: alice, message: {public: true}"
	agents := []string{"- {id: hosted, " + rules + ", skills: [{id: finish, public: true}, {id: ask, public: true}, {id: tick, public: true}]}"}
	ids := []string{"hosted"}
	for id, start := range servers {
		ids, agents = append(ids, id), append(agents, "- {id: "+id+", "+rules+", upstream: {url: '"+start(t)+"'}}")
	}
	skill := hosted.Func(hostedAgent)
	return gatetest.Start(t, app.Project{
		Files:  gatetest.Files("organization: {id: acme}\npush: {allowHosts: [127.0.0.1]}\nagents:\n"+strings.Join(agents, "\n"), ""),
		Skills: hosted.Skills{"finish": skill, "ask": skill, "tick": skill},
	}, adjust...), ids
}
