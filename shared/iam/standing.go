package iam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// A lapse is why somebody no longer stands. It is for whoever holds the credential.
type lapse string

func (l lapse) Error() string { return string(l) }

func lapsed(format string, args ...any) error { return lapse(fmt.Sprintf(format, args...)) }

// working returns an agent that may act, or a lapse.
func (r *reading) working(id string) (*agent, error) {
	a, err := r.agent(id)
	switch {
	case err != nil:
		return nil, err
	case a == nil:
		return nil, lapsed("the agent %s no longer exists", id)
	case a.Suspended:
		return nil, lapsed("the agent %s is suspended", id)
	}
	sponsor, err := r.get[personRecord](personKey(a.Sponsor))
	if err == nil && sponsor.v.Disabled {
		err = lapsed("the sponsor of the agent %s is disabled", id)
	}
	return a, err
}

// actingWith returns an agent that may act with one of its keys, and caps caller
// by the key and by the agent's boundary.
func (r *reading) actingWith(caller *identity.Caller, agentID, keyID string) (*agent, error) {
	key, err := r.get[keyRecord](keyKey(agentID, keyID))
	if err != nil {
		return nil, err
	}
	a, err := r.working(agentID)
	if err != nil {
		return nil, err
	}
	if !key.stored() || !key.v.opens(a) {
		return nil, lapsed("the key of the agent %s has expired or been revoked", agentID)
	}
	if key.v.Scopes != nil {
		caller.Limits = append(caller.Limits, identity.Limit{Source: "the scopes of " + agentID + "'s key", Patterns: key.v.Scopes})
	}
	if a.Boundary != nil {
		caller.Limits = append(caller.Limits, identity.Limit{Source: "the boundary of " + agentID, Patterns: a.Boundary})
	}
	caller.KeyID = keyID
	if caller.Expires.IsZero() || key.item.Expires.Before(caller.Expires) {
		caller.Expires = key.item.Expires
	}
	return a, nil
}

// agentCaller returns an agent as it stands, acting for itself.
func (r *reading) agentCaller(agentID, keyID string) (*identity.Caller, error) {
	caller := &identity.Caller{Kind: identity.Agent, Subject: agentID, Tenant: r.opts.Config.Organization.ID}
	a, err := r.actingWith(caller, agentID, keyID)
	if err != nil {
		return nil, err
	}
	caller.Groups = a.Groups
	return caller, nil
}

// delegatedCaller returns the agent of a delegation as it stands, acting for the
// person. Every link of the chain adds its limits, so authority can only narrow.
func (r *reading) delegatedCaller(delegationID, keyID string) (*identity.Caller, error) {
	caller, chain, err := r.delegated(delegationID, keyID)
	if err != nil {
		return nil, err
	}
	for _, l := range chain {
		if _, err := r.actingWith(caller, l.Agent, l.Key); err != nil {
			return nil, err
		}
	}
	return caller, nil
}

// delegated checks a delegation's chain and its person, and leaves the keys and
// boundaries to [reading.delegatedCaller].
func (r *reading) delegated(delegationID, keyID string) (*identity.Caller, []link, error) {
	last, err := r.get[delegationRecord](delegationKey(delegationID))
	if err != nil || !last.stored() {
		return nil, nil, cmp.Or(err, lapsed("the delegation has expired"))
	}
	caller := &identity.Caller{
		Kind: identity.Delegated, Subject: last.v.Person, Tenant: r.opts.Config.Organization.ID,
		Delegation: delegationID, Expires: last.v.ExpiresAt,
	}
	chain, wanted := last.v.chain(keyID), []table.Key{personKey(caller.Subject)}
	for _, l := range chain {
		wanted = append(wanted, delegationKey(l.Delegation), agentKey(l.Agent), keyKey(l.Agent, l.Key))
	}
	if err := r.fetch(wanted...); err != nil {
		return nil, nil, err
	}

	for _, l := range chain {
		d, err := r.get[delegationRecord](delegationKey(l.Delegation))
		if err != nil {
			return nil, nil, err
		} else if status := r.ownStatus(d); status != iamapi.Active {
			return nil, nil, lapsed("the delegation to %s is %s", l.Agent, status)
		}
		a, err := r.working(l.Agent)
		if err != nil {
			return nil, nil, err
		} else if !a.Delegable || a.Configured != d.v.Configured {
			return nil, nil, lapsed("the agent %s may no longer act for people", l.Agent)
		}
		caller.Chain, caller.Confirm = append(caller.Chain, l.Agent), union(caller.Confirm, d.v.Confirm)
		caller.Limits = append(caller.Limits, identity.Limit{Source: "the delegation to " + l.Agent, Patterns: d.v.Scopes})
	}

	person, err := r.get[personRecord](personKey(caller.Subject))
	switch {
	case err != nil:
		return nil, nil, err
	case person.v.Disabled:
		return nil, nil, lapsed("the person is disabled")
	case !r.now.Before(person.v.AsOf.Add(r.opts.Config.GroupsMaxAge)):
		return nil, nil, lapsed("the person's groups are out of date; they must sign in at %s/console", r.opts.BaseURL)
	}
	caller.Groups = person.v.Groups
	return caller, chain, nil
}

// ownStatus is a delegation's status, leaving aside those above it.
func (r *reading) ownStatus(d *record[delegationRecord]) string {
	open := d.v.Status == iamapi.Active || d.v.Status == iamapi.Pending
	if !d.stored() || open && !r.now.Before(d.v.ExpiresAt) {
		return iamapi.Expired
	}
	return d.v.Status
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Veto says whether a served agent is stopped, or its caller is a disabled person,
// in one round trip. A token that this stack issued takes more, as its delegation
// is checked too. The caller may be nil. An [*a2a.Error] is the refusal.
func (d *Directory) Veto(ctx context.Context, served *config.Agent, caller *identity.Caller) error {
	r := d.read(ctx)
	wanted := append(make([]table.Key, 0, 3), agentKey(served.ID), personKey(served.Sponsor))
	if caller != nil && (caller.Kind == identity.Person || caller.Kind == identity.Client && caller.Subject != "") {
		wanted = append(wanted, personKey(caller.Subject))
	}
	if err := r.fetch(wanted...); err != nil {
		return err
	}
	// A served agent is in gate.yaml, so only a stored record can stop it.
	if r.items[wanted[0]] != nil || r.items[wanted[1]] != nil {
		if _, err := r.working(served.ID); err != nil {
			return refusing(err, "AGENT_SUSPENDED", "This agent is suspended")
		}
	}
	if caller != nil && caller.Kind == identity.Foreign && caller.Issuer == d.opts.BaseURL {
		_, _, err := r.delegated(caller.Delegation, "")
		return denying(err)
	}
	if len(wanted) == 2 || r.items[wanted[2]] == nil {
		return nil
	}
	person, err := r.get[personRecord](wanted[2])
	if err == nil && person.v.Disabled {
		return denying(lapse("an administrator has disabled you"))
	}
	return err
}

// refusing turns a lapse into a refusal, and leaves any other error as it is.
func refusing(err error, reason, message string) error {
	if _, ok := errors.AsType[lapse](err); ok {
		return &a2a.Error{Code: a2a.AccessDenied, Reason: reason, Message: message}
	}
	return err
}

// denying is refusing in the lapse's own words.
func denying(err error) error {
	return refusing(err, "ACCESS_DENIED", fmt.Sprint("Access denied: ", err))
}

// Current returns a caller as it stands now, for work that was accepted earlier.
// That its session has ended meanwhile does not count against it; a revocation
// does. An [*a2a.Error] is the refusal.
func (d *Directory) Current(ctx context.Context, served *config.Agent, caller *identity.Caller) (*identity.Caller, error) {
	var current *identity.Caller
	err := d.Veto(ctx, served, caller)
	switch {
	case err != nil:
		return nil, err
	case caller.Kind == identity.Agent && caller.KeyID != "":
		current, err = d.read(ctx).agentCaller(caller.Subject, caller.KeyID)
	case caller.Kind == identity.Delegated && caller.KeyID != "":
		current, err = d.read(ctx).delegatedCaller(caller.Delegation, caller.KeyID)
	default:
		return caller, nil
	}
	if err != nil {
		return nil, denying(err)
	}
	current.Tenant = caller.Tenant
	return current, nil
}
