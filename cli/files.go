package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/config/gateyaml"
	"github.com/a2agate/a2agate/shared/policy"
)

const usualConfig = "agent/gate.yaml"

// configFlag finds the configuration.
type configFlag struct {
	Config string `help:"The configuration: agent/gate.yaml if there is one, else the one built in." placeholder:"FILE"`
}

// locate points the project at the chosen file. Config stays empty for the built-in one.
func (c *configFlag) locate(project app.Project) app.Project {
	if _, err := os.Stat(usualConfig); c.Config == "" && !errors.Is(err, os.ErrNotExist) {
		c.Config = usualConfig
	}
	if c.Config != "" {
		project.Files, project.Config = os.DirFS(filepath.Dir(c.Config)), filepath.Base(c.Config)
	}
	return project
}

func (c *configFlag) name() string { return cmp.Or(c.Config, "the built-in gate.yaml") }

// beside returns the path, from the working folder, of a file that the configuration names.
func (c *configFlag) beside(name string) string { return filepath.Join(filepath.Dir(c.Config), name) }

// placed makes the file:line of each problem a path from the working folder, for editors.
func (c *configFlag) placed(err error) error {
	if err == nil || c.Config == "" {
		return err
	}
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		if rest, ok := strings.CutPrefix(line, filepath.Base(c.Config)+":"); ok {
			lines[i] = c.Config + ":" + rest
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// rules are a configuration and its parsed policy.
type rules struct {
	*config.Config
	policies *policy.Policies
	hooks    policy.Hooks
}

func (c *configFlag) load(project app.Project) (*rules, error) {
	project = c.locate(project)
	cfg, err := gateyaml.Load(project.Files, cmp.Or(project.Config, "gate.yaml"), os.LookupEnv)
	if err != nil {
		return nil, c.placed(err)
	}
	policies, err := policy.Parse(c.beside(cfg.Policy), cfg.PolicyText)
	return &rules{cfg, policies, project.Hooks}, err
}

// authorizer decides as the gate does. A policy's fault is left in the verdict, and not logged.
func (r *rules) authorizer(agent *config.Agent) *policy.Authorizer {
	return policy.NewAuthorizer(policy.Options{
		Organization: r.Organization, Agent: agent, Policies: r.policies,
		OnError: func(context.Context, error) {},
	})
}

// agent returns a configured agent, or nil.
func (r *rules) agent(id string) *config.Agent {
	for i := range r.Agents {
		if r.Agents[i].ID == id {
			return &r.Agents[i]
		}
	}
	return nil
}
