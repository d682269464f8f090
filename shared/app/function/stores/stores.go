// Package stores gives the functions that run agents the table, the bucket and the queue.
package stores

import (
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/function/base"
	"github.com/a2agate/a2agate/shared/app/function/notices"
	"github.com/a2agate/a2agate/shared/app/function/outside"
	"github.com/a2agate/a2agate/shared/platform/blob/dirblob"
	"github.com/a2agate/a2agate/shared/platform/blob/s3blob"
	"github.com/a2agate/a2agate/shared/platform/queue/localqueue"
	"github.com/a2agate/a2agate/shared/platform/queue/sqsqueue"
)

// Load returns a project on all of env's stores, with no signer.
func Load(env *function.Env, project app.Project) (*app.Stack, error) {
	p, err := base.Platform(env)
	if err != nil {
		return nil, err
	}
	outside.Add(env, &p)
	notices.Add(env, &p)
	if env.LocalDir == "" {
		p.Blobs = s3blob.New(s3.NewFromConfig(env.AWS), os.Getenv("BUCKET_NAME"), p.Now)
		p.Queue = sqsqueue.New(sqs.NewFromConfig(env.AWS), os.Getenv("QUEUE_URL"))
		return app.Load(project, p)
	}
	p.Queue = localqueue.New(p.Table, p.Now)
	if p.Blobs, err = dirblob.Open(filepath.Join(env.LocalDir, "blobs"), p.Now); err != nil {
		return nil, err
	}
	return app.Load(project, p)
}
