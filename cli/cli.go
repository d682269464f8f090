// Package cli is the a2agate command. A module with skills of its own gets its own
// local server by calling [Main] with its project.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/a2agate/a2agate/shared/app"
)

type commands struct {
	Dev   devCommand   `cmd:"" help:"Serve the agents on this machine, with no AWS account."`
	Token tokenCommand `cmd:"" help:"Print a token that the local server accepts."`
}

// Main runs the command line, and exits if it fails.
func Main(project app.Project) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parsed := kong.Parse(new(commands), kong.Name("a2agate"), kong.UsageOnError(),
		kong.Description("Puts Agent2Agent (A2A) agents into production."),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(project))
	parsed.FatalIfErrorf(parsed.Run())
}
