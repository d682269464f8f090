package privacy_test

import (
	"context"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/platform/table"
)

func (w *world) send(who, skill, members string) gatetest.Answer {
	return w.do(w.callers[who], w.fill(rpc("SendMessage", "{"+message(skill, members)+"}"), ids{}, ""))
}

func inTask(sent gatetest.Answer) string { return `"taskId":"` + sent.Get("result.task.id") + `"` }

func inContext(sent gatetest.Answer) string {
	return `"contextId":"` + sent.Get("result.task.contextId") + `"`
}

func (w *world) reaches(who string, sent gatetest.Answer) bool {
	return !failed(w.do(w.callers[who], rpc("GetTask", `{"id":"`+sent.Get("result.task.id")+`"}`)))
}

func (w *world) wantRefusal(answer gatetest.Answer, says string) {
	w.Helper()
	if !strings.Contains(answer.Get("error.message"), says) {
		w.Errorf("got %v, want an error that says %q", answer, says)
	}
}

// interleave runs a scene once for each store call of its first request. Before
// that call, the whole of the second request happens.
func (w *world) interleave(scene func() (first, second func() gatetest.Answer, check func(first, second gatetest.Answer))) {
	for at := range 20 {
		first, second, check := scene()
		var between gatetest.Answer
		calls := 0
		w.intercept = func(*table.Query) {
			if calls++; calls == at+1 {
				between = second()
			}
		}
		answer := first()
		if w.intercept = nil; between.Status == 0 {
			if at < 2 {
				w.Errorf("the first request made %d store calls: %v", at, answer)
			}
			return
		}
		check(answer, between)
	}
}

func TestRacingClaimsHaveOneWinner(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{"hosted", refuseWithTask})
	for _, oneTask := range []bool{true, false} {
		w.interleave(func() (_, _ func() gatetest.Answer, _ func(_, _ gatetest.Answer)) {
			hers := w.send("anonymous", "risky", "")
			his := hers
			if !oneTask {
				his = w.send("anonymous", "risky", inContext(hers))
			}
			return func() gatetest.Answer { return w.send("alice", "risky", inTask(hers)) },
				func() gatetest.Answer { return w.send("bob", "risky", inTask(his)) },
				func(alice, bob gatetest.Answer) {
					if failed(alice) == failed(bob) {
						t.Errorf("one task: %t; alice got %v, and bob %v", oneTask, alice, bob)
					}
					for who, claim := range map[string]gatetest.Answer{"alice": alice, "bob": bob} {
						if failed(claim) {
							w.wantRefusal(claim, a2a.NoTask().Message)
						}
						if failed(w.send(who, "ask", inContext(hers))) != failed(claim) {
							t.Errorf("the conversation does not follow the claim of %s: %v", who, claim)
						}
					}
				}
		})
	}
}

func TestAClaimThatIsOvertakenSeesNothingOfTheTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{"hosted", refuseWithTask})
	// An administrator gets past the conversation after it has become alice's.
	w.interleave(func() (_, _ func() gatetest.Answer, _ func(_, _ gatetest.Answer)) {
		task := w.send("anonymous", "risky", "")
		return func() gatetest.Answer { return w.send("alice", "risky", inTask(task)) },
			func() gatetest.Answer { return w.send("acme's administrator", "risky", inTask(task)) },
			func(alice, _ gatetest.Answer) {
				if failed(alice) == w.reaches("alice", task) {
					t.Errorf("alice owns the task: %t, and got %v", w.reaches("alice", task), alice)
				}
			}
	})
}

func TestAnApprovalDoesNotCoverParametersAddedMeanwhile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{"hosted", "refusals: error"})
	approved := func(params, members string) func() gatetest.Answer {
		r := rpc("SendMessage", strings.Replace("{"+message("risky", members)+"}", `}]`, `},{"data":`+params+`}]`, 1))
		send := func() gatetest.Answer { return w.do(w.callers["alice's delegate"], w.fill(r, ids{}, "")) }
		approval := request{method: http.MethodPost, path: "/confirmations/" + send().Get("error.data.0.metadata.confirmationId") + "/approve"}
		if answer := w.serve(iamapi.Prefix, w.callers["alice"].credential, approval); failed(answer) {
			t.Fatal(answer)
		}
		return send
	}
	w.interleave(func() (_, _ func() gatetest.Answer, _ func(_, _ gatetest.Answer)) {
		task := inTask(approved(`{}`, "")())
		return approved(`{"amount":1}`, task), approved(`{"to":"bob"}`, task), func(first, second gatetest.Answer) {
			if ran := `"data":{"amount":1}`; !failed(first) && !failed(second) && !strings.Contains(string(second.Body), ran) {
				t.Errorf("both ran: %v, and %v", first, second)
			}
		}
	})
}

func TestATaskThatAnybodyMayClaimTakesNoWebhook(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{"hosted", refuseWithTask})
	anonymous := w.callers["anonymous"]
	sent := w.do(anonymous, w.fill(rpc("SendMessage", `{`+message("risky", "")+`,"configuration":{"taskPushNotificationConfig":{"url":"$url"}}}`), ids{}, ""))
	task := `"taskId":"` + sent.Get("result.task.id") + `"`
	w.wantRefusal(w.do(anonymous, rpc(a2a.CreatePushConfig.String(), `{`+task+`,"url":"`+w.webhook+`"}`)), "waiting for credentials")
	if list := w.call(anonymous, a2a.ListPushConfigs, `{`+task+`}`); list.Get("result.configs.0") != "" {
		t.Errorf("got %v", list)
	}
}

func TestAnAdministratorTakesNothingOver(t *testing.T) {
	t.Parallel()
	const admin = "acme's administrator"
	w := newWorld(t, setting{"hosted", refuseWithTask})
	first := w.send("anonymous", "risky", "")
	second := w.send("anonymous", "risky", inContext(first))
	for _, answer := range []gatetest.Answer{
		w.send("alice", "risky", inTask(first)), w.send(admin, "risky", inTask(second)), w.send(admin, "risky", inTask(first)),
		w.send("alice", "risky", inTask(first)), w.send("alice", "ask", inContext(first)),
	} {
		if failed(answer) {
			t.Error(answer)
		}
	}
	w.wantRefusal(w.send(admin, "ask", `"referenceTaskIds":["`+w.newID()+`"]`), a2a.NoTask().Message)

	// The very configuration that the owner has is, from somebody else, a second one.
	i := w.prepare(w.callers["alice"], waiting, false)
	config := `{"taskId":"` + i.task + `","id":"` + i.push + `"`
	w.call(w.callers[admin], a2a.CreatePushConfig, config+`,"url":"`+w.webhook+`","token":"the-owners-token"}`)
	w.call(w.callers[admin], a2a.GetPushConfig, config+`}`)
	w.call(w.callers[admin], a2a.DeletePushConfig, config+`}`)
	w.call(w.callers["alice"], a2a.GetPushConfig, config+`}`)
}

func TestOnlyIDsThatWereGivenOutNameAnything(t *testing.T) {
	t.Parallel()
	w, twin := newWorld(t, setting{"hosted", "refusals: error"}), newWorld(t, setting{"hosted", "refusals: error"})
	first := w.send("alice", "ask", `"messageId":"first"`)

	// A follow-up's messageId holds the id of the task that it would have started.
	w.send("alice", "ask", inTask(first)+`,"messageId":"second"`)
	unborn := twin.send("alice", "ask", `"messageId":"second"`).Get("result.task.id")
	w.wantRefusal(w.send("alice", "ask", `"referenceTaskIds":["`+unborn+`"]`), a2a.NoTask().Message)

	// So does a task in an older conversation, of the one that it would have started.
	w.send("alice", "ask", inContext(first)+`,"messageId":"third"`)
	w.wantRefusal(w.send("alice", "ask", inContext(twin.send("alice", "ask", `"messageId":"third"`))), a2a.NoConversation().Message)

	w.wantRefusal(w.send("alice", "ask", inContext(w.send("alice", "ask", ""))+`,"messageId":"first"`), "used before")
	w.wantRefusal(w.send("alice", "ask", inTask(w.send("alice", "ask", ""))+`,"messageId":"first"`), "used before")
	if elsewhere := w.send("alice at another agent", "ask", `"messageId":"first"`); inTask(elsewhere) == inTask(first) {
		t.Errorf("two agents gave out one id: %v", elsewhere)
	}
}

func TestAnonymousFollowUpsAreNeverTakenForRepeats(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{"hosted", "refusals: error"})
	task := w.send("anonymous", "ask", `"messageId":"1"`)
	if again := w.send("anonymous", "ask", inTask(task)+`,"messageId":"1"`); again.Get("result.task.history.#") != "3" {
		t.Errorf("got %v", again)
	}
}

func TestAListDoesNotTrustTheIndex(t *testing.T) {
	everywhere(t, func(w *world) {
		w.send("alice", "ask", "")
		var hers string
		w.intercept = func(query *table.Query) {
			if query.Index && hers == "" {
				hers = query.Partition
			} else if query.Index {
				query.Partition = hers
			}
		}
		for _, c := range []struct{ who, tasks string }{{"alice", "1"}, {"bob", "0"}} {
			if list := w.call(w.callers[c.who], a2a.ListTasks, `{}`); list.Get("result.tasks.#") != c.tasks {
				w.Errorf("%s lists %v", c.who, list)
			}
		}
	})
}

// A colliding table keeps one task under another's key.
type colliding struct {
	table.Table
	*strings.Replacer
}

func (c colliding) Put(ctx context.Context, item table.Item) (table.Version, error) {
	item.Partition = c.Replace(item.Partition)
	return c.Table.Put(ctx, item)
}

func (c colliding) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	query.Partition = c.Replace(query.Partition)
	return c.Table.Query(ctx, query)
}

func TestARepeatDoesNotRestOnItsDerivedIDAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{"hosted", "refusals: error"})
	id := func(who string) string { return w.send(who, "ask", `"messageId":"1"`).Get("result.task.id") }
	w.Table = colliding{w.Table, strings.NewReplacer(id("bob"), id("alice"))}
	w.wantRefusal(w.send("bob", "ask", `"messageId":"1"`), "used before")
}
