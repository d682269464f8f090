package cli

import (
	"context"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

type keysCommand struct {
	stackFlags
	List   keysList   `cmd:"" help:"List an agent's keys."`
	Create keysCreate `cmd:"" help:"Make a key and print it, this once."`
	Revoke keysRevoke `cmd:"" help:"End a key, and the sessions made with it."`
}

func (*keysCommand) Help() string {
	return `Examples:

    KEY=$(a2agate keys create assistant --scope 'tickets:*' --expires 30d)
    a2agate keys list assistant`
}

type (
	keysList   struct{ agentArg }
	keysCreate struct {
		agentArg
		Name    string   `help:"What it is for." placeholder:"TEXT"`
		Scope   []string `help:"Cap it to these actions." placeholder:"PATTERN"`
		Expires lifetime `help:"How long it lasts; 90d by default." placeholder:"DURATION"`
	}
	keysRevoke struct {
		agentArg
		Key string `arg:"" help:"The key's id."`
	}
)

func (c *keysList) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResults(out, func(k iamapi.Key) []field {
		return []field{{"id", k.ID}, {"name", k.Name}, {"scopes", words(k.Scopes)}, {"made by", k.CreatedBy}, {"expires", moment(k.ExpiresAt)}}
	})(api.Keys(ctx, c.Agent))
}

func (c *keysCreate) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	key, err := api.CreateKey(ctx, c.Agent, iamapi.NewKey{Name: c.Name, Scopes: c.Scope, ExpiresInSeconds: int64(c.Expires)})
	if err != nil {
		return err
	}
	return out.secret(key, key.Secret, "The key "+key.ID+" lasts until "+moment(key.ExpiresAt)+". It is shown this once.")
}

func (c *keysRevoke) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return out.done(api.RevokeKey(ctx, c.Agent, c.Key), "Revoked the key.")
}

// secret puts a new credential alone on standard output, for $(...).
func (o *output) secret(whole any, credential, remark string) error {
	if o.json {
		return o.value(whole)
	}
	o.note("%s", remark)
	o.line("%s", credential)
	return nil
}
