package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

// stackFlags give subcommands their client of the IAM API.
type stackFlags struct{ remoteFlags }

func (f *stackFlags) ProvideClient(ctx context.Context) (*iamapi.Client, error) {
	return f.connect(ctx)
}

// A lifetime is a flag in seconds, written like 90m or 30d.
type lifetime int64

func (l *lifetime) UnmarshalText(text []byte) error {
	duration, err := time.ParseDuration(string(text))
	*l = lifetime(duration / time.Second)
	if digits, ok := strings.CutSuffix(string(text), "d"); ok {
		var days int64
		days, err = strconv.ParseInt(digits, 10, 32)
		*l = lifetime(days * 24 * 60 * 60)
	}
	if err != nil || *l <= 0 {
		return fmt.Errorf("got %q; write a duration with its unit, such as 30m, 12h or 7d", text)
	}
	return nil
}

type agentsCommand struct {
	stackFlags
	List       agentsList       `cmd:"" default:"1" help:"List the agents that you may see."`
	Get        agentsGet        `cmd:"" help:"Show an agent."`
	Register   agentsRegister   `cmd:"" help:"Register an agent that runs elsewhere."`
	Update     agentsUpdate     `cmd:"" help:"Change a registered agent."`
	Suspend    agentsSuspend    `cmd:"" help:"Stop an agent at once."`
	SuspendAll agentsSuspendAll `cmd:"" help:"Stop every agent that you may stop."`
	Resume     agentsResume     `cmd:"" help:"Undo a suspension."`
	Delete     agentsDelete     `cmd:"" help:"Delete an agent for good; its id is never reused."`
}

func (*agentsCommand) Help() string {
	return `Examples:

    a2agate agents register assistant --delegable --boundary 'tickets:*'
    a2agate agents suspend assistant`
}

func agentFields(a iamapi.Agent) []field {
	return []field{
		{"id", a.ID}, {"name", a.Name}, {"sponsor", a.Sponsor}, {"suspended", yesNo(a.Suspended)},
		{"delegable", yesNo(a.Delegable)}, {"groups", words(a.Groups)}, {"boundary", words(a.Boundary)},
	}
}

func agentDetails(a iamapi.Agent) []field {
	return append(agentFields(a), field{"url", a.URL}, field{"model", a.Model},
		field{"token audiences", words(a.TokenAudiences)}, field{"in gate.yaml", yesNo(a.Configured)})
}

type agentArg struct {
	Agent string `arg:"" help:"The agent's id."`
}

// agentTraits are nil where no flag was given.
type agentTraits struct {
	Name          *string  `help:"Its name, for people." placeholder:"TEXT"`
	Sponsor       *string  `help:"The person who answers for it." placeholder:"NAME"`
	ServedAt      *string  `help:"Its URL; its cards may point only to this origin." placeholder:"URL"`
	Model         *string  `help:"The model behind it." placeholder:"TEXT"`
	Delegable     *bool    `help:"People may delegate to it." negatable:""`
	MemberOf      []string `help:"A group that it is in." placeholder:"G"`
	Boundary      []string `help:"Actions that it may ever do; * for all." placeholder:"PATTERN"`
	TokenAudience []string `help:"A service that it may get delegation tokens for." placeholder:"URL"`
}

func orZero[T any](given *T) (value T) {
	if given != nil {
		value = *given
	}
	return value
}

func ifGiven(items []string) *[]string {
	if items == nil {
		return nil
	}
	return &items
}

type (
	agentsList       struct{}
	agentsSuspendAll struct{}
	agentsGet        struct{ agentArg }
	agentsSuspend    struct{ agentArg }
	agentsResume     struct{ agentArg }
	agentsDelete     struct{ agentArg }
	agentsRegister   struct {
		agentArg
		agentTraits
	}
	agentsUpdate agentsRegister
)

func (*agentsList) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResults(out, agentFields)(api.Agents(ctx))
}

func (c *agentsGet) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, agentDetails)(api.Agent(ctx, c.Agent))
}

func (c *agentsRegister) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, agentDetails)(api.RegisterAgent(ctx, iamapi.NewAgent{
		ID: c.Agent, Name: orZero(c.Name), Sponsor: orZero(c.Sponsor), URL: orZero(c.ServedAt), Model: orZero(c.Model),
		Delegable: orZero(c.Delegable), Groups: c.MemberOf, Boundary: c.Boundary, TokenAudiences: c.TokenAudience,
	}))
}

func (c *agentsUpdate) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, agentDetails)(api.UpdateAgent(ctx, c.Agent, iamapi.AgentChange{
		Name: c.Name, Sponsor: c.Sponsor, URL: c.ServedAt, Model: c.Model, Delegable: c.Delegable,
		Groups: ifGiven(c.MemberOf), Boundary: ifGiven(c.Boundary), TokenAudiences: ifGiven(c.TokenAudience),
	}))
}

func (c *agentsSuspend) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, agentDetails)(api.SuspendAgent(ctx, c.Agent))
}

func (*agentsSuspendAll) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, func(s iamapi.Suspended) []field {
		return []field{{"suspended", cmp.Or(words(s.Agents), "none")}}
	})(api.SuspendAll(ctx))
}

func (c *agentsResume) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, agentDetails)(api.ResumeAgent(ctx, c.Agent))
}

func (c *agentsDelete) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return out.done(api.DeleteAgent(ctx, c.Agent), "Deleted "+c.Agent+".")
}
