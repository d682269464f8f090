package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/identity"
)

func TestDecisionsInBothRefusalModes(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"error", "task"} {
		l := startLab(t, setup{options: "anonymous: allow\nmessage: {action: use, scopes: [read]}\ndefaultSkill: people\nrefusals: " + mode})
		staff, guest, anonymous := l.Person("alice", "staff"), l.Person("bob"), l.Bearer("")
		reader, writer := l.OAuth("reader", "read"), l.OAuth("writer", "read", "write")
		named := func(skill string) string { return `"parts":[{"data":{"skill":"` + skill + `"}}]` }
		const unnamed = `"parts":[{"text":"hi"}]`
		for i, test := range []struct {
			name            string
			caller          *gatetest.Client
			members, reason string
		}{
			{"a person in the group", staff, named("guarded"), ""},
			{"a person on the resource", staff, named("queue"), ""},
			{"a person outside the group", guest, named("guarded"), "ACCESS_DENIED"},
			{"a person, on scopes alone", staff, named("clients"), "NO_RULE_FOR_CALLER"},
			{"a person, when a policy fails", staff, named("broken"), "ACCESS_DENIED"},
			{"a client with every scope", writer, named("guarded"), ""},
			{"a client with one scope of two", reader, named("guarded"), "INSUFFICIENT_SCOPE"},
			{"a client, on an action alone", writer, named("people"), "NO_RULE_FOR_CALLER"},
			{"a client on a public skill", l.OAuth("none"), named("echo"), ""},
			{"anonymous on a public skill", anonymous, named("echo"), ""},
			{"anonymous on any other", anonymous, named("guarded"), "AUTH_REQUIRED"},
			{"the default skill", staff, unnamed, ""},
			{"the default skill, without the message rule", l.OAuth("none"), unnamed, "INSUFFICIENT_SCOPE"},
			{"the default skill, without its own rule", reader, unnamed, "NO_RULE_FOR_CALLER"},
			{"an unknown skill", staff, named("nothing"), "UNKNOWN_SKILL"},
			{"two skills", staff, named("guarded") + `,"metadata":{"skillId":"echo"}`, "AMBIGUOUS_SKILL"},
		} {
			t.Run(mode+"/"+test.name, func(t *testing.T) {
				runs, writes := l.runs.Load(), l.writes.Load()
				answer := test.caller.Call("SendMessage", message(fmt.Sprint(i), test.members))
				status, code, refusedState, label := 403, a2a.AccessDenied, rejected, "SCOPE_DENIED"
				if test.reason == "AUTH_REQUIRED" {
					status, code, refusedState, label = 401, a2a.Unauthenticated, authRequired, test.reason
				}
				switch {
				case test.reason == "":
					want(t, answer, state, completed)
					runs++
				case mode == "task":
					want(t, answer, state, refusedState, verdict, fmt.Sprintf(`{"status":%d,"code":%q,"reason":%q}`, status, label, test.reason))
				default:
					if wantError(t, want(t, answer, reason, test.reason), status, code, ""); l.writes.Load() != writes {
						t.Error("a refusal was stored")
					}
				}
				l.wantRuns(t, runs)
			})
		}
		l.wantFault(t, "policy.cedar:5")
	}
}

func TestChallenges(t *testing.T) {
	t.Parallel()
	closed, open := startLab(t, setup{options: "refusals: task"}), startLab(t, setup{options: "anonymous: allow"})
	for name, test := range map[string]struct {
		answer    gatetest.Answer
		status    int
		challenge string
	}{
		"no credential":           {closed.Bearer("").Send("echo", `{}`), 401, "Bearer"},
		"a bad one":               {open.Bearer("nonsense").Send("echo", `{}`), 401, `Bearer error="invalid_token"`},
		"another stack's":         {closed.Person("alice").At(open.URL).Send("echo", `{}`), 401, `Bearer error="invalid_token"`},
		"too few scopes":          {open.OAuth("c").Send("guarded", `{}`), 403, `Bearer error="insufficient_scope"`},
		"anonymous extended card": {open.Bearer("").Call("GetExtendedAgentCard", `{}`), 401, "Bearer"},
	} {
		if got := test.answer.Header.Get("WWW-Authenticate"); test.answer.Status != test.status || got != test.challenge {
			t.Errorf("%s: got %v with the challenge %q", name, test.answer, got)
		}
	}
	if writes := closed.writes.Load() + open.writes.Load(); writes != 0 {
		t.Errorf("%d items were written", writes)
	}
}

func TestAFollowUpIsDecidedAgain(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"error", "task"} {
		l := startLab(t, setup{options: "refusals: " + mode, project: func(p *app.Project) { p.Skills["guarded"] = p.Skills["ask"] }})
		asked := want(t, l.Person("alice", "staff").Send("guarded", `{"topic":"x"}`), state, inputRequired)
		answer := message("2", inTask(asked), `"parts":[{"data":{"answer":1}}]`)
		l.untouched(t, func() { wantError(t, l.Person("alice").Call("SendMessage", answer), 403, a2a.AccessDenied, "") })
		want(t, l.Person("alice", "staff").Call("SendMessage", answer), state, completed)
	}
}

const claimable = "anonymous: allow\nrefusals: task"

func TestCredentialsClaimAnAnonymousTaskOnce(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{options: claimable})
	anonymous, alice, bob := l.Bearer(""), l.Person("alice", "staff"), l.Person("bob", "staff")
	waiting := want(t, anonymous.Send("guarded", `{"from":"anybody"}`), state, authRequired)
	sibling := want(t, anonymous.Send("guarded", `{}`, inContext(waiting)), state, authRequired)
	wantError(t, alice.Call("GetTask", byID(waiting.Get(taskID))), 200, a2a.TaskNotFound, "")
	want(t, anonymous.Call("ListTasks", `{}`), "result.tasks", "[]")

	want(t, alice.Send("guarded", `{"from":"alice"}`, inTask(waiting)), taskID, waiting.Get(taskID), output+".text", `guarded for alice after 0: {"from":"alice"}`)
	l.untouched(t, func() {
		for _, late := range []*gatetest.Client{anonymous, bob} {
			wantError(t, late.Call("GetTask", byID(waiting.Get(taskID))), 200, a2a.TaskNotFound, "")
			wantError(t, late.Send("guarded", `{}`, inTask(waiting)), 200, a2a.TaskNotFound, "")
			wantError(t, late.Send("guarded", `{}`, inTask(sibling)), 200, a2a.TaskNotFound, "")
			wantError(t, late.Send("echo", `{}`, inContext(waiting)), 200, a2a.InvalidParams, "no such conversation")
		}
	})
	want(t, alice.Call("ListTasks", `{}`), "result.totalSize", "1")
	want(t, alice.Send("echo", `{}`, inContext(waiting)), state, completed)

	// A task that was never refused is not for claiming.
	asking := want(t, anonymous.Send("ask", `{"topic":"x"}`), state, inputRequired)
	wantError(t, alice.Send("ask", `{"answer":1}`, inTask(asking)), 200, a2a.TaskNotFound, "")
}

func TestOneOfManyConcurrentClaimsWins(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{options: claimable})
	var people []*gatetest.Client
	for i := range 10 {
		people = append(people, l.Person(fmt.Sprint("person", i), "staff"))
	}
	for round := range int64(5) {
		waiting, winners := l.Bearer("").Send("guarded", `{}`), 0
		for i, answer := range together(len(people), func(i int) gatetest.Answer { return people[i].Send("guarded", `{}`, inTask(waiting)) }) {
			if answer.Get(state) != completed {
				wantError(t, answer, 200, a2a.TaskNotFound, "")
				continue
			}
			winners++
			want(t, people[i].Call("GetTask", byID(waiting.Get(taskID))), "result.status.state", completed)
		}
		if l.wantRuns(t, round+1); winners != 1 {
			t.Errorf("%d claims won", winners)
		}
	}
}

func TestAClaimEndsAnAnonymousSubscription(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{options: claimable})
	waiting := l.Bearer("").Send("guarded", `{}`)
	var events []gatetest.Answer
	for event := range l.Bearer("").Stream("SubscribeToTask", byID(waiting.Get(taskID))) {
		if events = append(events, event); len(events) == 1 {
			want(t, l.Person("alice", "staff").Send("guarded", `{}`, inTask(waiting)), state, completed)
		}
	}
	if len(events) != 2 {
		t.Fatalf("got %v", events)
	}
	wantError(t, events[1], 200, a2a.TaskNotFound, "")
}

func TestARunningSkillCannotReadATaskClaimedMeanwhile(t *testing.T) {
	t.Parallel()
	claim := make(chan func(), 1)
	l := startLab(t, setup{options: claimable, try: func(ctx context.Context, call *hosted.Call) (any, error) {
		(<-claim)()
		task, err := call.Reference(ctx, call.Message.ReferenceTaskIDs[0])
		if err != nil {
			return nil, err
		}
		return task.Artifacts[0], nil
	}})
	waiting, alice := l.Bearer("").Send("guarded", `{}`), l.Person("alice", "staff")
	claim <- func() { want(t, alice.Send("guarded", `{}`, inTask(waiting)), state, completed) }
	want(t, l.Bearer("").Send("try", `{}`, `"referenceTaskIds":["`+waiting.Get(taskID)+`"]`), state, failed)
}

func TestAResolverOfYourOwn(t *testing.T) {
	t.Parallel()
	resolver := func(p *app.Project) {
		p.Resolver = func(standard identity.Resolver) identity.Resolver {
			return func(r *http.Request) (*identity.Caller, error) {
				switch r.Header.Get("Authorization") {
				case "Bearer mine":
					return &identity.Caller{Kind: identity.Person, Subject: "alice", Groups: []string{"staff"}}, nil
				case "Bearer foreign":
					return &identity.Caller{Kind: identity.Person, Subject: "alice", Tenant: "globex"}, nil
				case "Bearer nameless":
					return &identity.Caller{Kind: identity.Person, ClientID: "app", Groups: []string{"staff"}}, nil
				case "Bearer fails":
					return nil, errors.New("the directory is gone")
				case "Bearer panics":
					panic("oops")
				}
				return standard(r)
			}
		}
	}
	closed, open := startLab(t, setup{project: resolver}), startLab(t, setup{project: resolver, options: "anonymous: allow"})
	want(t, closed.Bearer("mine").Send("guarded", `{}`), state, completed)
	want(t, closed.Person("bob", "staff").Send("guarded", `{}`), state, completed)
	wantError(t, open.Bearer("foreign").Send("echo", `{}`), 403, a2a.AccessDenied, "another organization")
	for token, fault := range map[string]string{"fails": "the directory is gone", "panics": "oops", "nameless": "no Subject"} {
		wantError(t, closed.Bearer(token).Send("echo", `{}`), 401, a2a.Unauthenticated, "")
		want(t, open.Bearer(token).Send("echo", `{}`), state, completed)
		wantError(t, open.Bearer(token).Send("guarded", `{}`), 401, a2a.Unauthenticated, "")
		closed.wantFault(t, fault)
	}
}

func TestTheTenantHookSeparatesCallers(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{project: func(p *app.Project) {
		p.Tenant = func(_ context.Context, caller *identity.Caller) string { return caller.Groups[0] }
	}})
	home, away := l.Person("alice", "acme", "staff"), l.Person("alice", "globex", "staff")
	task := byID(want(t, home.Send("queue", `{}`), state, completed).Get(taskID))
	wantError(t, away.Send("queue", `{}`), 403, a2a.AccessDenied, "work")
	wantError(t, away.Call("GetTask", task), 200, a2a.TaskNotFound, "")
	wantError(t, l.Person("bob", "globex", "operators").Call("GetTask", task), 200, a2a.TaskNotFound, "")
	want(t, l.Person("bob", "acme", "operators").Call("GetTask", task), "result.status.state", completed)
	// The hook panics for a person in no group.
	wantError(t, l.Person("bob").Send("echo", `{}`), 500, a2a.Internal, "Internal error")
	l.wantFault(t, "index out of range")

	nobody := startLab(t, setup{project: func(p *app.Project) { p.Tenant = func(context.Context, *identity.Caller) string { return "" } }})
	wantError(t, nobody.Person("alice").Send("echo", `{}`), 403, a2a.AccessDenied, "")
}

func TestTheResourceHookPicksWhatIsDecided(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{project: func(p *app.Project) {
		p.Resource = func(_ context.Context, _ *identity.Caller, _ string, req *a2a.Request, resource config.Resource) (config.Resource, error) {
			var named bool
			if resource.ID, named = a2a.String(a2a.Member(req.Message.Params(), "queue")); !named {
				return resource, errors.New("no queue was named")
			}
			return resource, nil
		}
	}})
	alice := l.Person("alice", "staff")
	want(t, alice.Send("queue", `{"queue":"support"}`), state, completed)
	wantError(t, alice.Send("queue", `{"queue":"billing"}`), 403, a2a.AccessDenied, "work")
	wantError(t, alice.Send("queue", `{}`), 403, a2a.AccessDenied, "resource")
	l.wantFault(t, "no queue was named")
}
