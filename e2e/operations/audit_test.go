package operations_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app/gatetest"
)

const secret = "hunter2"

func TestEachRequestHasOneLineWithNothingOfTheCallers(t *testing.T) {
	run(t, "", func(r *rig) {
		alice := r.person("alice")
		session, delegation := r.session(`"scopes":["do:work"]`)
		line := func(_ gatetest.Answer, members ...string) {
			r.Helper()
			lines := r.lines()
			if len(lines) != 1 {
				r.Fatalf("want one line, got %v", lines)
			}
			text := string(r.expect(lines[0], 0, members...).Body)
			if lines[0].Get("requestId") == "" || slices.ContainsFunc([]string{secret, alice, session}, func(s string) bool { return strings.Contains(text, s) }) {
				r.Errorf("a line has no id, or tells too much: %s", text)
			}
		}
		r.lines()
		for _, agent := range agents {
			sent := r.call(session, agent, "SendMessage", gatetest.Message("work", "{}", `"metadata":{"a":"`+secret+`"}`), "X-Request-Id", secret)
			line(sent, "source", "gate", "kind", "delegated", "caller", "planner", "person", "alice", "chain", `["planner"]`, "delegation", delegation,
				"agent", agent, "method", "SendMessage", "skill", "work", "task", sent.Get("result.task.id"), "verdict", "allowed", "latencyMs", "15",
				"Stack", "prod", "Agent", agent, "Allowed", "1", "Refused", "0", "Latency", "15")
			line(r.send(session, agent, "shut"), "verdict", "refused", "reason", "INSUFFICIENT_SCOPE", "skill", "shut", "Refused", "1")
			line(r.send(alice, agent, secret), "reason", "UNKNOWN_SKILL", "skill", "(unlisted)", "caller", "alice")
			line(r.send(secret, agent, "open"), "verdict", "refused", "reason", "UNAUTHENTICATED", "caller", "", "address", "192.0.2.1")
			line(r.call(alice, agent, secret, "{}"), "method", "Other", "reason", "METHOD_NOT_FOUND")
			line(r.call("", agent, "tasks/get", `{"id":"`+secret+`"}`), "kind", "anonymous", "method", "GetTask", "reason", "TASK_NOT_FOUND")
			line(r.do(alice, "POST", "/agents/"+agent+"/a2a", secret), "reason", "PARSE_ERROR", "method", "")
			line(r.do(alice, "GET", "/agents/"+agent+"/rest/"+secret, ""), "verdict", "refused")
		}
		line(r.do(alice, "GET", "/agents/fronted/a2a/"+secret, ""), "verdict", "allowed", "method", "HTTP GET")
		r.send(alice, "own", "ask")
		r.send(alice, "own", "ask")
		r.lines()
		line(r.send(alice, "own", "ask"), "verdict", "limited", "skill", "ask", "RateLimited", "1", "Refused", "0")

		line(r.do(alice, "DELETE", "/iam/v1/agents/planner/keys/"+secret, ""), "source", "iam", "method", "revokeKey", "reason", "NOT_FOUND")
		line(r.do(secret, "GET", "/iam/v1/me", ""), "verdict", "refused", "reason", "UNAUTHENTICATED")
		r.iam(alice, "GET", "/me", "")
		key := r.iam(alice, "POST", "/agents/planner/keys", "{}")
		line(key, "method", "createKey", "caller", "alice", "verdict", "allowed", "target", "planner/"+key.Get("id"))
	})
}

func TestRefusalAsATaskIsAuditedAsARefusal(t *testing.T) {
	run(t, "refusals: task", func(r *rig) {
		task := r.expect(r.send(r.person("bob"), "own", "shut"), ok).Get("result.task.id")
		r.expect(r.lines()[0], 0, "verdict", "refused", "reason", "ACCESS_DENIED", "task", task)
	})
}

func TestWorkersDecisionsAreAuditedAndListed(t *testing.T) {
	run(t, "refusals: task", func(r *rig) {
		alice := r.person("alice")
		session, delegation := r.session(`"scopes":["do:*"],"confirm":["do:work"]`)
		worker := func() (outcomes []string) {
			time.Sleep(20 * time.Second)
			for _, line := range r.lines() {
				if line.Get("source") == "worker" {
					outcomes = append(outcomes, strings.Join([]string{line.Get("caller"), line.Get("skill"), line.Get("verdict"), line.Get("reason")}, " "))
				}
			}
			return outcomes
		}
		approve := func() {
			r.send(session, "own", "work")
			r.iam(alice, "POST", "/confirmations/"+r.iam(alice, "GET", "/confirmations", "").Get("items.0.id")+"/approve", "")
		}
		approve()
		if got := worker(); !slices.Equal(got, []string{"planner work allowed CONFIRMED", "planner work allowed "}) {
			r.Errorf("after an approval the worker logged %q", got)
		}
		approve()
		r.iam(alice, "POST", "/delegations/"+delegation+"/revoke", "")
		if got := worker(); !slices.Contains(got, "planner work refused ACCESS_DENIED") {
			r.Errorf("after a revocation the worker logged %q", got)
		}
		r.expect(r.iam(alice, "GET", "/activity", ""), ok, "items.#", "5",
			"items.0.verdict", "refused", "items.3.reason", "CONFIRMED", "items.4.reason", "CONFIRMATION_REQUESTED")
	})
}

func TestPersonListsWhatWasDoneForThem(t *testing.T) {
	for _, agent := range agents {
		run(t, "", func(r *rig) {
			alice := r.person("alice")
			session, delegation := r.session(`"scopes":["do:work"]`)
			r.send(alice, agent, "work")
			task := r.send(session, agent, "work").Get("result.task.id")
			for range 50 {
				r.call(session, agent, "GetTask", `{"id":"`+task+`"}`)
				r.send(session, agent, fmt.Sprint("made-up-", time.Now().UnixNano()))
			}
			r.expect(r.iam(alice, "GET", "/activity", ""), ok, "items.#", "3",
				"items.0.verdict", "refused", "items.0.reason", "UNKNOWN_SKILL", "items.0.skill", "(unlisted)",
				"items.1.method", "GetTask", "items.1.task", task,
				"items.2.method", "SendMessage", "items.2.task", task, "items.2.verdict", "allowed", "items.2.skill", "work",
				"items.2.agent", agent, "items.2.chain", `["planner"]`, "items.2.delegation", delegation)
			r.expect(r.iam(r.person("bob"), "GET", "/activity", ""), ok, "items.#", "0")
			r.expect(r.do(session, "GET", "/iam/v1/activity", ""), http.StatusForbidden)

			for range 100 {
				r.send(session, agent, "work")
			}
			next := r.expect(r.iam(alice, "GET", "/activity", ""), ok, "items.#", "100").Get("next")
			r.expect(r.iam(alice, "GET", "/activity?after="+next, ""), ok, "items.#", "3", "items.2.task", task, "next", "")
			time.Sleep(31 * 24 * time.Hour)
			r.expect(r.iam(alice, "GET", "/activity", ""), ok, "items.#", "0")
		})
	}
}

func TestOnlyAValidTraceIsPassedOn(t *testing.T) {
	const (
		id     = "0af7651916cd43dd8448eb211c80319c"
		parent = "00-" + id + "-b7ad6b7169203331-01"
	)
	run(t, "", func(r *rig) {
		alice := r.person("alice")
		for _, c := range []struct{ parent, state, wantParent, wantState string }{
			{parent, "a=1, b@c=2", parent, "a=1, b@c=2"},
			{parent, "Not a list", parent, ""},
			{parent, "a=" + strings.Repeat("x", 600), parent, ""},
			{"01" + parent[2:] + "-more", "", parent, ""},
			{parent + "-more", "a=1", "", ""},
			{"ff" + parent[2:], "a=1", "", ""},
			{strings.ToUpper(parent), "a=1", "", ""},
			{strings.Replace(parent, id, strings.Repeat("0", 32), 1), "a=1", "", ""},
			{parent[:20] + "x" + parent[21:], "a=1", "", ""},
			{"", "a=1", "", ""},
		} {
			headers := []string{"traceparent", c.parent, "tracestate", c.state}
			for to, send := range map[string]func() gatetest.Answer{
				"a skill":      func() gatetest.Answer { return r.send(alice, "own", "open", headers...) },
				"the upstream": func() gatetest.Answer { return r.send(alice, "fronted", "open", headers...) },
				"the worker":   func() gatetest.Answer { return r.sendLater(alice, "open", headers...) },
			} {
				r.reached(nil, 0)
				r.expect(send(), ok)
				for _, line := range r.lines() {
					if (line.Get("traceId") == id) != (c.wantParent != "") {
						r.Errorf("%q gave the line %s", c.parent, line.Body)
					}
				}
				if r.trace == nil || r.trace.Get("Traceparent") != c.wantParent || r.trace.Get("Tracestate") != c.wantState {
					r.Errorf("%q and %.20q reached %s as %v", c.parent, c.state, to, r.trace)
				}
			}
		}
	})
}
