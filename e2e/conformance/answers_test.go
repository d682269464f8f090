package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

// The client holds each answer to its schema. This test gives it every kind of result.
func TestEveryKindOfResultIsGivenInEveryVersionAndBinding(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	const (
		message    = `{"message":{"messageId":"tck-%s-%s","role":"ROLE_USER","parts":[{"text":"hi"}]}}`
		oldMessage = `{"message":{"kind":"message","messageId":"tck-%s-%s","role":"user","parts":[{"kind":"text","text":"hi"}]}}`
		config     = `"id":"p","url":"HOOK","token":"t"`
	)
	sends := map[a2a.Op]string{a2a.SendMessage: "message:send", a2a.SendStreamingMessage: "message:stream"}
	steps := []struct {
		op                       a2a.Op
		route, params, oldParams string
	}{
		{a2a.GetTask, "GET tasks/TASK", `{"id":"TASK"}`, `{"id":"TASK"}`},
		{a2a.ListTasks, "GET tasks?includeArtifacts=true", `{"includeArtifacts":true}`, ""},
		{
			a2a.CreatePushConfig, "POST tasks/TASK/pushNotificationConfigs",
			`{"taskId":"TASK",` + config + `,"authentication":{"scheme":"Bearer","credentials":"c"}}`,
			`{"taskId":"TASK","pushNotificationConfig":{` + config + `,"authentication":{"schemes":["Bearer"],"credentials":"c"}}}`,
		},
		{a2a.GetPushConfig, "GET tasks/TASK/pushNotificationConfigs/p", `{"taskId":"TASK","id":"p"}`, `{"id":"TASK","pushNotificationConfigId":"p"}`},
		{a2a.ListPushConfigs, "GET tasks/TASK/pushNotificationConfigs", `{"taskId":"TASK"}`, `{"id":"TASK"}`},
		{a2a.DeletePushConfig, "DELETE tasks/TASK/pushNotificationConfigs/p", `{"taskId":"TASK","id":"p"}`, `{"id":"TASK","pushNotificationConfigId":"p"}`},
		{a2a.ListPushConfigs, "GET tasks/TASK/pushNotificationConfigs", `{"taskId":"TASK"}`, `{"id":"TASK"}`},
		{a2a.GetExtendedCard, "GET extendedAgentCard", "{}", "{}"},
		{a2a.CancelTask, "POST tasks/TASK:cancel", `{"id":"TASK"}`, `{"id":"TASK"}`},
	}
	eachAgent(t, func(t *testing.T, c *gatetest.Client) {
		succeeds := func(answer gatetest.Answer) {
			t.Helper()
			if answer.Status != http.StatusOK || strings.Contains(string(answer.Body), `"error"`) {
				t.Error(answer)
			}
		}
		for _, name := range []string{
			"complete-task", "message-response", "input-required", "reject-task",
			"artifact-file", "artifact-file-url", "artifact-data", "stream-artifact-chunked",
		} {
			for op, path := range sends {
				succeeds(c.Call(op.Method(a2a.V1), fmt.Sprintf(message, name, rand.Text())))
				succeeds(c.Call(op.Method(a2a.V03), fmt.Sprintf(oldMessage, name, rand.Text())))
				succeeds(c.Do(http.MethodPost, "/rest/"+path, fmt.Sprintf(message, name, rand.Text())))
			}
		}
		for _, wire := range []string{"1.0", "0.3", "rest"} {
			task := c.Call("SendMessage", cue("input-required-"+wire)).Get("result.task.id")
			fill := strings.NewReplacer("TASK", task, "HOOK", hook.URL).Replace
			if wire != "rest" {
				for first := range c.Stream(a2a.SubscribeToTask.Method(a2a.Version(wire)), fill(`{"id":"TASK"}`)) {
					succeeds(first)
					break
				}
			}
			for _, step := range steps {
				switch method, path, _ := strings.Cut(fill(step.route), " "); {
				case wire == "rest":
					succeeds(c.Do(method, "/rest/"+path, fill(step.params)))
				case wire == "1.0":
					succeeds(c.Call(step.op.Method(a2a.V1), fill(step.params)))
				case step.oldParams != "":
					succeeds(c.Call(step.op.Method(a2a.V03), fill(step.oldParams)))
				}
			}
		}
	})
}
