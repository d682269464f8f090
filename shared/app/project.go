// Package app wires a [Project] and a [Platform] into handlers. The packages
// below it supply the platform: one for each Lambda function, and local for a
// single process.
//
// A module of your own needs a Project, and a main for each function:
//
//	func main() { rpcfn.Main(agent.Project()) }
package app

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/config/gateyaml"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/blob"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/policy"
	"github.com/a2agate/a2agate/shared/upstream"
)

// A Project is what a user supplies. Only Files is required.
type Project struct {
	// Files holds the configuration and its policy.
	Files fs.FS
	// Config is the configuration's name in Files; gate.yaml by default.
	Config string
	Skills hosted.Skills

	// Hooks choose the tenant and the resource, and hear of errors.
	policy.Hooks
	// Resolver replaces or wraps the way that credentials become callers.
	Resolver func(standard identity.Resolver) identity.Resolver
	// Table replaces or wraps the store.
	Table func(standard table.Table) table.Table
}

// A Platform is what a project runs on. Each function sets only what it uses.
type Platform struct {
	// BaseURL is the deployment's URL, with no slash at its end.
	BaseURL string
	Getenv  func(name string) (string, bool)
	Now     func() time.Time

	// Pool is the issuer for a configuration that lists none.
	Pool *config.Issuer
	// Local, in local mode only, is trusted besides any other issuer.
	Local LocalIssuer

	Table  table.Table
	Blobs  blob.Store
	Queue  queue.Queue
	Signer keys.Signer

	// Secret, SignV4 and Transport reach upstreams. In local mode, secrets come
	// from the environment unless Secret is set.
	Secret    func(ctx context.Context, reference string) (string, error)
	SignV4    func(r *http.Request, body []byte, service, region string) error
	Transport http.RoundTripper

	// Notify tells a person that something waits for them. The default logs it.
	Notify func(ctx context.Context, notice iam.Notice) error

	// Audit, if set, hears of every decision, before the request that it is about ends.
	Audit func(ctx context.Context, record audit.Record)

	// Lease and Heartbeat replace the defaults of tasks and streams.
	Lease, Heartbeat time.Duration
	// MaxInline lowers the size above which a write goes to Blobs, where those are quick.
	MaxInline int
}

// A LocalIssuer is an issuer whose keys need no fetching.
type LocalIssuer interface {
	Config() config.Issuer
	Keys() keys.Set
}

// A Stack is a project on a platform.
type Stack struct {
	Project  Project
	Platform Platform
	Config   *config.Config

	directory *iam.Journal
	upstreams map[string]*upstream.Server
}

// Load reads the project's configuration.
func Load(project Project, platform Platform) (*Stack, error) {
	cfg, err := gateyaml.Load(project.Files, cmp.Or(project.Config, "gate.yaml"), platform.Getenv)
	if err != nil {
		return nil, err
	}
	if platform.Now == nil {
		platform.Now = time.Now
	}
	if project.Table != nil && platform.Table != nil {
		platform.Table = project.Table(platform.Table)
	}
	if len(cfg.Issuers) == 0 && platform.Pool != nil {
		cfg.Issuers = []config.Issuer{*platform.Pool}
	}
	if project.OnError == nil {
		project.OnError = func(ctx context.Context, err error) { slog.ErrorContext(ctx, "request failed", "error", err) }
	}
	if platform.Notify == nil {
		platform.Notify = logNotice
	}
	if platform.Secret == nil && platform.Local != nil {
		platform.Secret = secretsIn(platform.Getenv)
	}
	directory := iam.NewJournal(iam.NewDirectory(iam.Options{
		Config: cfg, Table: platform.Table, BaseURL: platform.BaseURL, Now: platform.Now, Notify: platform.Notify, OnError: project.OnError,
	}), platform.Audit)
	return &Stack{Project: project, Platform: platform, Config: cfg, directory: directory, upstreams: map[string]*upstream.Server{}}, nil
}

func logNotice(ctx context.Context, notice iam.Notice) error {
	slog.InfoContext(ctx, notice.Text, "person", notice.Person, "url", notice.URL, "id", notice.ID)
	return nil
}

// secretsIn reads the secret triage/api-key from the variable TRIAGE_API_KEY.
func secretsIn(getenv func(string) (string, bool)) func(context.Context, string) (string, error) {
	notInVariable := regexp.MustCompile(`^arn:.*:secret:|[^A-Za-z0-9]`)
	return func(_ context.Context, reference string) (string, error) {
		name := strings.ToUpper(strings.TrimPrefix(notInVariable.ReplaceAllString(reference, "_"), "_"))
		if value, _ := getenv(name); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("in local mode a secret comes from the environment: set %s", name)
	}
}
