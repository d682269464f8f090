package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/a2agate/a2agate/cli/internal/scaffold"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/upstream"
)

type initCommand struct {
	Dir      string `arg:"" help:"The project's folder. No file in it is ever overwritten."`
	Module   string `help:"Its Go module path; by default made from the folder's name." placeholder:"PATH"`
	Upstream string `help:"Front the A2A agent at this URL, with rules drafted from its card." placeholder:"URL"`
	Source   string `help:"Build against this checkout of a2agate; by default, against what this command was built from." placeholder:"DIR"`
}

func (*initCommand) Help() string {
	return `Examples:

    a2agate init helpdesk --module github.com/acme/helpdesk
    a2agate init gate --upstream http://localhost:9000`
}

func (c *initCommand) Run(ctx context.Context, out *output) error {
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return err
	}
	project := scaffold.Project{Name: filepath.Base(dir), Module: c.Module}
	if project.Library, err = scaffold.FindLibrary(c.Source); err != nil {
		return &exit{exitUsage, err}
	}
	if c.Upstream != "" {
		if project.Upstream, err = describeUpstream(ctx, c.Upstream); err != nil {
			return err
		}
	}
	files, err := project.Files()
	if err != nil {
		return err
	}
	if err := scaffold.Write(c.Dir, files); err != nil {
		return err
	} else if out.json {
		return out.value(map[string]any{"dir": dir, "files": len(files), "a2agate": project.Library})
	}
	out.line("Wrote a project in %s, on a2agate %s.", c.Dir, cmp.Or(project.Library.Dir, project.Library.Version))
	if project.Upstream != nil {
		out.line("The rules in agent/gate.yaml and agent/policy.cedar are a draft from the card of %s: read them.", project.Upstream.Name)
	}
	out.line("\n  cd %s\n  make dev        # serve it on this machine\n  make deploy     # deploy it, with the SAM CLI", shellWord(c.Dir))
	return nil
}

// describeUpstream reads an agent's card as the gate will.
func describeUpstream(ctx context.Context, address string) (*config.Agent, error) {
	address, _, _ = strings.Cut(address, "/.well-known/")
	base, err := parseBase(address)
	if err != nil {
		return nil, err
	}
	// With a message rule and no skills, an agent adopts all that is offered.
	agent := &config.Agent{ID: "agent", Sponsor: "nobody", Message: &config.Rule{}, Upstream: &config.Upstream{URL: base.String()}}
	if err := agent.Prepare(); err != nil {
		return nil, err
	}
	server, err := upstream.NewServer(agent, upstream.Reach{})
	if err != nil {
		return nil, err
	}
	if agent, err = server.Describe(ctx); err != nil {
		return nil, &exit{exitUnreachable, fmt.Errorf("read the card of %s: %s\nInit needs the agent running, and its card open to anybody. "+
			"Otherwise leave --upstream out, and add `upstream:` to agent/gate.yaml", base, err.Error())}
	}
	return agent, nil
}
