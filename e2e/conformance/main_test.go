package main

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

// eachAgent runs a test against the script behind each kind of backend.
func eachAgent(t *testing.T, test func(*testing.T, *gatetest.Client)) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- serve(ctx, listener, false) }()
	for _, id := range []string{"hosted", "upstream", "sdk"} {
		t.Run(id, func(t *testing.T) {
			test(t, gatetest.Start(t, agent.Project()).Bearer("").At("http://"+listener.Addr().String()+"/agents/"+id))
		})
	}
	if stop(); <-stopped != nil {
		t.Error("the server failed")
	}
}

func cue(name string) string {
	return `{"message":{"messageId":"tck-` + name + `","role":"ROLE_USER","parts":[{"text":"hi"}]}}`
}

func TestTheAgentActsOutItsScenes(t *testing.T) {
	eachAgent(t, func(t *testing.T, c *gatetest.Client) {
		for name, want := range map[string][2]string{
			"complete-task":           {"task.status.message.parts.0.text", "Hello from TCK"},
			"message-response":        {"message.parts.0.text", "Direct message response"},
			"input-required":          {"task.status.state", "TASK_STATE_INPUT_REQUIRED"},
			"reject-task":             {"task.status.state", "TASK_STATE_REJECTED"},
			"artifact-file":           {"task.artifacts.0.parts.0.raw", "b3V0cHV0"},
			"artifact-file-url":       {"task.artifacts.0.parts.0.url", "https://example.com/output.txt"},
			"artifact-data":           {"task.artifacts.0.parts.0.data.count", "42"},
			"stream-artifact-chunked": {"task.artifacts.0.parts.1.text", "chunk-2"},
		} {
			if answer := c.Call("SendMessage", cue(name)); answer.Get("result."+want[0]) != want[1] {
				t.Errorf("%s: want %q, got %v", name, want, answer)
			}
		}
	})
}

func TestEveryOperationRefusesAnUnknownVersion(t *testing.T) {
	eachAgent(t, func(t *testing.T, c *gatetest.Client) {
		c.Header.Set("A2A-Version", "99.0")
		for _, op := range a2a.Ops() {
			if answer := c.Call(op.String(), "{}"); answer.Get("error.code") != "-32009" {
				t.Errorf("%v: %v", op, answer)
			}
		}
		for _, route := range []string{
			"POST message:send", "POST message:stream", "GET tasks", "GET tasks/t", "POST tasks/t:cancel", "GET tasks/t:subscribe",
			"POST tasks/t/pushNotificationConfigs", "GET tasks/t/pushNotificationConfigs", "GET tasks/t/pushNotificationConfigs/p",
			"DELETE tasks/t/pushNotificationConfigs/p", "GET extendedAgentCard",
		} {
			method, path, _ := strings.Cut(route, " ")
			answer := c.Do(method, "/rest/"+path, cue("complete-task"))
			if answer.Status != http.StatusBadRequest || answer.Get("error.details.0.reason") != "VERSION_NOT_SUPPORTED" {
				t.Errorf("%s: %v", route, answer)
			}
		}
	})
}

func TestARefusedStreamAnswersAsItsVersionsClientsExpect(t *testing.T) {
	eachAgent(t, func(t *testing.T, c *gatetest.Client) {
		ended := c.Call("SendMessage", cue("complete-task")).Get("result.task.id")
		for _, want := range []struct{ method, params, code, contentType string }{
			{"SubscribeToTask", `{"id":"` + ended + `"}`, "-32004", "application/json"},
			{"SubscribeToTask", `{"id":"none"}`, "-32001", "application/json"},
			{"SendStreamingMessage", "{}", "-32602", "application/json"},
			{"tasks/resubscribe", `{"id":"` + ended + `"}`, "-32004", "text/event-stream"},
			{"message/stream", "{}", "-32602", "text/event-stream"},
		} {
			var got []string
			for answer := range c.Stream(want.method, want.params) {
				got = append(got, answer.Get("error.code"), answer.Header.Get("Content-Type"))
			}
			if strings.Join(got, " ") != want.code+" "+want.contentType {
				t.Errorf("want %v, got %v", want, got)
			}
		}
	})
}
