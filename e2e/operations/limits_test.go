package operations_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/config/gateyaml"
)

const (
	ok      = http.StatusOK
	tooMany = http.StatusTooManyRequests
	oldSend = `{"message":{"kind":"message","messageId":"m","role":"user","parts":[{"kind":"text","text":"open"}]}}`
)

func TestLimitedCallGets429AndLeavesNothing(t *testing.T) {
	large := gatetest.Message("open", "{}", `"metadata":{"a":"`+strings.Repeat("x", 200<<10)+`"}`)
	for _, agent := range agents {
		run(t, "rateLimit: {requests: 1, per: 1m}", func(r *rig) {
			alice, rest := r.person("alice"), "/agents/"+agent+"/rest"
			r.expect(r.send(alice, agent, "open"), ok)
			time.Sleep(20 * time.Second)
			for name, call := range map[string]func() gatetest.Answer{
				"1.0": func() gatetest.Answer {
					return r.expect(r.send(alice, agent, "open"), tooMany, "id", "7", "error.code", "-32053", "error.data.0.metadata.retryAfter", "40")
				},
				"0.3": func() gatetest.Answer {
					return r.expect(r.call(alice, agent, "message/send", oldSend), tooMany, "error.data.reason", "RATE_LIMITED")
				},
				"REST": func() gatetest.Answer {
					return r.expect(r.do(alice, "POST", rest+"/message:send", gatetest.Message("open", "{}")), tooMany, "error.status", "RESOURCE_EXHAUSTED")
				},
				"stream": func() gatetest.Answer {
					return r.call(alice, agent, "SendStreamingMessage", gatetest.Message("open", "{}"))
				},
				"large": func() gatetest.Answer { return r.call(alice, agent, "SendMessage", large) },
				"queued": func() gatetest.Answer {
					return r.call(alice, agent, "SendMessage", `{"configuration":{"returnImmediately":true},`+gatetest.Message("open", "{}")[1:])
				},
				"list": func() gatetest.Answer { return r.call(alice, agent, "ListTasks", "{}") },
			} {
				r.restart()
				for _, instance := range []string{"cold", "warm"} {
					r.meter.Take()
					r.traceless(func() {
						if answer := call(); answer.Status != tooMany || answer.Header.Get("Retry-After") != "40" {
							r.Errorf("%s, %s, %s: %v, with %v", agent, name, instance, answer, answer.Header)
						}
					})
				}
				if usage := r.meter.Take(); usage.Calls != 0 {
					r.Errorf("%s, %s: an instance that knew better made %d store calls", agent, name, usage.Calls)
				}
			}
			r.expect(r.send(r.person("bob"), agent, "open"), ok)
			time.Sleep(40 * time.Second)
			r.expect(r.send(alice, agent, "open"), ok)
		})
	}
}

func TestLimitIsExactAcrossInstances(t *testing.T) {
	run(t, "rateLimit: {requests: 10}", func(r *rig) {
		var (
			allowed atomic.Int64
			calls   sync.WaitGroup
		)
		alice := r.person("alice")
		for range 3 {
			instance := &rig{instance: r.restart()}
			for range 10 {
				calls.Go(func() {
					if instance.send(alice, "own", "open").Status == ok {
						allowed.Add(1)
					}
				})
			}
		}
		if calls.Wait(); allowed.Load() != 10 || r.runs.Load() != 10 {
			r.Errorf("%d calls were allowed and %d ran, want 10", allowed.Load(), r.runs.Load())
		}
	})
}

func TestSkillLimitCountsFollowUpsAndNoOtherSkill(t *testing.T) {
	for _, agent := range agents {
		run(t, "", func(r *rig) {
			alice := r.person("alice")
			task := r.expect(r.send(alice, agent, "ask"), ok).Get("result.task.id")
			followUp := func(id string) gatetest.Answer {
				return r.call(alice, agent, "SendMessage", fmt.Sprintf(`{"message":{"messageId":%q,"taskId":%q,"role":"ROLE_USER","parts":[{"text":"hi"}]}}`, id, task))
			}
			r.expect(followUp("first"), ok, "result.task.id", task)
			r.traceless(func() {
				r.restart()
				r.expect(followUp("second"), tooMany)
				r.restart()
				r.expect(r.send(alice, agent, "ask"), tooMany)
			})
			r.expect(r.send(alice, agent, "open"), ok)
			r.expect(r.call(alice, agent, "GetTask", `{"id":"`+task+`"}`), ok, "result.id", task)
			r.expect(r.send(r.person("bob"), agent, "ask"), ok)
		})
	}
}

func TestAnonymousCallersAreCountedBySource(t *testing.T) {
	run(t, "anonymousRateLimit: {requests: 1}", func(r *rig) {
		for i, step := range []struct {
			from   string
			status int
		}{
			{"192.0.2.1:1", ok}, {"192.0.2.1:2", tooMany}, {"[::ffff:192.0.2.1]:1", tooMany}, {"192.0.2.2:1", ok},
			{"[2001:db8::1]:1", ok}, {"[2001:db8::ffff:2]:1", tooMany}, {"[2001:db8:0:1::1]:1", ok},
			{"", ok}, {"@", tooMany},
		} {
			forwarded := fmt.Sprint("198.51.100.", i)
			if answer := r.send("", "own", "open", "from", step.from, "X-Forwarded-For", forwarded, "Forwarded", "for="+forwarded); answer.Status != step.status {
				r.Errorf("from %q: %v", step.from, answer)
			}
		}
		r.expect(r.do("", "GET", "/agents/fronted/a2a/health", "", "from", "@"), ok)
		r.traceless(func() { r.expect(r.do("", "GET", "/agents/fronted/a2a/health", "", "from", "@"), tooMany) })
	})
}

func TestOnlyAnonymousCallersAreLimitedByDefault(t *testing.T) {
	run(t, "", func(r *rig) {
		alice := r.person("alice")
		for range 300 {
			r.expect(r.call("", "own", "GetTask", `{"id":"none"}`), ok)
			r.expect(r.call(alice, "own", "GetTask", `{"id":"none"}`), ok)
		}
		r.expect(r.send("", "own", "open"), tooMany)
		r.expect(r.send(alice, "own", "open"), ok)
	})
}

func TestFailureToCountRefuses(t *testing.T) {
	run(t, "rateLimit: {requests: 100}", func(r *rig) {
		r.store.broken.Store(true)
		for _, agent := range agents {
			r.traceless(func() { r.expect(r.send(r.person("alice"), agent, "open"), http.StatusInternalServerError) })
			r.expect(r.lines()[0], 0, "verdict", "error", "Errors", "1")
		}
	})
}

func TestLimitsAndActivityAddNoRoundTrip(t *testing.T) {
	for _, agent := range agents {
		run(t, "rateLimit: {requests: 100}", func(r *rig) {
			alice := r.person("alice")
			session, _ := r.session(`"scopes":["do:*"]`)
			trips := func(name string, want int, call func() gatetest.Answer) gatetest.Answer {
				r.meter.Take()
				answer := r.expect(call(), ok, "error", "")
				if got := r.meter.Take().RoundTrips; got != want {
					r.Errorf("%s: %s took %d round trips, want %d", agent, name, got, want)
				}
				return answer
			}
			task := trips("a send under two limits", 2, func() gatetest.Answer { return r.send(alice, agent, "ask") }).Get("result.task.id")
			trips("a get", 1, func() gatetest.Answer { return r.call(alice, agent, "GetTask", `{"id":"`+task+`"}`) })
			trips("an anonymous send", 2, func() gatetest.Answer { return r.send("", agent, "open") })
			// One more is for the session itself.
			task = trips("a delegated send", 3, func() gatetest.Answer { return r.send(session, agent, "work") }).Get("result.task.id")
			poll := func() gatetest.Answer { return r.call(session, agent, "GetTask", `{"id":"`+task+`"}`) }
			trips("a delegated get", 3, poll)
			trips("the same get again", 2, poll)
		})
	}
}

func TestCapsSayWhenToRetry(t *testing.T) {
	run(t, "", func(r *rig) {
		session, _ := r.session(`"scopes":["do:*"],"confirm":["do:work"]`)
		task := r.send(session, "fronted", "open").Get("result.task.id")
		for name, call := range map[string]func(i int) gatetest.Answer{
			"confirmations": func(i int) gatetest.Answer {
				return r.call(session, "own", "SendMessage", gatetest.Message("work", "{}", fmt.Sprintf(`"metadata":{"n":%d}`, i)))
			},
			"an upstream's push configurations": func(i int) gatetest.Answer {
				params := fmt.Sprintf(`{"taskId":%q,"id":"p%d","url":"http://127.0.0.1/hook"}`, task, i)
				return r.expect(r.call(session, "fronted", "CreateTaskPushNotificationConfig", params), []int{ok, tooMany}[i/20], "result.id", []string{fmt.Sprint("p", i), ""}[i/20])
			},
		} {
			for i := range 21 {
				if answer := call(i); (answer.Status == tooMany && answer.Header.Get("Retry-After") != "") != (i == 20) {
					r.Errorf("%s, call %d: %v", name, i, answer)
				}
			}
		}
	})
}

func TestBadLimitsAndOriginsAreExplained(t *testing.T) {
	for option, want := range map[string]string{
		"rateLimit: {per: 1m}":                          "needs requests",
		"anonymousRateLimit: {requests: 5, per: 2d}":    "from 1s to 1d",
		"cors: {origins: ['https://app.test/']}":        "no path",
		"cors: {origins: ['https://*.app.test']}":       "wildcard",
		"cors: {origins: ['https://App.test']}":         "lower case",
		"cors: {origins: ['https://app.test:443']}":     "default port",
		"cors: {origins: ['null']}":                     "as a browser sends it",
		"cors: {origins: ['*', 'https://app.test:81']}": "admits every page",
	} {
		files := gatetest.Files("organization: {id: acme}\nagents:\n- id: a\n  sponsor: alice\n  "+option, "")
		if _, err := gateyaml.Load(files, "gate.yaml", nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ":5") {
			t.Errorf("%s: got %v, want line 5 and %q", option, err, want)
		}
	}
}
