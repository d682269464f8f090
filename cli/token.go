package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
)

const tokenLife = 24 * time.Hour

type tokenCommand struct {
	Name   string   `arg:"" optional:"" help:"A person of the local server, or the subject of a client's token."`
	Group  []string `help:"A group that the person is in." placeholder:"G"`
	Client string   `help:"Make it the local token of this OAuth client." placeholder:"ID"`
	Scope  []string `help:"A scope that the client has." placeholder:"S"`
	URL    string   `help:"With no name: the stack whose sign-in to print." env:"A2AGATE_URL" placeholder:"URL"`
	dataFlag
}

func (*tokenCommand) Help() string {
	return `With a name or --client, the token is for the local server. With neither, it is that of your sign-in, refreshed if need be.

    a2agate token alice --group support
    a2agate token --client ci --scope triage
    a2agate token`
}

func (c *tokenCommand) Run(ctx context.Context, out *output) error {
	token, err := c.token(ctx)
	if err != nil {
		return err
	} else if out.json {
		return out.value(map[string]string{"token": token})
	}
	out.line("%s", token)
	return nil
}

func (c *tokenCommand) token(ctx context.Context) (string, error) {
	if c.Client == "" && len(c.Scope) > 0 || len(c.Group) > 0 && (c.Client != "" || c.Name == "") {
		return "", exitf(exitUsage, "a person has a name and --group, and an OAuth client has --client and --scope")
	}
	if cmp.Or(c.Name, c.Client) != "" {
		return c.mint(&identity.Caller{Subject: c.Name, Groups: c.Group, ClientID: c.Client, Scopes: c.Scope})
	}
	saved, err := findLogin(c.URL)
	if err != nil {
		return "", err
	} else if saved == nil {
		return "", exitf(exitSignIn, "you are not signed in; run `a2agate login URL`, or for the local server give a name, such as alice")
	}
	return saved.accessToken(ctx)
}

// mint returns a token that the local server on this data folder accepts.
func (d dataFlag) mint(caller *identity.Caller) (string, error) {
	issuer, err := localissuer.Open(d.Data)
	if err != nil {
		return "", err
	}
	return localToken(issuer, caller)
}

func localToken(issuer *localissuer.Issuer, caller *identity.Caller) (string, error) {
	if caller.ClientID != "" {
		return issuer.Client(caller.ClientID, caller.Subject, caller.Scopes, tokenLife)
	}
	return issuer.Person(caller.Subject, caller.Groups, tokenLife)
}
