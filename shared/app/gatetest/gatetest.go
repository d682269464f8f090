// Package gatetest starts a real local gate for a test, and calls it over HTTP.
//
//	server := gatetest.Start(t, agent.Project())
//	answer := server.Person("alice", "support").Send("tickets/escalate", `{"priority": "high"}`)
//	if state := answer.Get("result.task.status.state"); state != "TASK_STATE_COMPLETED" { ... }
//
// If the folder ../shared/data, from the root of the module under test, holds the
// A2A project's a2a-1.0.0.schema.json and a2a-0.3.0.schema.json, a [Client] also
// fails its test for any answer or card that does not fit them.
package gatetest

import (
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
)

// Files returns a project's files, given the text of gate.yaml and of policy.cedar.
func Files(config, policy string) fs.FS {
	return fstest.MapFS{"gate.yaml": {Data: []byte(config)}, "policy.cedar": {Data: []byte(policy)}}
}

// A Server is one instance of a stack. It stops when its test ends.
type Server struct {
	// URL is where this instance listens. The stack's base URL is its first instance's.
	URL    string
	Issuer *localissuer.Issuer
	Stack  *app.Stack

	t        testing.TB
	project  app.Project
	platform app.Platform
}

// Start serves a project from an empty data folder, and runs its worker. Each
// of adjust may change the platform first, to swap a store or the clock.
func Start(t testing.TB, project app.Project, adjust ...func(*app.Platform)) *Server {
	t.Helper()
	s := &Server{t: t, project: project}
	data, err := local.Open(t.TempDir(), func() time.Time {
		if s.platform.Now == nil {
			return time.Now()
		}
		return s.platform.Now()
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = data.Close() })
	s.Issuer, s.platform = data.Issuer, data.Platform
	s.platform.Now = time.Now
	for _, change := range adjust {
		change(&s.platform)
	}
	server := s.listen()

	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- data.Work(ctx, server.Worker) }()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Errorf("the worker failed: %v", err)
		}
	})
	return s
}

// Instance starts another instance of the stack, which shares only the stores.
func (s *Server) Instance() *Server {
	s.t.Helper()
	other := &Server{t: s.t, Issuer: s.Issuer, project: s.project, platform: s.platform}
	other.listen()
	return other
}

func (s *Server) listen() *local.Server {
	s.t.Helper()
	web := httptest.NewUnstartedServer(nil)
	s.t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	s.URL = "http://" + web.Listener.Addr().String()
	s.platform.BaseURL = cmp.Or(s.platform.BaseURL, s.URL)
	server, err := local.NewServer(s.project, s.platform)
	if err != nil {
		s.t.Fatal(err)
	}
	web.Config.Handler, s.Stack = server, server.Stack
	web.Start()
	return server
}

// Person returns a client that calls as a person.
func (s *Server) Person(name string, groups ...string) *Client {
	s.t.Helper()
	return s.withToken(s.Issuer.Person(name, groups, tokenLife))
}

// OAuth returns a client that calls as an OAuth client, for itself.
func (s *Server) OAuth(id string, scopes ...string) *Client {
	s.t.Helper()
	return s.withToken(s.Issuer.Client(id, "", scopes, tokenLife))
}

// tokenLife is long, so that a test may move its clock.
const tokenLife = 1000 * 24 * time.Hour

func (s *Server) withToken(token string, err error) *Client {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	return s.Bearer(token)
}

// Bearer returns a client that calls with a credential, or anonymously if it is empty.
func (s *Server) Bearer(token string) *Client {
	return &Client{URL: s.URL, Token: token, Header: http.Header{}, t: s.t}
}
