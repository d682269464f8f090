package gate

import (
	"context"

	"github.com/a2agate/a2agate/shared/a2a"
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
