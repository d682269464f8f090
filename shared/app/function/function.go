// Package function is what the Lambda functions have in common: their environment.
// Each package below it adds one group of AWS services, so that a function links
// only the clients that it calls.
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

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/platform/lambdahttp"
)

// samLocalURL is where `sam local start-api` listens.
const samLocalURL = "http://127.0.0.1:3000"

// An Env is a function's environment.
type Env struct {
	// BaseURL is the deployment's URL, with no slash at its end.
	BaseURL string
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
	// A function's memory is paid for whether it is used or not, so garbage is collected
	// seldom, until the heap nears what there is.
	if megabytes, err := strconv.ParseInt(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 32); err == nil && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(megabytes*3/4-40, megabytes/4) << 20)
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(400)
		}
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
	env := &Env{BaseURL: strings.TrimRight(os.Getenv("PUBLIC_URL"), "/"), Log: audit.NewLog(os.Stdout, os.Getenv("STACK_NAME"))}
	if os.Getenv("AWS_SAM_LOCAL") == "true" {
		env.BaseURL, env.LocalDir = samLocalURL, filepath.Join(os.TempDir(), "a2agate")
		return env, os.MkdirAll(env.LocalDir, 0o700)
	}
	if env.BaseURL == "" {
		return nil, errors.New("PUBLIC_URL is not set; it is the base of every card and token")
	}
	// The SDK would wait for ever, and a task's lease would run out meanwhile.
	client := awshttp.NewBuildableClient().WithTimeout(8 * time.Second).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = 32 // A list reads 25 tasks at once, and each new connection costs a TLS handshake.
	})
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
