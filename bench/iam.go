package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/keys"
)

func trusting(gate *server) map[string]keys.Source {
	return map[string]keys.Source{gate.url: keys.URL(gate.url + app.JWKSPath)}
}

// verifyingCard returns what verifies the server's card, as it is now.
func (b *bench) verifyingCard(gate *server) side {
	verifier, signed := must(card.NewVerifier(card.VerifierOptions{TrustedIssuers: trusting(gate)})), b.alice(gate.url).get(cardPath)
	return self().doing(func() {
		expect(must(verifier.Verify(b.ctx, signed)).Attestation.AgentID == "triage", "the card is another agent's")
	})
}

func (b *bench) iamFeatures(gate *server) []feature {
	const audience = "https://calendar.example.com"
	ctx, small, alice := b.ctx, prose(200), iamapi.NewClient(gate.url, b.issuer.person("alice"))
	abroad := b.dev(b.product("cmd/a2agate"), project{config: fmt.Sprintf("trustedIssuers: {%q: %q}\n", gate.url, gate.url+app.JWKSPath) + configHead + triage})
	register := func(id string) string {
		must(alice.RegisterAgent(ctx, iamapi.NewAgent{ID: id, Delegable: true, TokenAudiences: []string{audience, abroad.url}, Groups: []string{"support"}, URL: audience}))
		return must(alice.CreateKey(ctx, id, iamapi.NewKey{})).Secret
	}
	key := register("assistant")
	register("researcher")
	scopes := []string{"triage:use", "tickets:escalate"}
	grant := iamapi.Grant{
		Agent: "assistant", Scopes: scopes, Confirm: scopes[1:], Handoff: &iamapi.HandoffLimit{Agents: []string{"researcher"}, Depth: 1},
	}
	assume := func(person *iamapi.Client) (*iamapi.Client, string) {
		id := must(person.Grant(ctx, grant)).ID
		return person.With(must(person.With(key).Assume(ctx, id, iamapi.NewSession{})).Token), id
	}
	session, _ := assume(alice)
	delegated := b.client(gate.url, session.Credential)
	for range 50 { // for the activity
		delegated.echo(small)
	}
	issue := func(audience string) string {
		return must(session.IssueToken(ctx, iamapi.NewToken{Audience: audience, Scopes: scopes[:1], ExpiresInSeconds: 600})).Token
	}
	token, verifier := issue(audience), must(delegation.NewVerifier(delegation.Options{TrustedIssuers: trusting(gate)}))
	signing := func(p payload) side {
		unsigned := iamapi.Card{Card: fmt.Appendf(nil, `{"name":"Assistant","url":%q,"notes":%s}`, audience, p.v10)}
		return gate.doing(func() { contains(must(alice.SignCard(ctx, "assistant", unsigned)).Card, `"signatures"`) })
	}

	return []feature{
		{"Send as a person", gate.doing(b.alice(gate.url).echoing(small))},
		{"Send as an OAuth client", gate.doing(b.client(gate.url, must(b.issuer.Client("batch", "", []string{"triage"}, time.Hour))).echoing(small))},
		{"Send with an agent's key", gate.doing(b.client(gate.url, key).echoing(small))},
		{"Send in a delegated session", gate.doing(delegated.echoing(small))},
		{"Send with another deployment's token", abroad.doing(b.client(abroad.url, issue(abroad.url)).echoing(small))},
		{"IAM: who am I", gate.doing(func() { expect(must(alice.Me(ctx)).Subject == "alice", "the caller is not alice") })},
		{"IAM: list agents", gate.doing(func() { expect(len(must(alice.Agents(ctx))) == 5, "the list lacks an agent") })},
		{"IAM: change, suspend and resume an agent", gate.doing(func() {
			must(alice.UpdateAgent(ctx, "researcher", iamapi.AgentChange{Model: new(rand.Text())}))
			expect(must(alice.SuspendAgent(ctx, "researcher")).Suspended && !must(alice.ResumeAgent(ctx, "researcher")).Suspended, "the agent did not change")
		})},
		{"IAM: disable and enable a person", gate.doing(func() {
			expect(must(alice.DisablePerson(ctx, "erin")).Disabled && !must(alice.EnablePerson(ctx, "erin")).Disabled, "the person did not change")
		})},
		{"IAM: list delegations", gate.doing(func() { expect(len(must(alice.Delegations(ctx))) == 1, "alice has not one delegation") })},
		{"IAM: read a page of activity", gate.doing(func() { expect(len(must(alice.Activity(ctx, "")).Items) > 0, "nothing was noted") })},
		{"IAM: make and revoke a key", gate.doing(func() {
			check(alice.RevokeKey(ctx, "assistant", must(alice.CreateKey(ctx, "assistant", iamapi.NewKey{})).ID))
		})},
		{"IAM: grant, assume, hand off and revoke", gate.doing(func() {
			person := alice.With(b.issuer.person(rand.Text())) // One person's grants are limited.
			session, id := assume(person)
			must(session.HandOff(ctx, iamapi.Grant{Agent: "researcher", Scopes: scopes[:1]}))
			expect(must(person.RevokeDelegation(ctx, id)).Status == iamapi.Revoked, "the delegation stands")
		})},
		{"IAM: hold, list, approve and send again", gate.doing(func() {
			request := rpcBody("SendMessage", delegated.message(skill("tickets/escalate", fmt.Sprintf(`{"priority":%q}`, rand.Text()))))
			delegated.do(http.StatusForbidden, http.MethodPost, "/a2a", request)
			held := must(alice.Confirmations(ctx))
			expect(len(held) == 1, "%d requests are held and not one", len(held))
			must(alice.ApproveConfirmation(ctx, held[0].ID))
			delegated.decode(delegated.do(http.StatusOK, http.MethodPost, "/a2a", request)).in("COMPLETED")
		})},
		{"IAM: issue a delegation token", gate.doing(func() { expect(delegation.IsToken(issue(audience)), "that is no delegation token") })},
		{"IAM: sign a card, 700 B", signing(awkward(700))},
		{"IAM: sign a card, 100 kB", signing(awkward(100_000))},
		{"Verify a card", b.verifyingCard(gate)},
		{"Verify a delegation token", self().doing(func() {
			expect(must(verifier.Verify(ctx, token, audience)).Person == "alice", "the token is not for alice")
		})},
	}
}
