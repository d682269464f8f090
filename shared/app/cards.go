package app

import (
	"context"
	"errors"
	"net/http"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/internal/publish"
)

// JWKSPath is where the keys that sign cards are published.
const JWKSPath = "/.well-known/jwks.json"

// MountCards serves every agent's signed card.
func (s *Stack) MountCards(routes *Routes) error {
	for i := range s.Config.Agents {
		agent := &s.Config.Agents[i]
		describe, err := s.describer(agent)
		if err != nil {
			return err
		}
		attestor := card.NewAttestor(func(ctx context.Context) (card.Signed, error) {
			spec, err := describe(ctx)
			if err != nil {
				return card.Signed{}, err
			}
			return spec.Sign(ctx, s.Platform.Signer, s.Platform.Now())
		}, card.Options{Now: s.Platform.Now})
		handler := s.unlessStopped(agent, attestor)
		routes.Handle(agent.Path()+"/.well-known/agent-card.json", handler)
		routes.Handle(agent.Path()+"/.well-known/agent.json", handler)
	}
	return nil
}

// unlessStopped withholds the card of a suspended agent, however recently it was signed.
func (s *Stack) unlessStopped(agent *config.Agent, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !publish.Admit(w, r, "the agent card") {
			return
		}
		err := s.directory.Veto(r.Context(), agent, nil)
		if err == nil {
			next.ServeHTTP(w, r)
			return
		}
		if _, stopped := errors.AsType[*a2a.Error](err); stopped {
			refuse(w, http.StatusForbidden, "This agent is suspended.")
			return
		}
		s.Project.OnError(r.Context(), err)
		refuse(w, http.StatusServiceUnavailable, "The card is unavailable just now.")
	})
}

// describer returns what gives an agent's card its content.
func (s *Stack) describer(agent *config.Agent) (func(context.Context) (card.Spec, error), error) {
	if agent.Upstream != nil {
		return s.upstreamDescriber(agent)
	}
	schemas, err := s.Project.Skills.Schemas(agent)
	if err != nil {
		return nil, err
	}
	return func(context.Context) (card.Spec, error) {
		spec := s.spec(agent)
		spec.Schemas = schemas
		return spec, nil
	}, nil
}

func (s *Stack) spec(agent *config.Agent) card.Spec {
	return card.Spec{Organization: s.Config.Organization, Agent: agent, Issuers: s.Config.Issuers, BaseURL: s.Platform.BaseURL}
}
