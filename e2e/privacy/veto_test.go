package privacy_test

import (
	"net/http"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

// The suspension is read beside the request's own lookups, so each effect must wait for it.
func TestASuspendedAgentChangesNothingThatExists(t *testing.T) {
	t.Parallel()
	for _, s := range []setting{{"hosted", refuseWithTask}, {"upstream 1.0", "otherHttpMethods: allow"}} {
		w := newWorld(t, s)
		alice := w.callers["alice"]
		i := w.prepare(alice, waiting, false)
		if answer := w.serve(iamapi.Prefix, alice.credential, request{method: http.MethodPost, path: "/agents/main/suspend"}); failed(answer) {
			t.Fatal(answer)
		}
		requests := []request{
			rpc("CancelTask", `{"id":"$task"}`), rpc(a2a.DeletePushConfig.String(), `{"taskId":"$task","id":"$push"}`),
			rpc("SendMessage", "{"+message("ask", `"taskId":"$task"`)+"}"), rpc("SendMessage", "{"+message("ask", `"contextId":"$context"`)+"}"),
		}
		if s.backend != "hosted" {
			requests = append(requests, request{method: http.MethodPut, path: "/a2a/settings"})
		}
		for _, r := range requests {
			effects := w.effects.Load()
			if w.wantRefusal(w.do(alice, w.fill(r, i, "")), "suspended"); w.effects.Load() != effects {
				t.Errorf("%s: %+v had an effect", s.backend, r)
			}
		}
	}
}
