// Package outside lets a function read secrets, and sign its requests to upstream servers.
package outside

import (
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/platform/secrets"
	"github.com/a2agate/a2agate/shared/platform/sigv4"
)

// Add puts Secrets Manager and SigV4 on p, when it is deployed.
func Add(env *function.Env, p *app.Platform) {
	if env.LocalDir == "" {
		p.Secret = secrets.Reader(secretsmanager.NewFromConfig(env.AWS))
		p.SignV4 = sigv4.Signer(env.AWS, p.Now)
	}
}
