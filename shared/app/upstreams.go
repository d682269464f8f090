package app

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/gate"
	"github.com/a2agate/a2agate/shared/upstream"
)

// upstream returns the agent's server. Cards and calls share it, and so what it
// has read of the server's card.
func (s *Stack) upstream(agent *config.Agent) (*upstream.Server, error) {
	if server := s.upstreams[agent.ID]; server != nil {
		return server, nil
	}
	reach := upstream.Reach{Transport: s.Platform.Transport, Secret: s.Platform.Secret, SignV4: s.Platform.SignV4, Now: s.Platform.Now}
	plain := func(url string) bool { return !strings.HasPrefix(strings.ToLower(url), "https:") }
	switch u := agent.Upstream; {
	case s.Platform.Local == nil && (plain(u.URL) || u.OAuth != nil && plain(u.OAuth.TokenURL)):
		return nil, fmt.Errorf("agent %s: a deployed stack reaches its upstream by https only", agent.ID)
	case s.Platform.Local != nil && reach.SignV4 == nil && plain(u.URL):
		// A copy of the server on this machine has no AWS in front of it.
		reach.SignV4 = func(*http.Request, []byte, string, string) error { return nil }
	}
	if s.Platform.Local != nil && agent.Upstream.SigV4 != nil && reach.SignV4 == nil {
		return nil, fmt.Errorf("agent %s: local mode uses no AWS credentials, so it cannot sign; point upstream.url at a copy on loopback", agent.ID)
	}
	server, err := upstream.NewServer(agent, reach)
	s.upstreams[agent.ID] = server
	return server, err
}

// front puts the agent's upstream behind a gate.
func (s *Stack) front(opts *gate.Options) error {
	server, err := s.upstream(opts.Authorizer.Agent())
	if err != nil {
		return err
	}
	backend := upstream.New(upstream.Options{
		Server: server, Items: s.Platform.Table, Index: s.Platform.Table, OnError: opts.Authorizer.Report,
	})
	opts.Backend, opts.Describe, opts.Forward = backend, server.Describe, backend.Forward
	return nil
}

func (s *Stack) upstreamDescriber(agent *config.Agent) (func(context.Context) (card.Spec, error), error) {
	server, err := s.upstream(agent)
	return func(ctx context.Context) (card.Spec, error) {
		described, err := server.Describe(ctx)
		if err != nil {
			return card.Spec{}, err
		}
		return s.spec(described), nil
	}, err
}
