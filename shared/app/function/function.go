// Package function is what the Lambda functions have in common: their environment.
//
// Under `sam local invoke` a function is wholly local: it keeps its data in the
// temporary folder, reaches no AWS service, and trusts the issuer that signed the
// committed events. Deployed, it never trusts that issuer.
package function

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/platform/lambdahttp"
)

// samLocalURL is where `sam local start-api` listens.
const samLocalURL = "http://127.0.0.1:3000"

// An Env is a function's environment.
type Env struct {
	// Platform has no stores and no signer until they are added.
	Platform app.Platform
	// LocalDir holds the data in local mode, and is empty when deployed.
	LocalDir string
	// AWS is set when deployed.
	AWS aws.Config
	// Log takes audit lines and metrics.
	Log *audit.Log
}

// Run starts a function. If start fails, the function stops with its error.
func Run(start func(*Env) error) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	// The collector would let the heap double, past a small function's memory.
	if megabytes, err := strconv.ParseInt(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 32); err == nil && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(megabytes*3/4-40, megabytes/4) << 20)
	}
	env, err := load()
	if err == nil {
		err = start(env)
	}
	if err != nil {
		slog.Error("the function cannot start", "error", err)
		os.Exit(1)
	}
}

func load() (_ *Env, err error) {
	env := new(Env)
	seconds, _ := strconv.Atoi(os.Getenv("LEASE_SECONDS"))
	env.Platform = app.Platform{BaseURL: strings.TrimRight(os.Getenv("PUBLIC_URL"), "/"), Getenv: os.LookupEnv, Now: time.Now, Lease: time.Duration(seconds) * time.Second}
	env.Log = audit.NewLog(os.Stdout, os.Getenv("STACK_NAME"))
	env.Platform.Audit = func(ctx context.Context, record audit.Record) {
		if invocation, ok := lambdacontext.FromContext(ctx); ok && record.Source == audit.Worker {
			record.RequestID = invocation.AwsRequestID
		}
		env.Log.Write(ctx, record)
	}
	if os.Getenv("AWS_SAM_LOCAL") == "true" {
		env.LocalDir, env.Platform.Local = filepath.Join(os.TempDir(), "a2agate"), localissuer.Public()
		env.Platform.BaseURL = samLocalURL
		return env, os.MkdirAll(env.LocalDir, 0o700)
	}
	if env.Platform.BaseURL == "" {
		return nil, errors.New("PUBLIC_URL is not set; it is the base of every card and token")
	}
	if issuer := os.Getenv("COGNITO_ISSUER"); issuer != "" {
		people := os.Getenv("COGNITO_PERSON_CLIENT")
		env.Platform.Pool = &config.Issuer{
			URL: issuer, Clients: []string{people, os.Getenv("COGNITO_MACHINE_CLIENT")}, PersonClients: []string{people},
			PersonClaim: "username", ScopePrefix: os.Getenv("COGNITO_SCOPE_PREFIX"),
		}
	}
	// The SDK would wait for ever, and a task's lease would run out meanwhile.
	client := awshttp.NewBuildableClient().WithTimeout(8 * time.Second)
	env.AWS, err = awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithHTTPClient(client))
	return env, err
}

// Serve answers API Gateway's events, and never returns. Stream must be what the
// template says of the function's routes; `sam local` cannot read a stream.
func (e *Env) Serve(handler http.Handler, stream bool) {
	// lambdahttp sets this header to API Gateway's id, whatever the caller sent.
	identified := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(audit.WithRequestID(r.Context(), r.Header.Get("X-Request-Id"))))
	})
	lambdahttp.Start(identified, stream && e.LocalDir == "")
}
