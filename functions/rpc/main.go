// Command rpc is the Lambda function that serves the agents' A2A endpoints.
package main

import (
	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/rpcfn"
)

func main() { rpcfn.Main(agent.Project()) }
