// Command iam is the Lambda function that manages agents, keys, delegations and confirmations.
package main

import (
	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/iamfn"
)

func main() { iamfn.Main(agent.Project()) }
