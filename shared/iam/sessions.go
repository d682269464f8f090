package iam

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/policy"
)

const (
	usualSessionLife = 15 * time.Minute
	maxSessionLife   = time.Hour
	maxSessions      = 100 // under one delegation

	usualHandoffLife = time.Hour
	maxHandoffLife   = day
	maxHandoffs      = 100 // below one of a person's own delegations

	usualTokenLife = 5 * time.Minute
	minTokenLife   = 30 * time.Second
)

func (x *request) assume(in iamapi.NewSession) (iamapi.Session, error) {
	life, err := lifetime(in.ExpiresInSeconds, usualSessionLife, maxSessionLife)
	if err := cmp.Or(x.need(identity.Agent), err); err != nil {
		return iamapi.Session{}, err
	}
	d, err := x.delegation("")
	if err != nil || d.v.Agent != x.caller.Subject {
		return iamapi.Session{}, cmp.Or[error](err, notFound("delegation"))
	}
	acting, err := x.delegatedCaller(d.v.ID, x.caller.KeyID)
	if err != nil {
		return iamapi.Session{}, standing(err)
	}
	session := &record[sessionRecord]{
		item: table.Item{Key: sessionKey(d.v.ID, newID()), Expires: x.until(life, acting.Expires)},
		v:    sessionRecord{Delegation: d.v.ID, Key: x.caller.KeyID},
	}
	out := iamapi.Session{Person: d.v.Person, Chain: acting.Chain, Delegation: d.v.ID, ExpiresAt: session.item.Expires}
	// Checking the session will read just what checking the chain has read.
	out.Token, session.v.Hash = mint(sessionLabel, session.item.Key, x.used)
	err = x.saveUpTo(session, maxSessions, func(*sessionRecord) bool { return true })
	return out, limited(err, maxSessions, "open sessions under one delegation; reuse one")
}

func (x *request) handOff(in iamapi.Grant) (iamapi.Delegation, error) {
	life, err := lifetime(in.ExpiresInSeconds, usualHandoffLife, maxHandoffLife)
	if err := cmp.Or(x.need(identity.Delegated), err); err != nil {
		return iamapi.Delegation{}, err
	}
	parent, err := x.get[delegationRecord](delegationKey(x.caller.Delegation))
	switch {
	case err != nil:
		return iamapi.Delegation{}, err
	case parent.v.Handoff == nil:
		return iamapi.Delegation{}, forbidden("the delegation allows no further hand-off")
	case !policy.Covers(parent.v.Handoff.Agents, in.Agent):
		return iamapi.Delegation{}, forbidden("the delegation allows hand-offs only to %q", parent.v.Handoff.Agents)
	case slices.Contains(x.caller.Chain, in.Agent):
		return iamapi.Delegation{}, forbidden("the agent %s is in the chain already", in.Agent)
	case len(in.Scopes) == 0:
		return iamapi.Delegation{}, invalid("scopes is required: list the part of the work that is handed on")
	}
	d, err := x.newDelegation(parent.v.Person, in.Agent)
	if err != nil {
		return iamapi.Delegation{}, err
	}
	d.v.Parent, d.v.From, d.v.Scopes, d.v.Confirm = parent.v.ID, parent.v.Agent, parent.v.Scopes, parent.v.Confirm
	d.v.Above = parent.v.chain(x.caller.KeyID)
	if limit := parent.v.Handoff; limit.Depth > 1 {
		d.v.Handoff = &iamapi.HandoffLimit{Agents: limit.Agents, Depth: limit.Depth - 1}
	}
	if err := x.narrow(&d.v.Delegation, in.Terms); err != nil {
		return iamapi.Delegation{}, err
	}
	setEnd(d, x.until(life, parent.v.ExpiresAt))
	err = x.saveUpTo(d, maxHandoffs, func(other *delegationRecord) bool {
		return len(other.Above) > 0 && other.Above[0].Delegation == d.v.Above[0].Delegation
	})
	return d.v.Delegation, limited(err, maxHandoffs, "unexpired hand-offs below one delegation; make them shorter")
}

func (x *request) issueToken(in iamapi.NewToken) (iamapi.Token, error) {
	life, err := lifetime(in.ExpiresInSeconds, usualTokenLife, delegation.MaxLifetime)
	if err := cmp.Or(x.need(identity.Delegated), err, checkWords("scopes", in.Scopes)); err != nil {
		return iamapi.Token{}, err
	} else if life < minTokenLife {
		return iamapi.Token{}, invalid("a token lasts at least %v", minTokenLife)
	}
	acting, err := x.working(x.caller.Chain[len(x.caller.Chain)-1])
	if err != nil {
		return iamapi.Token{}, standing(err)
	} else if !slices.Contains(acting.TokenAudiences, in.Audience) {
		return iamapi.Token{}, forbidden("%s is not one of the tokenAudiences of the agent %s", a2a.Quote(in.Audience), acting.ID)
	}
	for _, scope := range in.Scopes {
		if strings.Contains(scope, "*") {
			return iamapi.Token{}, invalid("a token's scopes are actions, and %q is a pattern", scope)
		}
		// Nobody can ask the person once the token has left, so what needs confirming is refused too.
		if verdict := x.ask(scope, config.Resource{Type: "a2a-audience", ID: in.Audience}); !verdict.Allowed() {
			return iamapi.Token{}, forbidden("%s", verdict.Message)
		}
	}
	token := delegation.Token{
		Issuer: x.opts.BaseURL, Person: x.caller.Subject, Audience: in.Audience, Tenant: x.opts.Config.Organization.ID,
		DelegationID: x.caller.Delegation, Chain: x.caller.Chain, Scopes: union(in.Scopes, nil),
		IssuedAt: x.second(), ExpiresAt: x.until(life, x.caller.Expires),
	}
	if token.ExpiresAt.Sub(token.IssuedAt) < minTokenLife {
		return iamapi.Token{}, conflict("the session ends within %v; assume the delegation again", minTokenLife)
	} else if slices.Contains(token.Chain, token.Person) {
		return iamapi.Token{}, conflict("a token cannot tell the person %s from the agent of that name", token.Person)
	}
	signed, err := delegation.Sign(x.ctx, x.api.signer, token)
	return iamapi.Token{Token: signed, ExpiresAt: token.ExpiresAt}, err
}
