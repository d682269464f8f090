package iam

import (
	"cmp"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/policy"
)

const maxHandoffDepth = 3

func (d *Directory) checkTerms(t iamapi.Terms) error {
	if t.Scopes != nil && len(t.Scopes) == 0 {
		return invalid(`scopes is empty: list action patterns, such as "tickets:*"`)
	} else if err := cmp.Or(checkWords("scopes", t.Scopes), checkWords("confirm", t.Confirm)); err != nil {
		return err
	}
	for _, pattern := range t.Confirm {
		if err := d.checkHolds(pattern); err != nil {
			return err
		}
	}
	h := cmp.Or(t.Handoff, &iamapi.HandoffLimit{})
	if h.Depth < 0 || h.Depth > maxHandoffDepth {
		return invalid("handoff.depth must be from 1 to %d, or 0 for no hand-offs", maxHandoffDepth)
	}
	return cmp.Or(checkWords("handoff.agents", h.Agents), checkLimit("scopes", t.Scopes), checkWords("confirm", t.Confirm))
}

// checkHolds refuses a confirm pattern that names a skill where it means the
// skill's action. It would hold nothing back, and nobody would notice.
func (d *Directory) checkHolds(pattern string) (err error) {
	patterns := []string{pattern}
	for _, agent := range d.opts.Config.Agents {
		if agent.Message != nil && agent.Message.Action != "" && policy.Covers(patterns, agent.Message.Action) {
			return nil
		}
		for _, skill := range agent.Skills {
			switch {
			case skill.Action != "" && policy.Covers(patterns, skill.Action):
				return nil
			case err != nil || !policy.Covers(patterns, skill.ID):
			case skill.Action == "":
				err = invalid("confirm takes actions, and the skill %s has none, so it cannot be held back", skill.ID)
			default:
				err = invalid("confirm takes actions, not skills: for %s, write %q", skill.ID, skill.Action)
			}
		}
	}
	return err
}

// setTerms gives a first delegation its terms.
func (x *request) setTerms(d *iamapi.Delegation, t iamapi.Terms) error {
	switch err := x.checkTerms(t); {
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
func (x *request) narrow(d *iamapi.Delegation, t iamapi.Terms) error {
	if err := x.checkTerms(t); err != nil {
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
