package cli

import (
	"context"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

type peopleCommand struct {
	stackFlags
	Get     peopleGet     `cmd:"" help:"Show what the stack knows of a person."`
	Disable peopleDisable `cmd:"" help:"Stop a person, their delegations and the agents that they sponsor."`
	Enable  peopleEnable  `cmd:"" help:"Undo disable."`
}

func (*peopleCommand) Help() string {
	return `People come from the issuer, so there is no list of them here.

    a2agate people disable bob`
}

func personFields(p iamapi.Person) []field {
	return []field{{"id", p.ID}, {"disabled", yesNo(p.Disabled)}, {"groups", words(p.Groups)}, {"groups as of", moment(p.GroupsAsOf)}}
}

type personArg struct {
	Person string `arg:"" help:"The person, as policies name them."`
}

type (
	peopleGet     struct{ personArg }
	peopleDisable struct{ personArg }
	peopleEnable  struct{ personArg }
)

func (c *peopleGet) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, personFields)(api.Person(ctx, c.Person))
}

func (c *peopleDisable) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, personFields)(api.DisablePerson(ctx, c.Person))
}

func (c *peopleEnable) Run(ctx context.Context, api *iamapi.Client, out *output) error {
	return showResult(out, personFields)(api.EnablePerson(ctx, c.Person))
}
