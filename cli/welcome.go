package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/policy"
)

// welcome prints where things are, and a call that the rules allow.
func (c *devCommand) welcome(ctx context.Context, out *output, stack *app.Stack, issuer *localissuer.Issuer) error {
	base := stack.Platform.BaseURL
	if out.json {
		return out.value(map[string]string{"url": base})
	}
	out.line("Serving %s\n", c.name())
	for _, agent := range stack.Config.Agents {
		out.line("%s\n  card      %[2]s/.well-known/agent-card.json\n  JSON-RPC  %[2]s/a2a", agent.Name, base+agent.Path())
	}
	out.line("Console     %s/console\nKeys        %[1]s%s\n", base, app.JWKSPath)

	policies, err := policy.Parse(stack.Config.Policy, stack.Config.PolicyText)
	if err != nil {
		return err
	}
	r := &rules{Config: stack.Config, policies: policies}
	for i := range r.Agents {
		agent := &r.Agents[i]
		for _, skill := range plainSkills(stack.Project, agent) {
			if caller := r.admitted(ctx, agent, skill); caller != nil {
				return printCurl(out, base, agent, skill, caller, issuer)
			}
		}
	}
	out.line("Try it with `a2agate send`; `a2agate explain` says who may use what.\n")
	return nil
}

// plainSkills lists the skills that a message with no parameters can use. "" is naming none.
func plainSkills(project app.Project, agent *config.Agent) (ids []string) {
	schemas, _ := project.Skills.Schemas(agent) // an upstream's skills have none
	plain := func(id string) bool { return agent.Upstream != nil || a2a.Member(schemas[id], "required") == nil }
	if agent.Upstream != nil || agent.DefaultSkill != "" && plain(agent.DefaultSkill) {
		ids = append(ids, "")
	}
	for _, skill := range agent.Skills {
		if plain(skill.ID) {
			ids = append(ids, skill.ID)
		}
	}
	return ids
}

// admitted looks for a caller who may use a skill, among those whom the rules name.
func (r *rules) admitted(ctx context.Context, agent *config.Agent, skill string) *identity.Caller {
	authorizer := r.authorizer(agent)
	var people, groups, scopes []string
	for _, rule := range []*config.Rule{agent.Message, ruleOf(authorizer, skill), ruleOf(authorizer, agent.DefaultSkill)} {
		if rule != nil && rule.Action != "" {
			named, in := r.policies.Named(rule.Action)
			people, groups = append(people, named...), append(groups, in...)
		}
		if rule != nil {
			scopes = append(scopes, rule.Scopes...)
		}
	}
	var callers []*identity.Caller
	for _, group := range groups {
		callers = append(callers, &identity.Caller{Kind: identity.Person, Subject: "alice", Groups: []string{group}})
	}
	for _, person := range append(people, "alice") {
		callers = append(callers, &identity.Caller{Kind: identity.Person, Subject: person})
	}
	slices.Sort(scopes)
	for _, caller := range append(callers, &identity.Caller{Kind: identity.Client, ClientID: "example", Scopes: slices.Compact(scopes)}) {
		if authorizer.CanSend(ctx, caller, skill, nil).Allowed() {
			return caller
		}
	}
	return nil
}

func ruleOf(authorizer *policy.Authorizer, id string) *config.Rule {
	if skill := authorizer.Skill(id); skill != nil {
		return &skill.Rule
	}
	return nil
}

func printCurl(out *output, base string, agent *config.Agent, skill string, caller *identity.Caller, issuer *localissuer.Issuer) error {
	token, err := localToken(issuer, caller)
	if err != nil {
		return err
	}
	who := caller.Subject
	if caller.Kind == identity.Client {
		who = "an OAuth client"
	} else if len(caller.Groups) > 0 {
		who += " of the group " + caller.Groups[0]
	}
	version := a2a.Version(slices.Max(agent.Protocols))
	request := a2a.Request{Op: a2a.SendMessage, Message: &a2a.Message{
		ID: rand.Text(), Role: a2a.RoleUser, Parts: []a2a.Part{a2a.Text("Hello")}, Metadata: naming(skill),
	}}
	headers := fmt.Sprintf("-H 'Authorization: Bearer %s' -H 'Content-Type: application/json' -H 'A2A-Version: %s'", token, version)
	for _, extension := range agent.Extensions {
		if extension.Required {
			headers += " -H " + shellWord("A2A-Extensions: "+extension.URI)
		}
	}
	out.line("Try it, as %s:\n\ncurl %s/a2a %s -d %s\n", who, base+agent.Path(), headers, shellWord(string(request.AppendRPC(nil, version, ""))))
	return nil
}
