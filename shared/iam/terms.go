package iam

import (
	"cmp"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

const maxHandoffDepth = 3

func checkTerms(t iamapi.Terms) error {
	h := cmp.Or(t.Handoff, &iamapi.HandoffLimit{})
	if h.Depth < 0 || h.Depth > maxHandoffDepth {
		return invalid("handoff.depth must be from 1 to %d, or 0 for no hand-offs", maxHandoffDepth)
	}
	return cmp.Or(checkWords("handoff.agents", h.Agents), checkLimit("scopes", t.Scopes), checkWords("confirm", t.Confirm))
}

// setTerms gives a first delegation its terms.
func setTerms(d *iamapi.Delegation, t iamapi.Terms) error {
	switch err := checkTerms(t); {
	case err != nil:
		return err
	case len(t.Scopes) == 0:
		return invalid(`scopes is required: list action patterns, such as "tickets:*"`)
	case t.Handoff != nil && (t.Handoff.Depth == 0) != (len(t.Handoff.Agents) == 0):
		return invalid(`handoff needs both agents (or "*" for any) and a depth from 1 to %d`, maxHandoffDepth)
	}
	if d.Scopes, d.Confirm = t.Scopes, t.Confirm; t.Handoff != nil && t.Handoff.Depth > 0 {
		d.Handoff = t.Handoff
	}
	return nil
}

// narrow tightens a delegation by the terms given, and refuses any that would loosen it.
func narrow(d *iamapi.Delegation, t iamapi.Terms) error {
	if err := checkTerms(t); err != nil {
		return err
	}
	if t.Scopes != nil {
		if !within(t.Scopes, d.Scopes) {
			return forbidden("scopes may only narrow: each must lie within one of %q", d.Scopes)
		}
		d.Scopes = t.Scopes
	}
	if d.Confirm = union(d.Confirm, t.Confirm); len(d.Confirm) > 2*maxListItems {
		return invalid("confirm may have %d items in all", 2*maxListItems)
	}
	switch h := t.Handoff; {
	case h == nil:
	case h.Depth == 0:
		d.Handoff = nil
	case d.Handoff == nil || h.Depth > d.Handoff.Depth || !within(h.Agents, d.Handoff.Agents):
		return forbidden("handoff may only narrow, in its agents and its depth")
	case len(h.Agents) == 0:
		d.Handoff.Depth = h.Depth
	default:
		d.Handoff = h
	}
	return nil
}
