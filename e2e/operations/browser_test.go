package operations_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/app/gatetest"
)

const page = "https://app.test"

func TestOnlyListedOriginsMayReadAnswers(t *testing.T) {
	for _, c := range []struct{ option, origin, allowed string }{
		{"", page, ""},
		{"cors: {origins: ['https://app.test', 'http://localhost:5173']}", page, page},
		{"cors: {origins: ['https://app.test']}", page + ".evil.test", ""},
		{"cors: {origins: ['https://app.test']}", "null", ""},
		{"cors: {origins: ['*']}", page, "*"},
	} {
		run(t, c.option, func(r *rig) {
			alice := r.person("alice")
			preflight := r.do("", "OPTIONS", "/agents/own/rest/message:send", "", "Origin", c.origin, "Access-Control-Request-Method", "POST")
			if admitted := preflight.Status == http.StatusNoContent &&
				strings.Contains(preflight.Header.Get("Access-Control-Allow-Headers"), "A2A-Version"); admitted != (c.allowed != "") {
				r.Errorf("%+v: the preflight got %v, with %v", c, preflight, preflight.Header)
			}
			for name, answer := range map[string]gatetest.Answer{
				"preflight": preflight,
				"answer":    r.send(alice, "own", "open", "Origin", c.origin),
				"401":       r.send("bad", "own", "open", "Origin", c.origin),
				"stream":    r.call(alice, "own", "SendStreamingMessage", gatetest.Message("open", "{}"), "Origin", c.origin),
				"forwarded": r.do(alice, "GET", "/agents/fronted/a2a/health", "", "Origin", c.origin),
			} {
				h := answer.Header
				exposed := strings.Contains(h.Get("Access-Control-Expose-Headers"), "Retry-After")
				if h.Get("Access-Control-Allow-Origin") != c.allowed || (h.Get("Vary") == "Origin") != (c.option != "") ||
					exposed != (c.allowed != "" && name != "preflight") || h.Get("Access-Control-Allow-Credentials") != "" {
					r.Errorf("%+v: the %s has %v", c, name, h)
				}
			}
		})
	}
}

func TestOptionsThatIsNoPreflightStillReachesTheUpstream(t *testing.T) {
	run(t, "cors: {origins: ['*']}", func(r *rig) {
		const path = "/agents/fronted/a2a/files"
		r.traceless(func() {
			preflight := r.do("", "OPTIONS", path, "", "Origin", page, "Access-Control-Request-Method", "PUT")
			if !strings.Contains(preflight.Header.Get("Access-Control-Allow-Methods"), "PUT") {
				r.Errorf("the preflight got %v", preflight.Header)
			}
		})
		if r.expect(r.do(r.person("alice"), "OPTIONS", path, "", "Origin", page), ok); r.runs.Load() != 1 {
			r.Error("the request was not forwarded")
		}
	})
}

func TestStreamWithASlowFirstEventHasHeartbeats(t *testing.T) {
	for _, agent := range agents {
		run(t, "", func(r *rig) {
			// It takes 40 seconds, and a heartbeat is due every 15.
			answer := r.call(r.person("alice"), agent, "SendStreamingMessage", gatetest.Message("slow", "{}"))
			if !strings.HasPrefix(string(answer.Body), ": heartbeat\n\n: heartbeat\n\ndata: ") || answer.Header.Get("Content-Type") != "text/event-stream" {
				r.Errorf("%s: %v, with %v", agent, answer, answer.Header)
			}
		})
	}
}
