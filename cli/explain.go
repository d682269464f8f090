package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/policy"
)

type explainCommand struct {
	Skill string `arg:"" optional:"" help:"The skill; by default every one, and a message that names none."`
	configFlag
	Agent string `help:"The agent that is called; the root agent by default." placeholder:"ID"`

	Person  string   `group:"Caller" xor:"kind" aliases:"as" help:"A person." placeholder:"NAME"`
	Client  string   `group:"Caller" xor:"kind" help:"An OAuth client." placeholder:"ID"`
	KeyOf   string   `group:"Caller" xor:"kind" help:"An agent, with its own key." placeholder:"AGENT"`
	Via     []string `group:"Caller" help:"An agent that acts for the person; repeat it for hand-offs." placeholder:"AGENT"`
	Foreign bool     `group:"Caller" help:"The delegation is another deployment's token."`
	Group   []string `group:"Caller" help:"A group of the person, or of an agent that gate.yaml lacks." placeholder:"G"`
	Scope   []string `group:"Caller" help:"A scope of the client, the key or the delegation." placeholder:"S"`
	Confirm []string `group:"Caller" help:"Actions that the delegation has the person confirm." placeholder:"PATTERN"`
}

func (*explainCommand) Help() string {
	return `It reads the files alone, so it knows nothing of suspensions, rate limits or Go hooks. With no caller described, the caller is anonymous. For one skill, the exit code is the verdict.

    a2agate explain --person alice --group support
    a2agate explain tickets/escalate --client ci --scope triage
    a2agate explain tickets/escalate --key-of assistant --scope 'triage:*'
    a2agate explain tickets/escalate --person alice --group support --via assistant --scope 'tickets:*'`
}

type explanation struct {
	Skill   string        `json:"skill"`
	Verdict string        `json:"verdict"`
	Reason  policy.Reason `json:"reason,omitempty"`
	Because []string      `json:"because"`
}

func (c *explainCommand) Run(ctx context.Context, project app.Project, out *output) error {
	r, err := c.load(project)
	if err != nil {
		return err
	}
	agent := r.agent(c.Agent)
	if usual := slices.IndexFunc(r.Agents, func(a config.Agent) bool { return a.Root || len(r.Agents) == 1 }); c.Agent == "" && usual >= 0 {
		agent = &r.Agents[usual]
	} else if agent == nil {
		var ids []string
		for _, agent := range r.Agents {
			ids = append(ids, agent.ID)
		}
		return exitf(exitUsage, "choose an agent with --agent: %s", words(ids))
	}
	caller, obstacle, err := c.caller(r, agent)
	if err != nil {
		return err
	}
	skills := []string{c.Skill}
	if c.Skill == "" {
		for _, skill := range agent.Skills {
			skills = append(skills, skill.ID)
		}
	}
	var all []explanation
	for _, skill := range skills {
		if obstacle != "" {
			all = append(all, explanation{skill, "refused", policy.AuthRequired, []string{obstacle}})
		} else {
			all = append(all, explain(ctx, r.authorizer(agent), caller, skill))
		}
	}
	if err := printExplanations(out, all); err != nil || c.Skill == "" || all[0].Reason == "" {
		return err
	} else if all[0].Reason == policy.ConfirmationRequested {
		return exitf(exitWaiting, "the person would have to confirm")
	}
	return exitf(exitRefused, "the call would be refused")
}

func printExplanations(out *output, all []explanation) error {
	if out.json {
		return out.value(all)
	}
	for _, e := range all {
		if e.Skill == "" {
			e.Skill = "a message that names no skill"
		}
		if e.Verdict == "refused" {
			e.Verdict += " (" + string(e.Reason) + ")"
		}
		out.line("%s: %s", e.Skill, e.Verdict)
		for _, why := range e.Because {
			out.line("  %s", why)
		}
	}
	return nil
}

// caller builds the described caller, or says why it would not get as far as a rule.
func (c *explainCommand) caller(r *rules, called *config.Agent) (caller *identity.Caller, obstacle string, err error) {
	if err := c.consistent(); err != nil {
		return nil, "", err
	}
	caller = &identity.Caller{Subject: c.Person, Groups: c.Group, Chain: c.Via, Confirm: c.Confirm}
	limit := func(source string, patterns []string) {
		if patterns != nil {
			caller.Limits = append(caller.Limits, identity.Limit{Source: source, Patterns: patterns})
		}
	}
	switch {
	case c.Client != "":
		caller.Kind, caller.ClientID, caller.Scopes = identity.Client, c.Client, c.Scope
	case c.KeyOf != "":
		caller.Kind, caller.Subject = identity.Agent, c.KeyOf
		limit("the scopes of "+c.KeyOf+"'s key", c.Scope)
		if agent := r.agent(c.KeyOf); agent != nil && len(c.Group) > 0 {
			return nil, "", exitf(exitUsage, "gate.yaml gives %s its groups; leave out --group", c.KeyOf)
		} else if agent != nil {
			caller.Groups = agent.Groups
			limit("the boundary of "+agent.ID, agent.Boundary)
		}
	case c.Foreign:
		caller.Kind = identity.Foreign
		limit("the delegation token's scopes", c.Scope)
		if len(r.TrustedIssuers) == 0 {
			obstacle = "gate.yaml has no trustedIssuers"
		}
	case len(c.Via) > 0:
		caller.Kind = identity.Delegated
		for _, id := range c.Via {
			if agent := r.agent(id); agent != nil && !agent.Delegable {
				obstacle = "the agent " + id + " is not delegable in gate.yaml"
			} else if agent != nil {
				limit("the boundary of "+id, agent.Boundary)
			}
		}
		limit("the delegation to "+c.Via[len(c.Via)-1], c.Scope)
	case c.Person != "":
		caller.Kind = identity.Person
	default:
		if caller.Kind = identity.Anonymous; called.Anonymous != config.Allow {
			obstacle = "the agent takes no anonymous callers; describe one with --person, --client or --key-of"
		}
	}
	return caller, obstacle, nil
}

// consistent refuses flags that would otherwise be ignored.
func (c *explainCommand) consistent() error {
	delegated := len(c.Via) > 0
	switch {
	case delegated && (c.Person == "" || len(c.Scope) == 0):
		return exitf(exitUsage, "--via needs --person, and the delegation's --scope")
	case !delegated && (c.Foreign || len(c.Confirm) > 0):
		return exitf(exitUsage, "--foreign and --confirm describe a delegation; add --via")
	case len(c.Group) > 0 && c.Person+c.KeyOf == "":
		return exitf(exitUsage, "--group needs --person or --key-of")
	case len(c.Scope) > 0 && !delegated && c.Client+c.KeyOf == "":
		return exitf(exitUsage, "--scope needs --client, --key-of or --via; a person is decided by the policy")
	}
	return nil
}

func explain(ctx context.Context, authorizer *policy.Authorizer, caller *identity.Caller, skill string) explanation {
	verdict, steps := authorizer.Explain(ctx, caller, skill)
	e := explanation{Skill: skill, Verdict: "refused", Reason: verdict.Reason}
	if verdict.Allowed() {
		e.Verdict = "allowed"
	} else if verdict.Reason == policy.ConfirmationRequested {
		e.Verdict = "needs confirmation"
	}
	for _, step := range steps {
		e.Because = append(e.Because, ruleName(step.Skill)+": "+why(step, caller))
	}
	if len(steps) == 0 {
		e.Because = []string{verdict.Message}
	}
	return e
}

func why(step policy.Step, caller *identity.Caller) string {
	if step.Rule == nil {
		return step.Message
	}
	var place string
	if step.Policy.Line > 0 {
		place = fmt.Sprintf("%s:%d", step.Policy.Filename, step.Policy.Line)
	}
	asked := fmt.Sprintf("%q on %s", step.Rule.Action, resourceName(step.Rule.Resource))
	switch {
	case step.Rule.Public:
		return "it is public"
	case step.Err != nil:
		return step.Err.Error()
	case step.Allowed() && caller.Kind == identity.Client:
		return "the token has the scope " + words(step.Rule.Scopes)
	case step.Allowed() && place == "":
		return fmt.Sprintf("the token's scopes cover %q", step.Rule.Action)
	case step.Allowed():
		return place + " permits " + asked
	case step.Reason == policy.ConfirmationRequested && place != "":
		return place + " permits " + asked + ", but " + step.Message
	case step.Reason == policy.AccessDenied && place != "":
		return place + " forbids " + asked
	case step.Reason == policy.AccessDenied:
		return "no policy permits this caller " + asked
	case step.Reason == policy.NoRuleForCaller && caller.Kind == identity.Client:
		return "it lists no scopes, so it admits no OAuth client"
	case step.Reason == policy.NoRuleForCaller:
		return "it has no action, so it admits no person or agent"
	}
	return step.Message
}
