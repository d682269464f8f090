package upstream_test

import (
	"slices"
	"testing"

	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func TestAStreamThatStopsMidTaskEndsInAnError(t *testing.T) {
	const chunk = `{"artifactUpdate":{"taskId":"t","contextId":"c","artifact":{"artifactId":"a","parts":[{"text":"x"}]}}}`
	for name, c := range map[string]struct {
		events []string
		reason string
	}{
		"while working":           {[]string{sent(task("t", "c", "WORKING")), chunk}, "UPSTREAM_UNAVAILABLE"},
		"after asking for input":  {[]string{sent(task("t", "c", "WORKING")), update("t", "c", "INPUT_REQUIRED")}, ""},
		"after one last artifact": {[]string{sent(task("t", "c", "COMPLETED")), chunk}, ""},
		"after a direct message":  {[]string{`{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"x"}]}}`}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, open)
			r.stream(c.events...)
			events := slices.Collect(r.alice.Stream("SendStreamingMessage", gatetest.Message("echo", "{}")))
			if last := events[len(events)-1]; last.Get("error.data.0.reason") != c.reason {
				t.Errorf("the stream ended with %v", last)
			}
		})
	}
}

func TestADataPartCannotNameASecondSkillInAnotherSpelling(t *testing.T) {
	r := start(t, open)
	r.answer(sent(task("t", "c", "COMPLETED")))
	for data, code := range map[string]string{
		`{"skill":"echo","Skill":"anything"}`:      "-32602",
		`{"\u017fkill":"pay"}`:                     "-32602",
		`{"skill":"echo","params":{},"Params":{}}`: "-32602",
		`{"Skill":"Go","Params":1}`:                "",
	} {
		answer := r.alice.Call("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":`+data+`}]}}`)
		if answer.Get("error.code") != code {
			t.Errorf("%s: got %v", data, answer)
		}
	}
}
