// Package local runs a whole stack in one process, on a folder: the same handlers
// as the functions, with bbolt, files, an in-process queue, a local signing key
// and a local issuer.
package local

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/blob/dirblob"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/queue/localqueue"
	"github.com/a2agate/a2agate/shared/platform/table/bolttable"
)

// A Data is an open data folder.
type Data struct {
	// Platform lacks only its BaseURL.
	Platform app.Platform
	Issuer   *localissuer.Issuer
	table    *bolttable.Table
	blobs    *dirblob.Store
	queue    *localqueue.Queue
}

// Open opens a data folder, and makes it if need be. One process may have it open.
func Open(dir string, now func() time.Time) (*Data, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	issuer, err := localissuer.Open(dir)
	if err != nil {
		return nil, err
	}
	signer, err := keys.OpenLocal(filepath.Join(dir, "signing.pem"))
	if err != nil {
		return nil, err
	}
	blobs, err := dirblob.Open(filepath.Join(dir, "blobs"), now)
	if err != nil {
		return nil, err
	}
	table, err := bolttable.Open(filepath.Join(dir, "table.db"), now)
	if err != nil {
		return nil, err
	}
	work := localqueue.New(table, now)
	return &Data{Issuer: issuer, table: table, blobs: blobs, queue: work, Platform: app.Platform{
		Getenv: os.LookupEnv, Now: now, Local: issuer, Table: table, Blobs: blobs, Queue: work, Signer: signer,
		MaxInline: 32 << 10, // From there on a file costs less than compressing into the table.
	}}, nil
}

// Close releases the folder.
func (d *Data) Close() error { return errors.Join(d.blobs.Close(), d.table.Close()) }

// Work does the queued work until ctx ends.
func (d *Data) Work(ctx context.Context, worker queue.Handler) error { return d.queue.Run(ctx, worker) }

// A Server is every function of a stack behind one handler.
type Server struct {
	http.Handler
	Stack  *app.Stack
	Worker queue.Handler
}

// NewServer wires a project to a platform.
func NewServer(project app.Project, platform app.Platform) (*Server, error) {
	stack, err := app.Load(project, platform)
	if err != nil {
		return nil, err
	}
	routes := app.NewRoutes()
	routes.Handle(app.JWKSPath, keys.Handler(platform.Signer))
	if err := stack.MountCards(routes); err != nil {
		return nil, err
	}
	var login iam.LoginSource
	if issuer, ok := platform.Local.(*localissuer.Issuer); ok {
		login = mountSignIn(routes, issuer, stack.Platform).login
	}
	if err := stack.MountIAM(routes, login); err != nil {
		return nil, err
	}
	worker, err := stack.MountAgents(routes)
	if err != nil {
		return nil, err
	}
	return &Server{Handler: routes, Stack: stack, Worker: worker}, nil
}
