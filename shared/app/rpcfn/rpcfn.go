// Package rpcfn is the function that serves every agent's A2A endpoints.
package rpcfn

import (
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/function/stores"
)

// Main runs the function, and never returns.
func Main(project app.Project) {
	function.Run(func(env *function.Env) error {
		stack, err := stores.Load(env, project)
		if err != nil {
			return err
		}
		routes := app.NewRoutes()
		if _, err := stack.MountAgents(routes); err != nil {
			return err
		}
		env.Serve(routes, true)
		return nil
	})
}
