// Package cardfn is the function that serves every agent's signed card.
package cardfn

import (
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/function/base"
	"github.com/a2agate/a2agate/shared/app/function/outside"
	"github.com/a2agate/a2agate/shared/app/function/signing"
)

// Main runs the function, and never returns.
func Main(project app.Project) {
	function.Run(func(env *function.Env) error {
		platform, err := base.Platform(env)
		if err != nil {
			return err
		}
		if platform.Signer, _, err = signing.Open(env); err != nil {
			return err
		}
		outside.Add(env, &platform)
		stack, err := app.Load(project, platform)
		if err != nil {
			return err
		}
		routes := app.NewRoutes()
		if err := stack.MountCards(routes); err != nil {
			return err
		}
		env.Serve(routes, false)
		return nil
	})
}
