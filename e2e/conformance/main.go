// Command conformance serves, on loopback, the scripted agent that the A2A test
// kit expects. docs/conformance.md says how to run the kit against it.
//
//	/agents/hosted     the script as a hosted skill
//	/agents/upstream   a gate in front of that one
//	/agents/sdk        a gate in front of the script on the official Go SDK
//	/agents/plain      a gate with neither streaming, push nor A2A 0.3
//	/agents/demanding  the hosted skill, with a required extension
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/identity"
)

//go:embed gate.yaml
var files embed.FS

func main() {
	port := flag.Int("port", 9999, "the loopback port to listen on")
	anonymous := flag.Bool("anonymous", false, "leave callers anonymous, instead of taking all of them for one OAuth client")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(*port))
	if err == nil {
		fmt.Printf("Serving http://%s/agents/{hosted,upstream,sdk,plain,demanding}\n", listener.Addr())
		err = serve(ctx, listener, *anonymous)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// serve runs the agents, from a temporary folder, until ctx ends.
func serve(ctx context.Context, listener net.Listener, anonymous bool) error {
	dir, err := os.MkdirTemp("", "a2agate-conformance")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	data, err := local.Open(dir, time.Now)
	if err != nil {
		return err
	}
	defer data.Close()

	base := "http://" + listener.Addr().String()
	data.Platform.BaseURL = base
	data.Platform.Getenv = func(name string) (string, bool) { return base, name == "BASE_URL" }
	project := app.Project{Files: files, Skills: hosted.Skills{"script": hosted.Func(act)}}
	if !anonymous {
		// The kit sends no credential, and only a known caller has a list of tasks,
		// conversations of its own naming and the extended card.
		project.Resolver = func(identity.Resolver) identity.Resolver {
			return func(*http.Request) (*identity.Caller, error) {
				return &identity.Caller{Kind: identity.Client, Subject: "kit", ClientID: "kit"}, nil
			}
		}
	}
	stack, err := local.NewServer(project, data.Platform)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", stack)
	mountSDK(mux, base)
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer web.Close()
	go web.Serve(listener) //nolint:errcheck // It ends when it is closed.
	return data.Work(ctx, stack.Worker)
}
