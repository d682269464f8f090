// Command worker is the Lambda function that runs queued tasks and delivers push notifications.
package main

import (
	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/workerfn"
)

func main() { workerfn.Main(agent.Project()) }
