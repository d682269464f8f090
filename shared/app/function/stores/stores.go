// Package stores runs agents on the table, the bucket and the queue.
package stores

import (
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/platform/blob/s3blob"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/queue/sqsqueue"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotable"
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

func add(env *function.Env) error {
	p := &env.Platform
	if env.LocalDir != "" {
		data, err := local.Open(env.LocalDir, time.Now)
		if err == nil {
			p.Table, p.Blobs, p.Queue = data.Platform.Table, data.Platform.Blobs, data.Platform.Queue
		}
		return err
	}
	p.Table = dynamotable.New(dynamodb.NewFromConfig(env.AWS), os.Getenv("TABLE_NAME"), time.Now)
	p.Blobs = s3blob.New(s3.NewFromConfig(env.AWS), os.Getenv("BUCKET_NAME"), time.Now)
	p.Queue = sqsqueue.New(sqs.NewFromConfig(env.AWS), os.Getenv("QUEUE_URL"))
	return nil
}
