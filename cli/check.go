package cli

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/a2agate/a2agate/cli/internal/scaffold"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/policy"
)

type checkCommand struct {
	configFlag
	Strict bool `help:"Fail on a warning too."`
}

func (*checkCommand) Help() string {
	return `Variables such as ${NAME} are read from the environment.

    a2agate check
    a2agate check --config staging/gate.yaml --strict`
}

type findings struct {
	Valid    bool     `json:"valid"`
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
	Notes    []string `json:"notes"`
}

func (c *checkCommand) Run(project app.Project, out *output) error {
	var found findings
	r, err := c.load(project)
	if err != nil {
		found.Errors = strings.Split(err.Error(), "\n")
	} else {
		for i := range r.Agents {
			found.code(project, &r.Agents[i])
			found.Warnings = append(found.Warnings, r.closedRules(&r.Agents[i])...)
		}
	}
	found.Valid = len(found.Errors) == 0
	if out.json {
		if err := out.value(found); err != nil {
			return err
		}
	} else {
		found.print(out, c.name())
	}
	if !found.Valid {
		return fmt.Errorf("%s or its policy is not valid", c.name())
	} else if c.Strict && len(found.Warnings) > 0 {
		return fmt.Errorf("%s has warnings", c.name())
	}
	return nil
}

func (f *findings) print(out *output, name string) {
	for _, text := range f.Errors {
		out.line("%s", text)
	}
	for _, text := range f.Warnings {
		out.line("warning: %s", text)
	}
	for _, text := range f.Notes {
		out.line("note: %s", text)
	}
	if f.Valid {
		out.line("%s is valid.", name)
	}
}

// code checks that hosted skills have code. The stock command has only the
// sample's, so it cannot tell for anybody else's project.
func (f *findings) code(project app.Project, agent *config.Agent) {
	if agent.Upstream != nil {
		return
	}
	if _, err := project.Skills.Schemas(agent); err == nil {
		return
	} else if build, ok := debug.ReadBuildInfo(); ok && build.Main.Path == scaffold.Module {
		f.Notes = append(f.Notes, fmt.Sprintf("this command lacks the code of %s's skills, so it was not checked; "+
			"in that project, run `go run ./cmd/a2agate check`", agent.ID))
	} else {
		f.Errors = append(f.Errors, err.Error())
	}
}

// closedRules describes an agent's rules that shut out everybody, or every person.
func (r *rules) closedRules(agent *config.Agent) (warnings []string) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, "agent "+agent.ID+": "+fmt.Sprintf(format, args...))
	}
	// Hooks may choose another resource or tenant, which the files do not show.
	permits := func(skill, action string, resource config.Resource) bool {
		return r.hooks.Resource != nil || r.hooks.Tenant != nil || r.policies.MayPermit(policy.Question{
			Action: action, Resource: resource, Tenant: r.Organization.ID, Agent: agent.ID, Skill: skill,
		})
	}
	// admits says whether a rule admits any person or agent, and any OAuth client.
	admits := func(skill string, rule *config.Rule) (people, clients bool) {
		people = rule.Public || rule.Action != "" && permits(skill, rule.Action, rule.Resource)
		clients = rule.Public || len(rule.Scopes) > 0
		switch name := ruleName(skill); {
		case people:
		case rule.Action == "" && !clients:
			warn("nobody can pass %s; give it an action, scopes or public: true", name)
		case rule.Action == "":
		case clients:
			warn("only OAuth clients can pass %s: no policy permits %q on %s", name, rule.Action, resourceName(rule.Resource))
		case len(r.TrustedIssuers) > 0:
			warn("only other deployments' callers can pass %s: no policy permits %q on %s", name, rule.Action, resourceName(rule.Resource))
		default:
			warn("nobody can pass %s: no policy permits %q on %s, and it has no scopes", name, rule.Action, resourceName(rule.Resource))
		}
		return people, clients
	}
	var firstPeople, firstClients bool
	if agent.Message != nil {
		firstPeople, firstClients = admits("", agent.Message)
	} else if len(agent.Skills) == 0 {
		warn("nobody can send it anything; add a message rule or a skill")
	}
	for i, skill := range agent.Skills {
		people, clients := admits(skill.ID, &agent.Skills[i].Rule)
		if agent.FreeText() && (people || clients) && (!people || !firstPeople) && (!clients || !firstClients) {
			warn("nobody can pass both %s and the message rule, as every message to this upstream must", ruleName(skill.ID))
		}
	}
	return warnings
}

func ruleName(skill string) string {
	if skill == "" {
		return "the message rule"
	}
	return "the rule of " + skill
}

func resourceName(resource config.Resource) string {
	return fmt.Sprintf("%s %q", resource.Type, resource.ID)
}
