// Middleware runs an a2a-go server behind the gate, in one process:
//
//	go run ./examples/middleware
//
// It prints a request to try. Its tokens come from a throw-away local issuer; a
// real server lists its own OIDC provider.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/a2agate/a2agate/shared/app/middleware"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/policy"
)

const rules = `permit (principal in Group::"support", action == Action::"greeter:use", resource);`

// greet is the agent. It runs only for a caller who may use the skill.
func greet(ctx context.Context, task *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	text := fmt.Sprintf("Hello %s, from the skill %s", middleware.Caller(ctx).Subject, middleware.Skill(ctx))
	return func(yield func(a2a.Event, error) bool) {
		_ = yield(a2a.NewSubmittedTask(task, task.Message), nil) &&
			yield(a2a.NewArtifactEvent(task, a2a.NewTextPart(text)), nil) &&
			yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateCompleted, nil), nil)
	}
}

func newHandler(base string, issuer *localissuer.Issuer) (http.Handler, error) {
	policies, err := policy.Parse("rules", []byte(rules))
	if err != nil {
		return nil, err
	}
	card, err := json.Marshal(a2a.AgentCard{
		Name: "Greeter", Description: "Greets whoever may ask", Version: "1.0.0",
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(base+"/a2a", a2a.TransportProtocolJSONRPC)},
		Capabilities:        a2a.AgentCapabilities{Streaming: true, ExtendedAgentCard: true},
		DefaultInputModes:   []string{"text/plain"}, DefaultOutputModes: []string{"text/plain"},
		Skills: []a2a.AgentSkill{{ID: "greet", Name: "Greet", Description: "Says hello", Tags: []string{"demo"}}},
	})
	if err != nil {
		return nil, err
	}
	tokens := identity.NewOIDC([]config.Issuer{issuer.Config()}, identity.OIDCOptions{
		Keys: map[string]keys.Set{issuer.Config().URL: issuer.Keys()},
	})

	server := a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(a2asrv.AgentExecutorFunc(greet)))
	return middleware.Wrap(server, middleware.Options{
		Agent: config.Agent{ID: "greeter", Skills: []config.Skill{
			{ID: "greet", Action: "greeter:use", Scopes: []string{"greet"}},
		}},
		Resolver: tokens.Resolve, Policies: policies, Card: card,
	})
}

func run(address string) error {
	dir, err := os.MkdirTemp("", "a2agate-example")
	if err != nil {
		return err
	}
	issuer, err := localissuer.Open(dir)
	_ = os.RemoveAll(dir) // the key is in memory now
	if err != nil {
		return err
	}
	token, err := issuer.Person("alice", []string{"support"}, time.Hour)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	base := "http://" + listener.Addr().String()
	handler, err := newHandler(base, issuer)
	if err != nil {
		return err
	}
	fmt.Printf(`curl %s/rest/message:send -H 'Authorization: Bearer %s' -H 'Content-Type: application/json' `+
		`-d '{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"greet"}]}}'`+"\n", base, token)
	return (&http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()
	log.Fatal(run(*address))
}
