// Package workerfn is the function that does what outlives a request: it runs
// queued and interrupted tasks, and delivers push notifications.
package workerfn

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/app/function/stores"
	"github.com/a2agate/a2agate/shared/platform/queue/sqsqueue"
)

// Main runs the function, and never returns.
func Main(project app.Project) {
	function.Run(func(env *function.Env) error {
		stack, err := stores.Load(env, project)
		if err != nil {
			return err
		}
		worker, err := stack.MountAgents(app.NewRoutes())
		if err != nil {
			return err
		}
		source, _ := stack.Platform.Queue.(*sqsqueue.Queue) // Local mode has none.
		lambda.Start(sqsqueue.Consume(source, worker))
		return nil
	})
}
