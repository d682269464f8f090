package upstream_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

func message(text, members string) string {
	return `{"messageId":"$ID","role":"ROLE_USER","parts":[{"text":"` + text + `"}]` + members + `}`
}

func sendWith(members string) string {
	return rpc("SendMessage", `{"message":`+message("finish", members)+`}`)
}

func utf16LE(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// Servers disagree about what these requests mean. Whichever is behind the gate,
// none may show or change alice's task.
func TestNoReadingOfARequestReachesAnotherCallersTask(t *testing.T) {
	stack, agents := startStack(t)
	cancel, followUp := rpc("CancelTask", `{"id":"$TASK"}`), sendWith(`,"taskId":"$TASK"`)
	for _, agent := range agents {
		t.Run(agent, func(t *testing.T) {
			url := stack.URL + "/agents/" + agent
			alice, bob := stack.Person("alice").At(url), stack.Person("bob").At(url)
			opening := rpc("SendMessage", `{"message":`+strings.Replace(message("ask", `,"metadata":{"note":"private"}`), "$ID", "shared-id", 1)+`}`)
			hers := alice.Do(http.MethodPost, "/a2a", opening)
			task, conversation := hers.Get("result.task.id"), hers.Get("result.task.contextId")
			state := func() string { return alice.Call("GetTask", `{"id":"`+task+`"}`).Get("result") }
			before := state()
			if !strings.Contains(before, "private") || !strings.Contains(before, "INPUT_REQUIRED") {
				t.Fatalf("alice's task is %s, after %v", before, hers)
			}
			running := outcome(clients["go-2.7"](t, url, alice.Token)("start", "", "tick")).Task
			defer alice.Call("CancelTask", `{"id":"`+running+`"}`)

			for _, c := range []struct {
				name, body, code string
				header           http.Header
				encode           func(string) string
			}{
				{name: "method and Method", body: strings.Replace(cancel, `"method"`, `"method":"GetTask","Method"`, 1), code: "-32600"},
				{name: "TaskID", body: sendWith(`,"TaskID":"$TASK"`), code: "-32602"},
				{name: "a long s", body: sendWith(`,"taſkId":"$TASK"`), code: "-32602"},
				{name: "a Kelvin sign", body: sendWith(",\"tas\u212aId\":\"$TASK\""), code: "-32602"},
				{name: "task_id", body: sendWith(`,"task_id":"$TASK"`), code: "-32001"},
				{name: "context_id", body: sendWith(`,"context_id":"$CONTEXT"`), code: "-32602"},
				{name: "reference_task_ids", body: sendWith(`,"reference_task_ids":["$TASK"]`), code: "-32001"},
				{name: "an id in an array", body: sendWith(`,"taskId":["$TASK"]`), code: "-32602"},
				{name: "two messages", body: rpc("SendMessage", `{"message":{"taskId":"$TASK"},"message":`+message("finish", "")+`}`), code: "-32700"},
				{name: "UTF-7", body: sendWith(`,"task+AEk-d":"$TASK"`), header: http.Header{"Content-Type": {"application/json; charset=utf-7"}}, code: "-32005"},
				{name: "UTF-16", body: followUp, encode: utf16LE, header: http.Header{"Content-Type": {"application/json; charset=utf-16le"}}, code: "-32005"},
				{name: "undeclared UTF-16", body: followUp, encode: utf16LE, code: "-32700"},
				{name: "gzip", body: cancel, encode: gzipped, header: http.Header{"Content-Encoding": {"gzip"}}, code: "-32005"},
				{name: "a byte order mark", body: "\ufeff" + cancel, code: "-32700"},
				{name: "deep nesting", body: sendWith(`,"taskId":"$TASK","metadata":{"a":` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000) + "}"), code: "-32600"},
				{name: "her conversation", body: sendWith(`,"contextId":"$CONTEXT"`), code: "-32602"},
				{name: "her task as a reference", body: sendWith(`,"referenceTaskIds":["$TASK"]`), code: "-32001"},
				{name: "her task", body: followUp, code: "-32001"},
				{name: "a cancel", body: cancel, code: "-32001"},
				{name: "a webhook", body: rpc("tasks/pushNotificationConfig/set", `{"taskId":"$TASK","pushNotificationConfig":{"url":"http://127.0.0.1:9"}}`), code: "-32001"},
				{name: "her webhooks", body: rpc("tasks/pushNotificationConfig/list", `{"id":"$TASK"}`), code: "-32001"},
				{name: "her running task", body: rpc("SubscribeToTask", `{"id":"`+running+`"}`), code: "-32001"},
				{name: "her messageId", body: strings.Replace(sendWith(""), "$ID", "shared-id", 1)},
				{name: "everybody's list", body: rpc("ListTasks", `{"includeArtifacts":true}`)},
			} {
				body := strings.NewReplacer("$TASK", task, "$CONTEXT", conversation, "$ID", rand.Text()).Replace(c.body)
				if c.encode != nil {
					body = c.encode(body)
				}
				bob.Header = c.header
				answer := bob.Do(http.MethodPost, "/a2a", body)
				event := gatetest.Answer{Body: bytes.TrimPrefix(answer.Body, []byte("data: "))}
				if event.Get("error.code") != c.code || c.code == "" && event.Get("result") == "" {
					t.Errorf("%s: got %v, want the code %q", c.name, answer, c.code)
				}
				for _, secret := range []string{task, conversation, running, "private"} {
					if bytes.Contains(answer.Body, []byte(secret)) {
						t.Errorf("%s: bob saw %v", c.name, answer)
					}
				}
				if after := state(); after != before {
					t.Fatalf("%s: alice's task went from %s to %s", c.name, before, after)
				}
			}
		})
	}
}
