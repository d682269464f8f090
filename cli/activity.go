package cli

import (
	"context"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

type activityCommand struct {
	Limit uint16 `help:"The most to list, the latest first." default:"50"`
	remoteFlags
}

func (c *activityCommand) Run(ctx context.Context, out *output) error {
	api, err := c.connect(ctx)
	if err != nil {
		return err
	}
	var all []iamapi.Activity
	for after := ""; ; {
		page, err := api.Activity(ctx, after)
		if err != nil {
			return err
		}
		if all, after = append(all, page.Items...), page.Next; after == "" || len(all) >= int(c.Limit) {
			break
		}
	}
	return showAll(out, all[:min(len(all), int(c.Limit))], func(a iamapi.Activity) []field {
		return []field{
			{"time", moment(a.Time)}, {"by", words(a.Chain)}, {"agent", a.Agent}, {"method", a.Method},
			{"skill", a.Skill}, {"verdict", a.Verdict}, {"reason", a.Reason}, {"task", a.Task},
		}
	})
}
