package policy

import (
	"context"
	"slices"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
)

// A Step is one rule's part in a decision.
type Step struct {
	// Skill is whose rule it is; empty for the message rule.
	Skill string
	// Rule is nil if the agent lacks the message rule that was needed.
	Rule *config.Rule
	Verdict
}

// Explain decides as [Authorizer.CanSend] does, on the configured resources, and
// returns the rules that it went through.
func (a *Authorizer) Explain(ctx context.Context, caller *identity.Caller, skill string) (Verdict, []Step) {
	var steps []Step
	verdict := a.byRules(skill, func(skill string, rule *config.Rule) Verdict {
		verdict := a.check(ctx, caller, skill, rule, nil)
		steps = append(steps, Step{skill, rule, verdict})
		return verdict
	})
	return verdict, steps
}

// MayPermit reports whether the policies could allow somebody what q asks; q's
// Caller is ignored. False is certain. True may rest on conditions that nobody meets.
func (p *Policies) MayPermit(q Question) bool {
	resource, entities := q.resource()
	env := eval.Env{
		Entities: entities, Principal: eval.Variable("principal"), Resource: resource,
		Action:  cedar.NewEntityUID("Action", cedar.String(q.Action)),
		Context: q.context(eval.Variable("delegated"), eval.Variable("chain")),
	}
	permitted := false
	for _, policy := range slices.Concat(p.byAction[cedar.String(q.Action)], p.general) {
		rest, applies := eval.PartialPolicy(env, (*ast.Policy)(policy.AST()))
		if !applies {
			continue
		}
		if _, everybody := rest.Principal.(ast.ScopeTypeAll); policy.Effect() == cedar.Permit {
			permitted = true
		} else if everybody && len(rest.Conditions) == 0 {
			return false
		}
	}
	return permitted
}

// Named returns the people and the groups that the policies for an action name
// as their principals.
func (p *Policies) Named(action string) (people, groups []string) {
	for _, policy := range slices.Concat(p.byAction[cedar.String(action)], p.general) {
		var entity cedar.EntityUID
		switch scope := policy.AST().Principal.(type) {
		case ast.ScopeTypeEq:
			entity = scope.Entity
		case ast.ScopeTypeIn:
			entity = scope.Entity
		case ast.ScopeTypeIsIn:
			entity = scope.Entity
		}
		switch entity.Type {
		case "Person":
			people = append(people, string(entity.ID))
		case "Group":
			groups = append(groups, string(entity.ID))
		}
	}
	return people, groups
}
