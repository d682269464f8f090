// Package base is the platform that every function but jwks starts from: the
// table, the audit log, and the stack's own issuer.
package base

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/platform/table/bolttable"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotable"
)

// Platform returns env's platform, with no signer and no store but the table.
func Platform(env *function.Env) (p app.Platform, err error) {
	seconds, _ := strconv.Atoi(os.Getenv("LEASE_SECONDS"))
	p = app.Platform{BaseURL: env.BaseURL, Getenv: os.LookupEnv, Now: time.Now, Lease: time.Duration(seconds) * time.Second}
	p.Audit = func(ctx context.Context, record audit.Record) {
		if invocation, ok := lambdacontext.FromContext(ctx); ok && record.Source == audit.Worker {
			record.RequestID = invocation.AwsRequestID
		}
		env.Log.Write(ctx, record)
	}
	if env.LocalDir != "" {
		p.Local = localissuer.Public()
		p.Table, err = bolttable.Open(filepath.Join(env.LocalDir, "table.db"), p.Now)
		return p, err
	}
	if issuer := os.Getenv("COGNITO_ISSUER"); issuer != "" {
		people := os.Getenv("COGNITO_PERSON_CLIENT")
		p.Pool = &config.Issuer{
			URL: issuer, Clients: []string{people, os.Getenv("COGNITO_MACHINE_CLIENT")}, PersonClients: []string{people},
			PersonClaim: "username", ScopePrefix: os.Getenv("COGNITO_SCOPE_PREFIX"),
		}
	}
	p.Table = dynamotable.New(dynamodb.NewFromConfig(env.AWS), os.Getenv("TABLE_NAME"), p.Now)
	return p, nil
}
