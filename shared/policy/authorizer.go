// Package policy decides whether a caller may use a skill: people and agents in
// Cedar, within the limits of their keys and delegations, and OAuth clients by
// their scopes.
//
// The gate asks an [Authorizer] about every request. A server written directly
// with an A2A SDK can ask one the same questions.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
)

// Hooks let a Go program take part in decisions. Each may be nil.
type Hooks struct {
	// Tenant picks the organization in which a caller is decided, or "" to refuse
	// the caller. Callers in different tenants never share tasks. The default is
	// the configured organization.
	Tenant func(ctx context.Context, caller *identity.Caller) string
	// Resource picks the resource for one message, given the rule's own. The skill
	// is empty for the message rule. An error refuses the message.
	Resource func(ctx context.Context, caller *identity.Caller, skill string, request *a2a.Request, configured config.Resource) (config.Resource, error)
	// OnError is told of every fault that the caller is not. The default logs it.
	OnError func(ctx context.Context, err error)
}

// Options are what an [Authorizer] decides with.
type Options struct {
	Organization config.Organization
	Agent        *config.Agent
	Policies     *Policies
	Resolver     identity.Resolver
	Hooks
}

// An Authorizer makes one agent's decisions.
type Authorizer struct {
	opts   Options
	skills map[string]*config.Skill
}

// NewAuthorizer returns the authorizer of opts.Agent.
func NewAuthorizer(opts Options) *Authorizer {
	a := &Authorizer{opts: opts, skills: make(map[string]*config.Skill, len(opts.Agent.Skills))}
	for i, skill := range opts.Agent.Skills {
		a.skills[skill.ID] = &opts.Agent.Skills[i]
	}
	return a
}

// For returns an authorizer like a, for another description of the same agent.
func (a *Authorizer) For(agent *config.Agent) *Authorizer {
	opts := a.opts
	opts.Agent = agent
	return NewAuthorizer(opts)
}

// Agent returns the agent that a decides for.
func (a *Authorizer) Agent() *config.Agent { return a.opts.Agent }

// Skill returns one of the agent's skills, or nil.
func (a *Authorizer) Skill(id string) *config.Skill { return a.skills[id] }

// Report passes a fault to the OnError hook.
func (a *Authorizer) Report(ctx context.Context, err error) {
	if a.opts.OnError != nil {
		a.opts.OnError(ctx, err)
	} else {
		slog.ErrorContext(ctx, "request failed", "agent", a.opts.Agent.ID, "error", err)
	}
}

// Authenticate returns the request's caller. An error that is an [*a2a.Error] is
// the refusal to send; any other means that no answer can be given just now.
func (a *Authorizer) Authenticate(r *http.Request) (*identity.Caller, error) {
	caller, err := a.resolve(r)
	switch {
	case errors.Is(err, identity.ErrInvalid):
		return nil, a2a.Errorf(a2a.Unauthenticated, "Authentication failed: %v", err)
	case errors.Is(err, identity.ErrUnavailable):
		return nil, err
	case err == nil && caller != nil && caller.Kind != identity.Anonymous:
		return a.inTenant(r.Context(), caller)
	case err != nil && !errors.Is(err, identity.ErrNoCredential):
		a.Report(r.Context(), fmt.Errorf("the credential resolver failed: %w", err))
	}
	if a.opts.Agent.Anonymous != config.Allow {
		return nil, needCredential().Refusal()
	}
	return &identity.Caller{Kind: identity.Anonymous}, nil
}

func (a *Authorizer) resolve(r *http.Request) (caller *identity.Caller, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			caller, err = nil, fmt.Errorf("panic: %v", cause)
		}
	}()
	caller, err = a.opts.Resolver(r)
	if err == nil && caller != nil && caller.Kind != identity.Anonymous && caller.Subject == "" &&
		(caller.Kind != identity.Client || caller.ClientID == "") {
		return nil, errors.New("it returned a caller with no Subject, whose tasks would be shared")
	}
	return caller, err
}

func needCredential() Verdict {
	return refuse(AuthRequired, "send a credential in the Authorization header, as Bearer")
}

func (a *Authorizer) inTenant(ctx context.Context, caller *identity.Caller) (*identity.Caller, error) {
	tenant := a.opts.Organization.ID
	if a.opts.Tenant != nil {
		tenant = a.opts.Tenant(ctx, caller)
	}
	if a.opts.Tenant != nil && tenant == "" || caller.Tenant != "" && caller.Tenant != tenant {
		return nil, refuse(AccessDenied, "the credential is for another organization").Refusal()
	}
	if tenant == a.opts.Organization.ID {
		tenant = ""
	}
	if caller.Tenant != tenant {
		placed := *caller
		placed.Tenant, caller = tenant, &placed
	}
	return caller, nil
}

// CanSend decides a message that names skill, or that names none if skill is
// empty. At a [config.Agent.FreeText] agent it must pass the message rule too.
// The request is for the Resource hook, and may be nil.
func (a *Authorizer) CanSend(ctx context.Context, caller *identity.Caller, skill string, request *a2a.Request) Verdict {
	return a.byRules(skill, func(skill string, rule *config.Rule) Verdict { return a.check(ctx, caller, skill, rule, request) })
}

// byRules puts a message to check under each rule that it must pass.
func (a *Authorizer) byRules(skill string, check func(skill string, rule *config.Rule) Verdict) Verdict {
	agent, listed := a.opts.Agent, a.skills[skill]
	if skill != "" && listed == nil && agent.UnlistedSkills != config.UnlistedMessage {
		return refuse(UnknownSkill, "this agent has no skill %s", a2a.Quote(skill))
	}
	var verdict Verdict
	if listed == nil || agent.FreeText() {
		verdict = check("", agent.Message)
		if skill == "" {
			skill, listed = agent.DefaultSkill, a.skills[agent.DefaultSkill]
		}
		if listed == nil || !verdict.Allowed() && verdict.Reason != ConfirmationRequested {
			return verdict
		}
	}
	if own := check(skill, &listed.Rule); !own.Allowed() || verdict.Allowed() {
		return own
	}
	return verdict
}

// VisibleSkills lists the skills that the caller may use on their configured
// resources, at once or after a confirmation.
func (a *Authorizer) VisibleSkills(ctx context.Context, caller *identity.Caller) []string {
	return a.skillsWith(ctx, caller, "", ConfirmationRequested)
}

// AllowedSkills lists those of the visible skills that need no confirmation.
func (a *Authorizer) AllowedSkills(ctx context.Context, caller *identity.Caller) []string {
	return a.skillsWith(ctx, caller, "")
}

func (a *Authorizer) skillsWith(ctx context.Context, caller *identity.Caller, reasons ...Reason) (ids []string) {
	for _, skill := range a.opts.Agent.Skills {
		if slices.Contains(reasons, a.CanSend(ctx, caller, skill.ID, nil).Reason) {
			ids = append(ids, skill.ID)
		}
	}
	return ids
}

// IsTaskAdmin reports whether the caller may reach other callers' tasks.
func (a *Authorizer) IsTaskAdmin(ctx context.Context, caller *identity.Caller) bool {
	rule := config.Rule{Action: a.opts.Agent.TaskAdminAction, Resource: config.Resource{Type: "a2a-agent", ID: "agent"}}
	return a.check(ctx, caller, "", &rule, nil).Allowed()
}

func (a *Authorizer) check(ctx context.Context, caller *identity.Caller, skill string, rule *config.Rule, request *a2a.Request) Verdict {
	switch {
	case rule != nil && rule.Public:
		return Verdict{}
	case caller.Kind == identity.Anonymous:
		return needCredential()
	case rule == nil:
		return refuse(NoRuleForCaller, "this agent has no message rule; name a skill in metadata.skillId")
	case caller.Kind == identity.Client && len(rule.Scopes) > 0:
		return needScopes(caller.Scopes, rule.Scopes)
	}

	question := Question{
		Caller: caller, Action: rule.Action, Resource: rule.Resource,
		Tenant: cmp.Or(caller.Tenant, a.opts.Organization.ID), Agent: a.opts.Agent.ID, Skill: skill,
	}
	var (
		verdict Verdict
		err     error
	)
	if a.opts.Resource != nil && request != nil {
		question.Resource, err = a.opts.Resource(ctx, caller, skill, request, rule.Resource)
	}
	if err != nil {
		verdict = refuse(AccessDenied, "the message's resource could not be determined")
		verdict.Err = fmt.Errorf("the Resource hook failed: %w", err)
	} else {
		verdict = a.opts.Policies.Decide(question)
	}
	if verdict.Err != nil {
		a.Report(ctx, verdict.Err)
	}
	return verdict
}

func needScopes(held, needed []string) Verdict {
	var missing []string
	for _, scope := range needed {
		if !slices.Contains(held, scope) {
			missing = append(missing, scope)
		}
	}
	if len(missing) > 0 {
		return refuse(InsufficientScope, "the token lacks the scope %s", strings.Join(missing, ", "))
	}
	return Verdict{}
}
