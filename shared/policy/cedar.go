package policy

import (
	"fmt"
	"iter"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
)

// Policies are parsed Cedar policies. A request to them looks like this:
//
//	principal  Person::"alice" or Agent::"assistant", in Group::"support"
//	action     Action::"tickets:escalate"
//	resource   queue::"support", with the attributes type and id
//	context    {action, tenant, agent, skill, delegated, chain}
//
// In a resource's entity type, "_" stands for what Cedar's names cannot hold,
// as in a2a_skill::"text/echo".
type Policies struct {
	// byAction holds the policies whose scope names their actions; general the rest.
	byAction map[cedar.String][]*cedar.Policy
	general  []*cedar.Policy
}

// Parse reads a Cedar file. Its name is for messages.
func Parse(name string, text []byte) (*Policies, error) {
	list, err := cedar.NewPolicyListFromBytes(name, text)
	if err != nil {
		// Cedar calls every file <input>.
		_, place, found := strings.Cut(err.Error(), "<input>:")
		if !found {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return nil, fmt.Errorf("%s:%s", name, strings.Replace(place, " ", ": invalid Cedar at ", 1))
	}
	p := &Policies{byAction: map[cedar.String][]*cedar.Policy{}}
	for _, policy := range list {
		var actions []cedar.EntityUID
		switch scope := policy.AST().Action.(type) {
		case ast.ScopeTypeEq:
			actions = append(actions, scope.Entity)
		case ast.ScopeTypeIn:
			actions = append(actions, scope.Entity)
		case ast.ScopeTypeInSet:
			actions = scope.Entities
		default:
			p.general = append(p.general, policy)
		}
		for _, action := range actions {
			p.byAction[action.ID] = append(p.byAction[action.ID], policy)
		}
	}
	return p, nil
}

// A Question asks whether a caller may do an action to a resource.
type Question struct {
	Caller   *identity.Caller
	Action   string
	Resource config.Resource
	// Tenant, Agent and Skill say where it is asked; they become Cedar's context.
	Tenant, Agent, Skill string
}

// Decide answers a question. It does no I/O.
func (p *Policies) Decide(q Question) Verdict {
	caller, verdict := q.Caller, Verdict{}
	principal, known := principals[caller.Kind]
	if !known || q.Action == "" || caller.Kind == identity.Foreign && len(caller.Limits) == 0 {
		return refuse(NoRuleForCaller, "no rule admits this kind of caller")
	}
	for _, limit := range caller.Limits {
		if !Covers(limit.Patterns, q.Action) {
			return refuse(InsufficientScope, "the action %q is outside %s", q.Action, limit.Source)
		}
	}
	if principal != "" {
		verdict = p.ask(cedar.NewEntityUID(principal, cedar.String(caller.Subject)), caller.Groups, q)
	}
	if verdict.Allowed() && Covers(caller.Confirm, q.Action) {
		verdict.Reason, verdict.Action = ConfirmationRequested, q.Action
		verdict.Message = fmt.Sprintf("the person must confirm the action %q", q.Action)
	}
	return verdict
}

// principals are the entity types of the kinds of caller that actions decide.
// Another deployment's people are not in our policies.
var principals = map[identity.Kind]cedar.EntityType{
	identity.Person: "Person", identity.Delegated: "Person", identity.Agent: "Agent", identity.Foreign: "",
}

func (p *Policies) ask(principal cedar.EntityUID, groups []string, q Question) Verdict {
	parents := make([]cedar.EntityUID, len(groups))
	for i, group := range groups {
		parents[i] = cedar.NewEntityUID("Group", cedar.String(group))
	}
	chain := make([]cedar.Value, len(q.Caller.Chain))
	for i, agent := range q.Caller.Chain {
		chain[i] = cedar.NewEntityUID("Agent", cedar.String(agent))
	}
	resource, entities := q.resource()
	// The resource may be the principal itself, which then keeps its attributes.
	entities[principal] = cedar.Entity{UID: principal, Parents: cedar.NewEntityUIDSet(parents...), Attributes: entities[principal].Attributes}

	decision, diagnostic := cedar.Authorize(applicable{p.byAction[cedar.String(q.Action)], p.general}, entities, cedar.Request{
		Principal: principal,
		Action:    cedar.NewEntityUID("Action", cedar.String(q.Action)),
		Resource:  resource,
		Context:   q.context(cedar.Boolean(len(chain) > 0), cedar.NewSet(chain...)),
	})

	verdict := refuse(AccessDenied, "the action %q is not allowed", q.Action)
	switch {
	case len(diagnostic.Errors) > 0:
		// Cedar skips a policy that fails, which would turn a broken forbid into a permit.
		failed := diagnostic.Errors[0]
		verdict.Err = fmt.Errorf("the policy at %s:%d failed, so the call was refused: %s", failed.Position.Filename, failed.Position.Line, failed.Message)
		verdict.Policy = failed.Position
		return verdict
	case decision == cedar.Allow:
		verdict = Verdict{}
	}
	if len(diagnostic.Reasons) > 0 {
		verdict.Policy = diagnostic.Reasons[0].Position
	}
	return verdict
}

func (q Question) resource() (cedar.EntityUID, cedar.EntityMap) {
	resource := cedar.NewEntityUID(entityType(q.Resource.Type), cedar.String(q.Resource.ID))
	return resource, cedar.EntityMap{resource: {UID: resource, Attributes: cedar.NewRecord(cedar.RecordMap{
		"type": cedar.String(q.Resource.Type), "id": cedar.String(q.Resource.ID),
	})}}
}

func (q Question) context(delegated, chain cedar.Value) cedar.Record {
	return cedar.NewRecord(cedar.RecordMap{
		"action": cedar.String(q.Action), "tenant": cedar.String(q.Tenant),
		"agent": cedar.String(q.Agent), "skill": cedar.String(q.Skill),
		"delegated": delegated, "chain": chain,
	})
}

func entityType(name string) cedar.EntityType {
	return cedar.EntityType(strings.Map(func(r rune) rune {
		if r == ':' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name))
}

// applicable is the policies that could match one action.
type applicable [2][]*cedar.Policy

func (a applicable) All() iter.Seq2[cedar.PolicyID, *cedar.Policy] {
	return func(yield func(cedar.PolicyID, *cedar.Policy) bool) {
		for _, policies := range a {
			for _, policy := range policies {
				if !yield("", policy) {
					return
				}
			}
		}
	}
}
