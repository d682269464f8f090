// Command a2agate is the local server and the command line, with the sample agent built in.
package main

import (
	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/cli"
)

func main() { cli.Main(agent.Project()) }
