package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

type delegationsCommand struct {
	stackFlags
	List    delegationsList    `cmd:"" default:"1" help:"List your delegations, and their hand-offs."`
	Get     delegationsGet     `cmd:"" help:"Show a delegation."`
	Grant   delegationsGrant   `cmd:"" help:"Let an agent act for you."`
	Approve delegationsApprove `cmd:"" help:"Grant what an agent asked for, or less."`
	Deny    delegationsDeny    `cmd:"" help:"Turn down what an agent asked for."`
	Revoke  delegationsRevoke  `cmd:"" help:"End a delegation, and everything below it."`
	Request delegationsRequest `cmd:"" help:"With an agent's key: ask a person for a delegation."`
	Assume  delegationsAssume  `cmd:"" help:"With an agent's key: print a session that acts for the person."`
	HandOff delegationsHandOff `cmd:"" help:"With a session: hand part of the work to another agent."`
	Token   delegationsToken   `cmd:"" help:"With a session: print a delegation token for another service."`
}

func (*delegationsCommand) Help() string {
	return `Examples:

    a2agate delegations grant assistant --scope 'tickets:*' --confirm tickets:escalate --expires 7d
    SESSION=$(A2AGATE_TOKEN=$KEY a2agate delegations assume ID)
    a2agate delegations revoke ID`
}

func delegationFields(d iamapi.Delegation) []field {
	return []field{
		{"id", d.ID}, {"person", d.Person}, {"agent", d.Agent}, {"status", d.Status}, {"scopes", words(d.Scopes)},
		{"confirm", words(d.Confirm)}, {"expires", moment(d.ExpiresAt)}, {"parent", d.Parent},
	}
}

func delegationDetails(d iamapi.Delegation) []field {
	fields := append(delegationFields(d), field{"reason", d.Reason})
	if d.Handoff != nil {
		fields = append(fields, field{"hand-offs", fmt.Sprintf("%d deep, to %s", d.Handoff.Depth, words(d.Handoff.Agents))})
	}
	if d.Seconds > 0 {
		fields = append(fields, field{"would last", (time.Duration(d.Seconds) * time.Second).String()})
	}
	return fields
}

type termsFlags struct {
	Scope        []string `help:"Actions that are allowed." placeholder:"PATTERN"`
	Confirm      []string `help:"Actions that the person must approve each time." placeholder:"PATTERN"`
	HandoffTo    []string `help:"An agent to which work may be handed on." placeholder:"AGENT"`
	HandoffDepth *int     `help:"How many times it may be handed on; 1 with --handoff-to, and 0 forbids it." placeholder:"N"`
	Expires      lifetime `help:"How long it lasts." placeholder:"DURATION"`
}

func (f *termsFlags) terms() iamapi.Terms {
	terms := iamapi.Terms{Scopes: f.Scope, Confirm: f.Confirm, ExpiresInSeconds: int64(f.Expires)}
	if f.HandoffDepth != nil {
		terms.Handoff = &iamapi.HandoffLimit{Agents: f.HandoffTo, Depth: *f.HandoffDepth}
	} else if f.HandoffTo != nil {
		terms.Handoff = &iamapi.HandoffLimit{Agents: f.HandoffTo, Depth: 1}
	}
	return terms
}

type delegationArg struct {
	ID string `arg:"" help:"The delegation."`
}

type (
	delegationsList   struct{}
	delegationsGet    struct{ delegationArg }
	delegationsDeny   struct{ delegationArg }
	delegationsRevoke struct{ delegationArg }
	delegationsGrant  struct {
		agentArg
		termsFlags
	}
	delegationsHandOff delegationsGrant
	delegationsApprove struct {
		delegationArg
		termsFlags
	}
	delegationsRequest struct {
		Person string `arg:"" help:"Whom to ask."`
		Reason string `help:"Why, for the person to read." placeholder:"TEXT"`
		termsFlags
	}
	delegationsAssume struct {
		delegationArg
		Expires lifetime `help:"How long the session lasts; 15m by default." placeholder:"DURATION"`
	}
	delegationsToken struct {
		Audience string   `arg:"" help:"The service's URL."`
		Scope    []string `help:"An action that the token allows." placeholder:"ACTION"`
		Expires  lifetime `help:"How long it lasts; 5m by default." placeholder:"DURATION"`
	}
)

func (*delegationsList) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResults(out, delegationFields)(api.Delegations(ctx))
}

func (c *delegationsGet) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, delegationDetails)(api.Delegation(ctx, c.ID))
}

func (c *delegationsGrant) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, delegationDetails)(api.Grant(ctx, iamapi.Grant{Agent: c.Agent, Terms: c.terms()}))
}

func (c *delegationsHandOff) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, delegationDetails)(api.HandOff(ctx, iamapi.Grant{Agent: c.Agent, Terms: c.terms()}))
}

func (c *delegationsApprove) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, delegationDetails)(api.ApproveDelegation(ctx, c.ID, c.terms()))
}

func (c *delegationsDeny) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, delegationDetails)(api.DenyDelegation(ctx, c.ID))
}

func (c *delegationsRevoke) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, delegationDetails)(api.RevokeDelegation(ctx, c.ID))
}

func (c *delegationsRequest) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, delegationDetails)(api.RequestDelegation(ctx, iamapi.DelegationRequest{Person: c.Person, Reason: c.Reason, Terms: c.terms()}))
}

func (c *delegationsAssume) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	session, err := api.Assume(ctx, c.ID, iamapi.NewSession{ExpiresInSeconds: int64(c.Expires)})
	if err != nil {
		return err
	}
	return out.secret(session, session.Token, "This session acts for "+session.Person+" until "+moment(session.ExpiresAt)+".")
}

func (c *delegationsToken) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	token, err := api.IssueToken(ctx, iamapi.NewToken{Audience: c.Audience, Scopes: c.Scope, ExpiresInSeconds: int64(c.Expires)})
	if err != nil {
		return err
	}
	return out.secret(token, token.Token, "This token lasts until "+moment(token.ExpiresAt)+".")
}
