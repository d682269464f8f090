package cli

import (
	"context"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

type confirmationsCommand struct {
	stackFlags
	List    confirmationsList    `cmd:"" default:"1" help:"List the requests that wait for you."`
	Get     confirmationsGet     `cmd:"" help:"Show all that an approval would admit."`
	Approve confirmationsApprove `cmd:"" help:"Admit a request, once."`
	Deny    confirmationsDeny    `cmd:"" help:"Refuse a request."`
}

func (*confirmationsCommand) Help() string {
	return `Examples:

    a2agate confirmations get ID
    a2agate confirmations approve ID`
}

func confirmationFields(c iamapi.Confirmation) []field {
	return []field{
		{"id", c.ID}, {"status", c.Status}, {"asked by", words(c.Chain)}, {"agent", c.Agent}, {"skill", c.Skill},
		{"expires", moment(c.ExpiresAt)}, {"params", string(c.Params)},
	}
}

func confirmationDetails(c iamapi.Confirmation) []field {
	return append(confirmationFields(c), field{"action", c.Action}, field{"request", string(c.Request)})
}

type confirmationArg struct {
	ID string `arg:"" help:"The confirmation."`
}

type (
	confirmationsList    struct{}
	confirmationsGet     struct{ confirmationArg }
	confirmationsApprove struct{ confirmationArg }
	confirmationsDeny    struct{ confirmationArg }
)

func (*confirmationsList) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResults(out, confirmationFields)(api.Confirmations(ctx))
}

func (c *confirmationsGet) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, confirmationDetails)(api.Confirmation(ctx, c.ID))
}

func (c *confirmationsApprove) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, confirmationDetails)(api.ApproveConfirmation(ctx, c.ID))
}

func (c *confirmationsDeny) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, confirmationDetails)(api.DenyConfirmation(ctx, c.ID))
}
