// Package jwksfn is the function that publishes the stack's public keys.
package jwksfn

import (
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/function/signing"
	"github.com/a2agate/a2agate/shared/keys"
)

// Main runs the function, and never returns.
func Main() {
	function.Run(func(env *function.Env) error {
		current, others, err := signing.Open(env)
		if err == nil {
			env.Serve(keys.Handler(current, others...), false)
		}
		return err
	})
}
