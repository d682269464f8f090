package iam_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

func TestASessionDoesNoMoreThanPersonDelegationAndBoundary(t *testing.T) {
	w := newWorld(t)
	bot := w.agent("bot", func(r *iamapi.Registration) {
		r.Groups, r.Boundary = []string{"finance"}, []string{"*:read", "docs:*", "money:*"}
	})
	alice := w.person("alice", "staff")
	session := w.assume(bot, ok(alice.Grant(w.ctx, grant("bot", "docs:read", "tickets:*", "money:*"))))
	w.expect(session, "tickets/read", "ok")
	w.expect(session, "docs/write", "INSUFFICIENT_SCOPE")    // the delegation
	w.expect(session, "tickets/write", "INSUFFICIENT_SCOPE") // the boundary
	w.expect(session, "money/pay", "ACCESS_DENIED")          // the person; the agent's own group does not count

	shady := w.assume(w.agent("shady"), ok(alice.Grant(w.ctx, grant("shady", "*"))))
	w.expect(shady, "docs/write", "ok")
	w.expect(shady, "tickets/write", "ACCESS_DENIED") // a policy about the chain

	get := fmt.Sprintf(`{"id":%q}`, w.as(session).Send("docs/read", "{}").Get("result.task.id"))
	forBob := w.assume(bot, ok(w.person("bob", "staff").Grant(w.ctx, grant("bot", "*"))))
	for name, c := range map[string]*iamapi.Client{"the person": alice, "the agent": bot, "another delegate": shady, "the agent for another": forBob} {
		if answer := w.as(c).Call("GetTask", get); outcome(answer) != "TASK_NOT_FOUND" {
			t.Errorf("%s got %v", name, answer)
		}
	}
	if answer := w.as(w.assume(bot, ok(alice.Grant(w.ctx, grant("bot", "x"))))).Call("GetTask", get); answer.Get("result.id") == "" {
		t.Errorf("the same chain under a new delegation got %v", answer)
	}
}

func TestOnlyTheNamedAgentsKeyAssumes(t *testing.T) {
	w := newWorld(t)
	bot, other, alice := w.agent("bot"), w.agent("other"), w.person("alice", "staff")
	d := ok(alice.Grant(w.ctx, handingOn(grant("bot", "*"), 1, "other")))
	session := w.assume(bot, d)
	w.status(404)(other.Assume(w.ctx, d.ID, iamapi.NewSession{}))
	w.status(403)(alice.Assume(w.ctx, d.ID, iamapi.NewSession{}))
	w.status(403)(session.Assume(w.ctx, d.ID, iamapi.NewSession{}))
	w.status(403)(session.Grant(w.ctx, grant("other", "*")))
	w.status(404)(bot.Assume(w.ctx, ok(session.HandOff(w.ctx, grant("other", "*"))).ID, iamapi.NewSession{}))
	w.status(404)(alice.Grant(w.ctx, grant("desk", "*")))
	w.status(404)(w.person("bob").Delegation(w.ctx, d.ID))
	w.status(404)(w.person("bob").RevokeDelegation(w.ctx, d.ID))
	w.expect(w.assume(w.key("bot", "docs:*"), d), "tickets/read", "INSUFFICIENT_SCOPE")
}

func TestAnAgentAsksAndThePersonNarrowsOrDenies(t *testing.T) {
	w := newWorld(t)
	bot, alice := w.agent("bot"), w.person("alice", "staff")
	request := iamapi.DelegationRequest{Person: "alice", Reason: "to file", Terms: iamapi.Terms{Scopes: []string{"docs:*"}, ExpiresInSeconds: 3600}}
	d := ok(bot.RequestDelegation(w.ctx, request))
	if again := ok(bot.RequestDelegation(w.ctx, request)); again.ID != d.ID || len(w.told()) != 1 || w.told()[0].Person != "alice" {
		t.Errorf("asking again gave %v after %v", again.ID, w.told())
	}
	w.status(403)(bot.Assume(w.ctx, d.ID, iamapi.NewSession{}))
	w.status(403)(bot.ApproveDelegation(w.ctx, d.ID, iamapi.Terms{}))
	w.status(404)(w.admin.ApproveDelegation(w.ctx, d.ID, iamapi.Terms{}))
	w.status(403)(alice.ApproveDelegation(w.ctx, d.ID, iamapi.Terms{Scopes: []string{"*"}}))
	w.status(400)(alice.ApproveDelegation(w.ctx, d.ID, iamapi.Terms{ExpiresInSeconds: 3601}))
	ok(alice.ApproveDelegation(w.ctx, d.ID, iamapi.Terms{Scopes: []string{"docs:read"}}))
	w.status(409)(alice.ApproveDelegation(w.ctx, d.ID, iamapi.Terms{}))
	w.expect(w.assume(bot, d), "docs/read", "ok")
	w.expect(w.assume(bot, d), "docs/write", "INSUFFICIENT_SCOPE")

	for range 5 {
		denied := ok(alice.DenyDelegation(w.ctx, ok(bot.RequestDelegation(w.ctx, request)).ID))
		w.status(403)(bot.Assume(w.ctx, denied.ID, iamapi.NewSession{}))
	}
	w.status(429)(bot.RequestDelegation(w.ctx, request))
	if mine, its := ok(alice.Delegations(w.ctx)), ok(bot.Delegations(w.ctx)); len(mine) != 6 || len(its) != 6 {
		t.Errorf("the person lists %d and the agent %d, want 6", len(mine), len(its))
	}
}

// A chain is alice's delegation to a, handed on to b and then to c.
type chain struct {
	alice       *iamapi.Client
	delegations []iamapi.Delegation
	sessions    []*iamapi.Client
}

func (w *world) chain() chain {
	c := chain{alice: w.person("alice", "staff")}
	for i, id := range []string{"a", "b", "c"} {
		agent := w.agent(id, func(r *iamapi.Registration) {
			r.Sponsor, r.TokenAudiences = "sponsor-"+id, []string{"https://svc.example"}
		})
		if i == 0 {
			c.delegations = append(c.delegations, ok(c.alice.Grant(w.ctx, handingOn(confirming(grant(id, "*"), "*:write"), 2, "*"))))
		} else {
			c.delegations = append(c.delegations, ok(c.sessions[i-1].HandOff(w.ctx, grant(id, "docs:*"))))
		}
		c.sessions = append(c.sessions, w.assume(agent, c.delegations[i]))
	}
	return c
}

func TestWhatEndsALinkEndsEverythingBelow(t *testing.T) {
	for name, c := range map[string]struct {
		end      func(*world, chain)
		standing int // how many of the sessions go on
	}{
		"the person revokes":  {func(w *world, c chain) { ok(c.alice.RevokeDelegation(w.ctx, c.delegations[0].ID)) }, 0},
		"an agent revokes":    {func(w *world, c chain) { ok(c.sessions[0].RevokeDelegation(w.ctx, c.delegations[1].ID)) }, 1},
		"an admin revokes":    {func(w *world, c chain) { ok(w.admin.RevokeDelegation(w.ctx, c.delegations[2].ID)) }, 2},
		"the person disabled": {func(w *world, _ chain) { ok(w.admin.DisablePerson(w.ctx, "alice")) }, 0},
		"an agent suspended":  {func(w *world, _ chain) { ok(w.admin.SuspendAgent(w.ctx, "b")) }, 1},
		"a sponsor disabled":  {func(w *world, _ chain) { ok(w.admin.DisablePerson(w.ctx, "sponsor-b")) }, 1},
		"a key revoked":       {func(w *world, _ chain) { ok(0, w.admin.RevokeKey(w.ctx, "b", ok(w.admin.Keys(w.ctx, "b"))[0].ID)) }, 1},
		"no longer delegable": {func(w *world, _ chain) {
			ok(w.admin.UpdateAgent(w.ctx, "b", iamapi.AgentChange{Delegable: new(false)}))
		}, 1},
		"the sessions run out": {func(w *world, _ chain) { w.pass(16 * time.Minute) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			links := w.chain()
			w.expect(links.sessions[2], "docs/read", "ok")
			c.end(w, links)
			for i, session := range links.sessions {
				w.expect(session, "docs/read", map[bool]string{true: "ok", false: unauthenticated}[i < c.standing])
			}
		})
	}
}

func TestAHandOffOnlyNarrows(t *testing.T) {
	w := newWorld(t)
	c := w.chain()
	w.agent("d")
	w.expect(c.sessions[2], "docs/write", "CONFIRMATION_REQUESTED")
	w.status(403)(c.sessions[2].HandOff(w.ctx, grant("d", "docs:read")))
	w.status(403)(c.sessions[1].HandOff(w.ctx, grant("d", "tickets:read")))
	w.status(403)(c.sessions[1].HandOff(w.ctx, grant("d", "*")))
	w.status(403)(c.sessions[1].HandOff(w.ctx, grant("a", "docs:read")))
	w.status(403)(c.sessions[1].HandOff(w.ctx, grant("b", "docs:read")))
	w.status(403)(c.sessions[1].HandOff(w.ctx, handingOn(grant("d", "docs:read"), 1, "c")))
	w.status(404)(c.sessions[2].RevokeDelegation(w.ctx, c.delegations[0].ID))
	w.status(400)(c.alice.Grant(w.ctx, handingOn(grant("a", "*"), 4, "*")))
	short := handingOn(grant("a", "*"), 1, "b")
	short.ExpiresInSeconds = 60
	d := ok(c.alice.Grant(w.ctx, short))
	session := w.assume(w.key("a"), d)
	w.status(403)(session.HandOff(w.ctx, grant("d", "docs:read")))
	if handed := ok(session.HandOff(w.ctx, grant("b", "docs:read"))); !handed.ExpiresAt.Equal(d.ExpiresAt) {
		t.Errorf("the hand-off ends at %v, its parent at %v", handed.ExpiresAt, d.ExpiresAt)
	}

	ok(c.alice.RevokeDelegation(w.ctx, c.delegations[0].ID))
	if got := ok(c.alice.Delegation(w.ctx, c.delegations[2].ID)).Status; got != iamapi.Revoked {
		t.Errorf("below a revoked delegation the status is %s", got)
	}
}

// The oracle is path.Match, which shares no code with the product.
func TestAuthorityOnlyEverNarrows(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(5, 5))
	patterns := []string{"*", "*", "docs:*", "tickets:*", "*:read", "*:write", "docs:read", "tickets:write", "money:pay", "*s:*", "d*", "*e"}
	some := func(least int) (picked []string) {
		for range least + random.IntN(3) {
			picked = append(picked, patterns[random.IntN(len(patterns))])
		}
		return picked
	}
	covers := func(patterns []string, action string) bool {
		return slices.ContainsFunc(patterns, func(p string) bool { return ok(path.Match(p, action)) })
	}
	skills, seen := []string{"docs/read", "docs/write", "tickets/read", "tickets/write", "money/pay"}, map[string]int{}
	for round := range 40 {
		var (
			holder  = w.person(fmt.Sprint("p", round), "staff")
			limits  = [][]string{{"docs:*", "tickets:*"}}
			confirm []string
		)
		for depth := range 4 {
			id, boundary, keyScopes := fmt.Sprintf("r%d-%d", round, depth), some(2), some(2)
			w.agent(id, func(r *iamapi.Registration) { r.Boundary = boundary })
			terms := grant(id, some(1)...)
			if random.IntN(4) == 0 {
				terms.Confirm = []string{patterns[2+random.IntN(len(patterns)-2)]}
			}
			d, err := holder.HandOff(w.ctx, terms)
			if depth == 0 {
				terms.Scopes = append(terms.Scopes, some(2)...)
				d, err = holder.Grant(w.ctx, handingOn(terms, 3, "*"))
			}
			if err != nil {
				w.status(403)(d, err)
				seen["wider"]++
				continue
			}
			for _, skill := range skills {
				if action := strings.Replace(skill, "/", ":", 1); depth > 0 && covers(terms.Scopes, action) && !covers(limits[len(limits)-1], action) {
					t.Fatalf("%q was handed on from %q", terms.Scopes, limits[len(limits)-1])
				}
			}
			holder, limits, confirm = w.assume(w.key(id, keyScopes...), d), append(limits, boundary, keyScopes, terms.Scopes), append(confirm, terms.Confirm...)
			for _, skill := range skills {
				action, got := strings.Replace(skill, "/", ":", 1), outcome(w.as(holder).Send(skill, "{}"))
				want := []string{"ok"}
				if slices.ContainsFunc(limits, func(limit []string) bool { return !covers(limit, action) }) {
					want = []string{"INSUFFICIENT_SCOPE", "ACCESS_DENIED"}
				} else if covers(confirm, action) {
					want = []string{"CONFIRMATION_REQUESTED"}
				}
				if seen[got]++; !slices.Contains(want, got) {
					t.Fatalf("%s under %q, confirming %q: got %s", action, limits, confirm, got)
				}
			}
			seen[fmt.Sprint("chain of ", (len(limits)-1)/3)]++
		}
	}
	if len(seen) < 9 {
		t.Errorf("the rounds did not cover every outcome and depth: %v", seen)
	}
}

func TestThePersonsGroupsAreFreshOrTheSessionStops(t *testing.T) {
	w := newWorldOf(t, gateYAML+"groupsMaxAge: 10m\n")
	old := w.person("alice", "staff")
	session := w.assume(w.agent("bot"), ok(old.Grant(w.ctx, grant("bot", "*"))))
	w.expect(session, "docs/read", "ok")

	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) // tokens are dated to the second
	ok(w.person("alice").Me(w.ctx))
	w.expect(session, "docs/read", "ACCESS_DENIED")
	ok(old.Me(w.ctx))
	w.expect(session, "docs/read", "ACCESS_DENIED")
	w.pass(10 * time.Minute)
	w.expect(session, "ping", unauthenticated)
}

func TestACredentialCostsOneRoundTrip(t *testing.T) {
	meter, written := &tabletest.Meter{}, &recorder{}
	w := newWorld(t, written.install, func(p *app.Platform) { meter.Table, p.Table = p.Table, meter })
	c := w.chain()
	calls := func(c *iamapi.Client) int {
		meter.Take()
		written.take()
		w.expect(c, "ping", "ok")
		// A person's activity is a record of the call, and no part of checking it.
		activity := slices.DeleteFunc(written.take(), func(item table.Item) bool { return !strings.HasPrefix(item.Partition, "run#activity#") })
		return meter.Take().Calls - len(activity)
	}
	if person, key, session := calls(c.alice), calls(w.key("a")), calls(c.sessions[2]); key != person+1 || session != person+1 {
		t.Errorf("store calls: %d for a person, %d for a key, %d for a chain of three", person, key, session)
	}
}

func TestSessionsAreCappedEvenInARace(t *testing.T) {
	w := newWorld(t)
	bot := w.agent("bot")
	d := ok(w.person("alice").Grant(w.ctx, grant("bot", "*")))
	var (
		opened atomic.Int64
		group  sync.WaitGroup
	)
	for range 8 {
		group.Go(func() {
			for range 16 {
				if _, err := bot.Assume(w.ctx, d.ID, iamapi.NewSession{}); err == nil {
					opened.Add(1)
				}
			}
		})
	}
	if group.Wait(); opened.Load() > 100 || opened.Load() < 93 {
		t.Errorf("%d sessions were opened, want up to 100", opened.Load())
	}
}

func TestDelegationTokens(t *testing.T) {
	const audience = "https://svc.example"
	w := newWorld(t)
	c := w.chain()
	issue := func(session int, audience string, scopes ...string) (iamapi.Token, error) {
		return c.sessions[session].IssueToken(w.ctx, iamapi.NewToken{Audience: audience, Scopes: scopes, ExpiresInSeconds: 3600})
	}
	verifier := ok(delegation.NewVerifier(delegation.Options{TrustedIssuers: map[string]keys.Source{w.URL: keys.URL(w.URL + app.JWKSPath)}}))
	token := ok(verifier.Verify(w.ctx, ok(issue(2, audience, "docs:read")).Token, audience))
	if token.Person != "alice" || !slices.Equal(token.Chain, []string{"a", "b", "c"}) || !token.ExpiresAt.Equal(ok(c.sessions[2].Me(w.ctx)).ExpiresAt) {
		t.Errorf("got %+v", token)
	}
	w.status(403)(issue(2, "https://other.example", "docs:read"))
	w.status(400)(issue(2, audience, "docs:*"))
	w.status(403)(issue(2, audience, "tickets:read")) // the chain
	w.status(403)(issue(0, audience, "money:pay"))    // the person
	w.status(403)(issue(2, audience, "docs:write"))   // needs confirming
	w.status(403)(w.key("a").IssueToken(w.ctx, iamapi.NewToken{Audience: audience}))
	w.pass(15*time.Minute - 20*time.Second)
	w.status(409)(issue(2, audience, "docs:read"))
}

func TestTheGateTakesTokensOfTrustedDeployments(t *testing.T) {
	home := newWorld(t)
	trusting := fmt.Sprintf("%strustedIssuers: {%q: %q}\n", gateYAML, home.URL, home.URL+app.JWKSPath)
	there, stranger := newWorldOf(t, trusting), newWorld(t)
	otherOrganization := newWorldOf(t, strings.Replace(trusting, "id: acme", "id: globex", 1))
	audiences := []string{there.URL, there.URL + "/", there.URL + "/agents/patient", stranger.URL, otherOrganization.URL, home.URL}
	bot := home.agent("bot", func(r *iamapi.Registration) { r.TokenAudiences = audiences })
	session := home.assume(bot, ok(home.person("auth0|alice", "staff").Grant(home.ctx, grant("bot", "*"))))
	token := func(w *world, audience string, scopes ...string) *iamapi.Client {
		return w.api(ok(session.IssueToken(home.ctx, iamapi.NewToken{Audience: audience, Scopes: scopes})).Token)
	}
	there.expect(token(there, there.URL, "docs:read"), "docs/read", "ok")
	there.expect(token(there, there.URL+"/", "docs:read"), "docs/read", "ok")
	there.expect(token(there, there.URL, "docs:read"), "docs/write", "INSUFFICIENT_SCOPE")
	there.expect(token(there, there.URL), "docs/read", "INSUFFICIENT_SCOPE")
	there.expect(token(there, there.URL+"/agents/patient", "docs:read"), "docs/read", unauthenticated)
	there.status(401)(token(there, there.URL, "docs:read").Me(there.ctx))
	stranger.expect(token(stranger, stranger.URL, "docs:read"), "docs/read", unauthenticated)
	home.expect(token(home, home.URL, "docs:read"), "docs/read", unauthenticated)
	otherOrganization.expect(token(otherOrganization, otherOrganization.URL, "docs:read"), "docs/read", "ACCESS_DENIED")
}

func TestAHostedSkillActsOnItsCallersHandOff(t *testing.T) {
	var written recorder
	w := newWorld(t, written.install)
	w.secrets["RELAY_KEY"] = w.key("relay").Credential
	last := w.agent("last")
	w.relay = func(ctx context.Context, call *hosted.Call) (string, error) {
		person, err := iamapi.ActFor(ctx, call)
		if errors.Is(err, iamapi.ErrNoHandoff) {
			return "", hosted.Reject(err.Error())
		} else if err != nil {
			return "", err
		}
		if _, err := person.Send(ctx, "", a2a.Message{Parts: []a2a.Part{a2a.Text("docs/read")}}); err != nil {
			return "", err
		}
		onward, err := person.HandOff(ctx, grant("last", "docs:read"))
		return onward.ID, err
	}
	bot := w.agent("bot")
	session := w.assume(bot, ok(w.person("alice", "staff").Grant(w.ctx, handingOn(grant("bot", "docs:*"), 2, "*"))))
	message := delegation.WithHandoff(&a2a.Message{Parts: []a2a.Part{a2a.Text("relay")}}, ok(session.HandOff(w.ctx, grant("relay", "docs:read"))).ID)

	forBob := w.assume(bot, ok(w.person("bob").Grant(w.ctx, grant("bot", "*"))))
	written.take()
	for _, thief := range []*iamapi.Client{w.person("mallory"), last, forBob} {
		if task := ok(thief.Send(w.ctx, "/agents/relay", *message)).(*a2a.Task); task.Status.State != a2a.Rejected || w.runs.Load() != 0 {
			t.Errorf("with somebody else's hand-off the task is %v, after %d runs", task.Status.State, w.runs.Load())
		}
	}
	if slices.ContainsFunc(written.take(), func(item table.Item) bool { return strings.HasPrefix(item.Partition, "iam#sessions#") }) {
		t.Error("somebody else used up one of the hand-off's sessions")
	}
	task := ok(session.Send(w.ctx, "/agents/relay", *message)).(*a2a.Task)
	if task.Status.State != a2a.Completed || w.runs.Load() != 1 {
		t.Fatalf("the task is %v, after %d runs", task.Status.State, w.runs.Load())
	}
	onward := ok(last.Assume(w.ctx, task.Artifacts[0].Parts[0].Text(), iamapi.NewSession{}))
	if onward.Person != "alice" || !slices.Equal(onward.Chain, []string{"bot", "relay", "last"}) {
		t.Errorf("got %+v", onward)
	}
}

func TestASkillCannotPlantADelegationInTheIndex(t *testing.T) {
	w := newWorld(t)
	bot := w.agent("bot")
	ok(w.Stack.Platform.Table.Put(w.ctx, table.Item{
		Key: table.Key{Partition: "run#planted", Sort: "-"}, Index: table.Key{Partition: "iam#delegated#bot", Sort: "dlg_a_b"},
		Format: 1, Data: []byte(`{"id":"dlg_a_b","agent":"bot","person":"alice"}`),
	}))
	if listed := ok(bot.Delegations(w.ctx)); len(listed) != 0 {
		t.Errorf("got %+v", listed)
	}
}
