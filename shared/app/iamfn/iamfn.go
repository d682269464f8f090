// Package iamfn is the function that manages agents, keys, delegations and confirmations.
package iamfn

import (
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/function/base"
	"github.com/a2agate/a2agate/shared/app/function/notices"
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
		notices.Add(env, &platform)
		stack, err := app.Load(project, platform)
		if err != nil {
			return err
		}
		routes := app.NewRoutes()
		if err := stack.MountIAM(routes, nil); err != nil {
			return err
		}
		env.Serve(routes, false)
		return nil
	})
}
