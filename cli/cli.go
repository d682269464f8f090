// Package cli is the a2agate command. A module with skills of its own gets the
// same command, serving those skills, by calling [Main] with its project.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/a2agate/a2agate/shared/app"
)

type commands struct {
	JSON    bool             `help:"Print results and errors as JSON, one value a line." name:"json"`
	Version kong.VersionFlag `help:"Print the version."`

	Init    initCommand    `cmd:"" group:"Build" help:"Start a deployable project."`
	Dev     devCommand     `cmd:"" group:"Build" help:"Serve the agents on this machine, with no AWS account."`
	Check   checkCommand   `cmd:"" group:"Build" help:"Validate gate.yaml and its policy, without the network."`
	Explain explainCommand `cmd:"" group:"Build" help:"Say why a caller may or may not use a skill."`
	Schema  schemaCommand  `cmd:"" group:"Build" help:"Print the JSON Schema of gate.yaml."`

	Login  loginCommand  `cmd:"" group:"Call" help:"Sign in to a stack, in the browser."`
	Logout logoutCommand `cmd:"" group:"Call" help:"Forget a sign-in."`
	Whoami whoamiCommand `cmd:"" group:"Call" help:"Say which stack is called, and as whom."`
	Token  tokenCommand  `cmd:"" group:"Call" help:"Print an access token."`
	Send   sendCommand   `cmd:"" group:"Call" help:"Send a message, and print the answer as it arrives."`
	Tasks  tasksCommand  `cmd:"" group:"Call" help:"List, show, watch and cancel your tasks."`
	Card   cardCommand   `cmd:"" group:"Call" help:"Verify an agent's signed card."`
	Smoke  smokeCommand  `cmd:"" group:"Call" help:"Check a running stack from outside."`

	Agents        agentsCommand        `cmd:"" group:"Manage" help:"Register, change and suspend agents."`
	Keys          keysCommand          `cmd:"" group:"Manage" help:"Make and revoke agents' keys."`
	Delegations   delegationsCommand   `cmd:"" group:"Manage" help:"Let agents act for you, and stop them."`
	Confirmations confirmationsCommand `cmd:"" group:"Manage" help:"Approve or deny what waits for you."`
	People        peopleCommand        `cmd:"" group:"Manage" help:"Show, disable and enable people."`
	Activity      activityCommand      `cmd:"" group:"Manage" help:"List what was done under your delegations."`

	Completion completionCommand `cmd:"" help:"Print a completion script for bash, zsh or fish."`
}

const description = `Puts Agent2Agent (A2A) agents into production.

    a2agate init gate --upstream http://localhost:9000   # protect an agent that you have
    a2agate dev                                          # serve on this machine
    a2agate send --as alice --group support Hello

Exit codes: 0 done, 1 error or failed check, 2 usage, 3 not signed in, 4 refused, 5 not found, 6 task failed, 7 waiting for input or confirmation, 8 unreachable or busy.`

// Main runs the command line, and exits if it fails.
func Main(project app.Project) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	out := &output{stdout: os.Stdout, stderr: os.Stderr}
	if err := run(ctx, project, out, os.Args[1:]); err != nil {
		os.Exit(out.fail(err))
	}
}

func run(ctx context.Context, project app.Project, out *output, args []string) error {
	var all commands
	parser := kong.Must(&all, kong.Name("a2agate"), kong.Description(description), kong.Vars{"version": version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(project, out))
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == completeWord {
		complete(out, parser.Model.Node, args[1:])
		return nil
	}
	parsed, err := parser.Parse(args)
	if err == nil {
		err = refuseEmpty(args)
	}
	out.json = all.JSON || err != nil && slices.Contains(args, "--json")
	if err != nil {
		return exitf(exitUsage, "%w\nAdd --help to see the arguments and examples.", err)
	}
	return parsed.Run()
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		return fmt.Sprintf("%s %s, %s", build.Main.Path, build.Main.Version, build.GoVersion)
	}
	return "unknown"
}

// refuseEmpty stops an unset shell variable from passing for a flag that was left
// out: --scope "$S" would make an unscoped key, and --token "$T" use the sign-in.
func refuseEmpty(args []string) error {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return nil
		case !strings.HasPrefix(flag, "--"), flag == "--model", flag == "--served-at": // these can be cleared
		case joined && value == "", !joined && i+1 < len(args) && args[i+1] == "":
			return fmt.Errorf("%s has an empty value", flag)
		}
	}
	return nil
}
