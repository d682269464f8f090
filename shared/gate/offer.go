package gate

import (
	"context"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/identity"
)

// adopt moves the exchange to the gate of the agent as it is described just now.
func (x *exchange) adopt(ctx context.Context) error {
	if x.opts.Describe == nil {
		return nil
	}
	agent, err := x.opts.Describe(ctx)
	if err != nil {
		return err
	}
	described := x.described.Load()
	if described == nil || described.agent != agent {
		described = &Gate{opts: x.opts, agent: agent, auth: x.auth.For(agent)}
		x.described.Store(described)
	}
	x.Gate = described
	return nil
}

// checkCapability refuses what the agent's card does not offer.
func (x *exchange) checkCapability() error {
	op := x.request.Op
	configures := x.request.Push != nil || op == a2a.GetPushConfig || op == a2a.ListPushConfigs || op == a2a.DeletePushConfig
	switch {
	case op.Streams() && !x.agent.Streams():
		return a2a.Errorf(a2a.UnsupportedOperation, "This agent does not stream; send a message, and get its task")
	case configures && !x.agent.Pushes():
		return a2a.Errorf(a2a.PushNotSupported, "This agent does not send push notifications")
	}
	return nil
}

func (x *exchange) extendedCard(ctx context.Context) (a2a.Raw, error) {
	switch {
	case x.opts.ExtendedCard == nil:
		return nil, a2a.Errorf(a2a.UnsupportedOperation, "This agent has no extended card")
	case x.call.Caller.Kind == identity.Anonymous:
		return nil, a2a.Errorf(a2a.Unauthenticated, "Authentication required: the extended card is for signed-in callers")
	}
	card, err := x.opts.ExtendedCard(ctx, x.auth.VisibleSkills(ctx, x.call.Caller), x.request.Version)
	return a2a.Raw(card), err
}
