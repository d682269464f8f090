package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/a2agate/a2agate/shared/identity/localissuer"
)

const tokenLife = 24 * time.Hour

type tokenCommand struct {
	Name   string   `arg:"" help:"The person, or the subject of a client's token."`
	Group  []string `help:"A group that the person is in." placeholder:"G"`
	Client string   `help:"Make it the token of this OAuth client." placeholder:"ID"`
	Scope  []string `help:"A scope that the client has." placeholder:"S"`
	Data   string   `help:"The local server's data folder." default:".a2agate" type:"path"`
}

func (c *tokenCommand) Run() error {
	if c.Client == "" && len(c.Scope) > 0 || c.Client != "" && len(c.Group) > 0 {
		return errors.New("a person has --group, and an OAuth client has --client and --scope")
	}
	issuer, err := localissuer.Open(c.Data)
	if err != nil {
		return err
	}
	token, err := issuer.Person(c.Name, c.Group, tokenLife)
	if c.Client != "" {
		token, err = issuer.Client(c.Client, c.Name, c.Scope, tokenLife)
	}
	if err == nil {
		fmt.Println(token)
	}
	return err
}
