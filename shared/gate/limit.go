package gate

import (
	"context"
	"slices"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/ratelimit"
)

// An upstream keeps push configurations itself, so the gate bounds how many one
// caller creates on a task in a day.
const upstreamPushConfigs = 20

// count starts counting the call against a limit, beside whatever comes next. It
// returns the refusal only if that is known without asking the store.
func (x *exchange) count(ctx context.Context, limit *config.RateLimit, what, task string) error {
	if limit == nil || x.opts.Limiter == nil {
		return nil
	}
	window := x.opts.Limiter.Window(*limit, what, x.agent.ID, ratelimit.Who(x.call.Owner, x.call.HTTP), task)
	if err := window.Spent(); err != nil {
		return err
	}
	x.call.Counted = true
	x.beside(func() error { return window.Count(ctx) })
	return nil
}

func (x *exchange) countRequest(ctx context.Context) error {
	limit := x.agent.RateLimit
	if x.call.Caller.Kind == identity.Anonymous {
		limit = x.agent.AnonymousRateLimit
	}
	return x.count(ctx, limit, "requests", "")
}

// countOperation counts what the request alone shows, so that this runs beside
// the lookup of its ids.
func (x *exchange) countOperation(ctx context.Context, names []string) error {
	switch req := &x.request; {
	case req.Op == a2a.CreatePushConfig && !x.hosted():
		return x.count(ctx, &config.RateLimit{Requests: upstreamPushConfigs, Per: 24 * time.Hour}, "push configurations for this task", req.TaskID)
	case len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return name != names[0] }):
		return x.countSkill(ctx, names[0])
	case len(names) == 0 && req.Op.Sends() && req.TaskID == "":
		return x.countSkill(ctx, x.agent.DefaultSkill)
	}
	return nil
}

// countSkill counts a message against its skill's limit, once.
func (x *exchange) countSkill(ctx context.Context, id string) error {
	if id == x.skill {
		return nil
	}
	x.skill = id
	if skill := x.auth.Skill(id); skill != nil && skill.RateLimit != nil {
		return x.count(ctx, skill.RateLimit, "messages for "+id, "")
	}
	return nil
}
