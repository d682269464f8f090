package app

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"sync"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/gate"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/policy"
	"github.com/a2agate/a2agate/shared/push"
	"github.com/a2agate/a2agate/shared/ratelimit"
)

// MountAgents serves every agent's A2A endpoints. It returns the handler of the
// background work that they queue.
func (s *Stack) MountAgents(routes *Routes) (queue.Handler, error) {
	policies, err := policy.Parse(s.Config.Policy, s.Config.PolicyText)
	if err != nil {
		return nil, err
	}
	resolverFor, err := s.resolvers()
	if err != nil {
		return nil, err
	}
	sender := push.NewSender(push.Options{AllowHosts: s.Config.Push.AllowHosts, LoopbackHTTP: s.Platform.Local != nil})
	limiter := ratelimit.New(s.Platform.Table, s.Platform.Now)

	var backends []*hosted.Backend
	for i := range s.Config.Agents {
		agent := &s.Config.Agents[i]
		authorizer := policy.NewAuthorizer(policy.Options{
			Organization: s.Config.Organization, Agent: agent, Policies: policies, Resolver: resolverFor(agent), Hooks: s.Project.Hooks,
		})
		opts := gate.Options{
			Authorizer: authorizer, Prefix: agent.Path(), ExtendedCard: s.extendedCard(agent),
			CheckPush: sender.Check, Heartbeat: s.Platform.Heartbeat,
			Limiter: limiter, Audit: s.Platform.Audit, Journal: s.directory, Now: s.Platform.Now,
			Veto: func(ctx context.Context, caller *identity.Caller) error { return s.directory.Veto(ctx, agent, caller) },
			Confirm: func(ctx context.Context, call *backend.Call, action string) error {
				return s.directory.Confirm(ctx, iam.Held{Caller: call.Caller, Agent: agent, Skill: call.Skill, Action: action, Request: call.Request, Merged: call.Merged})
			},
		}
		if agent.Upstream == nil {
			skills, err := s.host(authorizer, sender)
			if err != nil {
				return nil, err
			}
			opts.Backend, backends = skills, append(backends, skills)
		} else if err := s.front(&opts); err != nil {
			return nil, err
		}
		handler := gate.New(opts)
		for _, path := range []string{"/a2a", "/a2a/", "/rest/"} {
			routes.Handle(agent.Path()+path, handler)
		}
	}
	return hosted.Worker(backends...), nil
}

func (s *Stack) host(authorizer *policy.Authorizer, sender *push.Sender) (*hosted.Backend, error) {
	agent := authorizer.Agent()
	return hosted.New(hosted.Options{
		Agent: agent, Skills: s.Project.Skills,
		Table: s.Platform.Table, Blobs: s.Platform.Blobs, Queue: s.Platform.Queue, MaxInline: s.Platform.MaxInline,
		Push: sender.Send, OnError: authorizer.Report, Lease: s.Platform.Lease, Now: s.Platform.Now,
		Recheck: func(ctx context.Context, caller *identity.Caller, skill string, request *a2a.Request) (*a2a.Error, error) {
			current, err := s.directory.Current(ctx, agent, caller)
			if refusal, ok := errors.AsType[*a2a.Error](err); ok {
				return refusal, nil
			} else if err != nil {
				return nil, err
			}
			// What needed confirming was confirmed before it was queued.
			if verdict := authorizer.CanSend(ctx, current, skill, request); verdict.Reason != policy.ConfirmationRequested {
				return verdict.Refusal(), nil
			}
			return nil, nil
		},
		Redeem: s.directory.Redeem, Audit: s.workerDecided,
		Self: func(ctx context.Context) (baseURL, key string, err error) {
			if agent.Key == "" {
				return "", "", fmt.Errorf("the agent %s has no key: make one, store it as a secret, and name that under key in gate.yaml", agent.ID)
			}
			key, err = s.Platform.Secret(ctx, agent.Key)
			return s.Platform.BaseURL, key, err
		},
	})
}

func (s *Stack) workerDecided(ctx context.Context, record audit.Record) {
	if s.Platform.Audit != nil {
		s.Platform.Audit(ctx, record)
	}
	// A plain pass only repeats what the gate has told the person.
	if record.Reason != "" {
		s.directory.Note(ctx, record)
	}
}

// extendedCard writes out no schema until it is asked, as few instances are. Mounting
// the agent's backend has resolved them.
func (s *Stack) extendedCard(agent *config.Agent) func(context.Context, []string, a2a.Version) (jsontext.Value, error) {
	describer := sync.OnceValues(func() (func(context.Context) (card.Spec, error), error) { return s.describer(agent) })
	return func(ctx context.Context, skills []string, version a2a.Version) (jsontext.Value, error) {
		describe, err := describer()
		if err != nil {
			return nil, err
		}
		spec, err := describe(ctx)
		if err != nil {
			return nil, err
		}
		return spec.Extended(skills, version == a2a.V03)
	}
}
