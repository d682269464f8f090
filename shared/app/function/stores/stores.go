// Package stores runs agents on the table, the bucket and the queue.
package stores

import (
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/function/notices"
	"github.com/a2agate/a2agate/shared/app/function/outside"
	"github.com/a2agate/a2agate/shared/app/function/tables"
	"github.com/a2agate/a2agate/shared/platform/blob/dirblob"
	"github.com/a2agate/a2agate/shared/platform/blob/s3blob"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/queue/localqueue"
	"github.com/a2agate/a2agate/shared/platform/queue/sqsqueue"
)

// Agents returns a project's A2A endpoints and its worker, on env's stores.
func Agents(env *function.Env, project app.Project) (*app.Routes, queue.Handler, error) {
	if err := add(env); err != nil {
		return nil, nil, err
	}
	stack, err := app.Load(project, env.Platform)
	if err != nil {
		return nil, nil, err
	}
	routes := app.NewRoutes()
	worker, err := stack.MountAgents(routes)
	return routes, worker, err
}

func add(env *function.Env) (err error) {
	if err := tables.Add(env); err != nil {
		return err
	}
	outside.Add(env)
	notices.Add(env)
	p := &env.Platform
	if env.LocalDir != "" {
		p.Queue = localqueue.New(p.Table, p.Now)
		p.Blobs, err = dirblob.Open(filepath.Join(env.LocalDir, "blobs"), p.Now)
		return err
	}
	p.Blobs = s3blob.New(s3.NewFromConfig(env.AWS), os.Getenv("BUCKET_NAME"), p.Now)
	p.Queue = sqsqueue.New(sqs.NewFromConfig(env.AWS), os.Getenv("QUEUE_URL"))
	return nil
}
