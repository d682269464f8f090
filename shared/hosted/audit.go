package hosted

import (
	"context"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/identity"
)

// decided reports one of the worker's decisions about t. Why is the reason to
// give if it allowed.
func (t *task) decided(ctx context.Context, started time.Time, caller *identity.Caller, outcome error, why string) {
	if t.opts.Audit == nil {
		return
	}
	r := audit.Begin(ctx, audit.Worker, started)
	r.Agent, r.Method, r.Skill, r.Task, r.Latency = t.agent.ID, a2a.SendMessage.String(), t.Skill, t.id, t.now().Sub(started)
	if _, listed := t.opts.Skills[t.Skill]; !listed && t.Skill != "" {
		r.Skill = audit.Unlisted
	}
	r.SetCaller(caller)
	if r.SetOutcome(outcome); outcome == nil {
		r.Reason = why
	}
	t.opts.Audit(ctx, r)
}
