// Command card is the Lambda function that serves the agents' signed cards.
package main

import (
	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/cardfn"
)

func main() { cardfn.Main(agent.Project()) }
