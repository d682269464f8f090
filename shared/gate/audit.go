package gate

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/identity"
)

// A Journal keeps what agents do for people. It reports its own failures.
type Journal interface {
	// Note stores a call that has ended.
	Note(ctx context.Context, record audit.Record)
	// Begin starts storing a call that is under way. End waits for that, and
	// corrects the entry if the call turned out otherwise.
	Begin(ctx context.Context, record audit.Record) (end func(audit.Record))
}

// A trail is what an exchange has learnt for its record.
type trail struct {
	// arrived and answered are kept only for an audit.
	arrived, answered time.Time
	// method is set for a request that is not A2A's.
	method      string
	skill, task string
	// declined is a refusal that the backend is left to put into words.
	declined *a2a.Error
	// underWay says that the call has passed every check.
	underWay bool
	endEntry func(audit.Record)
}

func (x *exchange) journaled() bool {
	return x.opts.Journal != nil && x.call.Caller != nil && x.call.Caller.Kind == identity.Delegated
}

// began is [backend.Call.Began].
func (x *exchange) began(ctx context.Context, taskID string) {
	x.task, x.underWay = taskID, true
	if x.endEntry == nil && x.journaled() {
		x.endEntry = x.opts.Journal.Begin(ctx, x.record(ctx, nil))
	}
}

// answering notes the first result of an answer.
func (x *exchange) answering(result a2a.Result) {
	if x.underWay = true; x.opts.Audit != nil {
		x.answered = x.opts.Now()
	}
	if x.task == "" && x.request.Op.Sends() {
		a2a.VisitIDs(result, func(taskID, _ *string) { x.task = cmp.Or(x.task, *taskID) })
	}
}

// conclude tells the audit and the journal what came of the request.
func (x *exchange) conclude(ctx context.Context, err error) {
	if x.opts.Audit == nil && !x.journaled() {
		return
	}
	record := x.record(ctx, err)
	if x.opts.Audit != nil {
		if x.answered.IsZero() {
			x.answered = x.opts.Now()
		}
		record.Latency = x.answered.Sub(x.arrived)
		x.opts.Audit(ctx, record)
	}
	if x.endEntry != nil {
		x.endEntry(record)
	} else if x.journaled() {
		x.opts.Journal.Note(ctx, record)
	}
}

// record takes nothing that the caller wrote: no error's message, and no method,
// skill or task that the gate does not know.
func (x *exchange) record(ctx context.Context, err error) audit.Record {
	r := audit.Begin(ctx, audit.Gate, x.arrived)
	r.Agent, r.Method, r.Skill, r.Task = x.agent.ID, x.method, x.skill, x.task
	if r.SetCaller(x.call.Caller); r.Caller == "" {
		r.Address, _, _ = net.SplitHostPort(x.call.HTTP.RemoteAddr)
	}
	if x.request.Op != a2a.Other || x.request.Method != "" {
		r.Method = x.request.Op.String()
	}
	if x.skill != "" && x.auth.Skill(x.skill) == nil {
		r.Skill = audit.Unlisted
	}
	left := callerLeft(ctx, err)
	switch refusal := cmp.Or(x.call.Refusal, x.declined); {
	case left && !x.underWay:
		r.Verdict, r.Reason = audit.Refused, "CALLER_LEFT"
	case err != nil && !left:
		r.SetOutcome(err)
	case refusal != nil:
		r.SetOutcome(refusal)
	default:
		r.SetOutcome(nil)
	}
	return r
}

func callerLeft(ctx context.Context, err error) bool {
	return errors.Is(err, context.Canceled) && errors.Is(ctx.Err(), context.Canceled)
}
