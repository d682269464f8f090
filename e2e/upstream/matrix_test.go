package upstream_test

import (
	"cmp"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

// outcome is the last that was seen of everything.
func outcome(sights iter.Seq[sight]) (last sight) {
	for s := range sights {
		last = sight{cmp.Or(s.Task, last.Task), cmp.Or(s.State, last.State), cmp.Or(s.Text, last.Text), cmp.Or(s.Err, last.Err)}
	}
	return last
}

func TestEveryClientWorksWithEveryServer(t *testing.T) {
	stack, agents := startStack(t)
	webhook := httptest.NewServer(http.NotFoundHandler())
	defer webhook.Close()
	for _, agent := range agents {
		for name, dial := range clients {
			t.Run(name+" to "+agent, func(t *testing.T) {
				url, token := stack.URL+"/agents/"+agent, stack.Person("alice-"+name).Token
				alice, bob := dial(t, url, token), dial(t, url, stack.Person("bob").Token)
				expect := func(who client, operation, task, text string, want sight) string {
					t.Helper()
					got := outcome(who(operation, task, text))
					if want.Task = got.Task; got != want {
						t.Fatalf("%s %s: got %+v, want %+v", operation, text, got, want)
					}
					return got.Task
				}
				done := sight{State: "TASK_STATE_COMPLETED", Text: "done"}
				sent := expect(alice, "send", "", "finish", done)
				streamed := expect(alice, "stream", "", "finish", done)
				expect(dialOldGo(t, url, token), "get", streamed, "", done)
				expect(clients["go-2.7"](t, url, token), "get", streamed, "", done)

				asked := expect(alice, "send", "", "ask", sight{State: "TASK_STATE_INPUT_REQUIRED"})
				expect(alice, "push", asked, webhook.URL, sight{Text: webhook.URL + " 1 0"})
				for _, operation := range []string{"get", "subscribe"} {
					expect(bob, operation, asked, "", sight{Err: notFound})
				}
				if agent == "go-0.3" && name != "go-0.3" { // that server finds only running tasks
					expect(alice, "subscribe", asked, "", sight{State: "TASK_STATE_INPUT_REQUIRED"})
				}
				expect(alice, "send", asked, "yes", done)

				last := outcome(alice("start", "", "tick"))
				if last.Err != "" {
					t.Fatalf("start: got %+v", last)
				}
				running, canceling := last.Task, true
				for last = range alice("subscribe", running, "") {
					if last.Text == "tick" && canceling {
						canceling = false
						if got := outcome(alice("cancel", running, "")); got.State != "TASK_STATE_CANCELED" {
							t.Fatalf("cancel: got %+v", got)
						}
					}
				}
				if last.State != "TASK_STATE_CANCELED" {
					t.Errorf("the subscription ended with %+v", last)
				}

				if name != "go-0.3" {
					var listed []string
					for s := range alice("list", "", "") {
						listed = append(listed, s.Task+s.Err)
					}
					want := []string{sent, streamed, asked, running}
					if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(want))) {
						t.Errorf("listed %q, want %q", listed, want)
					}
				}
			})
		}
	}
}

func TestAgentsOfOneStackShareNoTasks(t *testing.T) {
	stack, agents := startStack(t)
	token := stack.Person("alice").Token
	for i, agent := range agents {
		task := outcome(clients["go-2.7"](t, stack.URL+"/agents/"+agent, token)("send", "", "finish")).Task
		neighbour := clients["go-2.7"](t, stack.URL+"/agents/"+agents[(i+1)%len(agents)], token)
		if got := outcome(neighbour("get", task, "")); got.Err != notFound {
			t.Errorf("%s's task at its neighbour: %+v", agent, got)
		}
	}
}

func TestANewConversationTakesTwoRoundTripsAtMost(t *testing.T) {
	meter := &tabletest.Meter{Delay: 100 * time.Millisecond}
	stack, _ := startStack(t, func(p *app.Platform) { meter.Table, p.Table = p.Table, meter })
	for agent := range servers {
		alice := clients["go-2.7"](t, stack.URL+"/agents/"+agent, stack.Person("alice").Token)
		outcome(alice("send", "", "finish")) // a person's first call also notes their sign-in
		meter.Take()
		// A stream also stores its last state, after the caller has had it.
		for operation, limit := range map[string]int{"send": 2, "stream": 3} {
			got := outcome(alice(operation, "", "finish"))
			usage := meter.Take()
			t.Logf("%s to %s: %+v", operation, agent, usage)
			if got.Text != "done" || usage.RoundTrips > limit {
				t.Errorf("%s to %s: %+v took %+v", operation, agent, got, usage)
			}
		}
	}
}
