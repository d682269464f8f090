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
		_, worker, err := stores.Agents(env, project)
		if err == nil {
			source, _ := env.Platform.Queue.(*sqsqueue.Queue) // Local mode has none.
			lambda.Start(sqsqueue.Consume(source, worker))
		}
		return err
	})
}
