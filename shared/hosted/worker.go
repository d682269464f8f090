package hosted

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/queue"
)

const (
	// queuePatience is how long a task may wait for a worker before it fails.
	queuePatience = time.Hour
	// A job polls for its write for promptWrite. Then it goes back to the queue
	// maxWaits times, for longer in all than the writer's invocation can last.
	promptWrite = time.Second / 2
	maxWaits    = 5
)

// The kinds of job.
const (
	runJob  = "run"
	pushJob = "push"
	holdJob = "hold"
)

// A job is a queue message. It holds only ids and a trace, and says where to look rather than
// what to do, so a duplicate is harmless. It is sent before the write that it is
// about, so nothing that is stored can be without its job.
type job struct {
	Format int    `json:"format"`
	Kind   string `json:"kind"`
	Agent  string `json:"agent"`
	Task   string `json:"task"`
	// Seq is the length of the log once the write is in.
	Seq int `json:"seq"`
	// Run is the lease, or the hold, that the job is about.
	Run string `json:"run,omitempty"`
	// Push is the subscription that the write adds, if it adds no entries.
	Push string `json:"push,omitempty"`
	// Waits counts the deliveries that came before the write.
	Waits int `json:"waits,omitzero"`
	// Trace is that of the request that led to the job.
	Trace backend.Trace `json:"trace,omitzero"`
}

func (b *Backend) enqueue(ctx context.Context, j job, delay time.Duration) error {
	j.Format, j.Agent, j.Trace = format, b.agent.ID, backend.TraceFrom(ctx)
	body, err := json.Marshal(j)
	if err == nil {
		err = b.opts.Queue.Send(ctx, body, min(max(delay, 0), queue.MaxDelay))
	}
	if err != nil {
		return fmt.Errorf("queueing a %s job: %w", j.Kind, err)
	}
	return nil
}

// queuedLease is the lease of a task that waits for the worker.
func (t *task) queuedLease(caller *identity.Caller) *lease {
	return &lease{ID: nonce(), Until: t.now().Add(queuePatience).UnixMicro(), Caller: caller}
}

// schedule sends the job that a lease needs before it is stored: one to run a
// queued task, or one to look in on a run that is to be retried if it dies.
func (t *task) schedule(ctx context.Context, run *lease, seq int, queued bool) error {
	switch {
	case run != nil && queued:
		return t.enqueue(ctx, job{Kind: runJob, Task: t.id, Seq: seq, Run: run.ID}, 0)
	case run != nil && run.Retry:
		return t.enqueue(ctx, job{Kind: runJob, Task: t.id, Seq: seq, Run: run.ID}, t.opts.Lease)
	}
	return nil
}

// Worker returns the handler of the jobs that the backends queue.
func Worker(backends ...*Backend) queue.Handler {
	byAgent := map[string]*Backend{}
	for _, b := range backends {
		byAgent[b.agent.ID] = b
	}
	return func(ctx context.Context, body []byte) error {
		var j job
		if err := json.Unmarshal(body, &j); err != nil {
			return fmt.Errorf("reading a job: %w", err)
		}
		if err := checkFormat(j.Format, format); err != nil {
			return err
		}
		b := byAgent[j.Agent]
		if b == nil || !isID(j.Task, taskVariant) {
			return fmt.Errorf("a job is for task %q of agent %q, which is not hosted here", j.Task, j.Agent)
		}
		return b.work(backend.WithTrace(ctx, j.Trace), j)
	}
}

func (b *Backend) work(ctx context.Context, j job) error {
	t := &task{Backend: b, id: j.Task, from: j.Seq}
	for wait := 2 * time.Millisecond; ; wait *= 2 {
		if err := t.load(ctx); err != nil {
			return err
		}
		if t.exists() && t.Seq >= j.Seq && (j.Push == "" || slices.Contains(t.Push, j.Push)) {
			break
		}
		if j.Waits == maxWaits {
			return nil // The write failed, and its caller was told.
		}
		if j.Waits > 0 || wait > promptWrite/2 || !pause(ctx, wait) {
			j.Waits++
			return b.enqueue(ctx, j, time.Second<<(2*j.Waits))
		}
	}
	j.Push = ""
	// The write that won may be another that got as far; then it has its own job.
	switch j.Kind {
	case runJob:
		return unlessMissing(t.resume(ctx, j))
	case pushJob:
		return unlessMissing(t.notify(ctx, j))
	case holdJob:
		return t.release(ctx, j)
	default:
		return fmt.Errorf("a job is of the unknown kind %q", j.Kind)
	}
}

// resume runs a task that is queued, or whose runner has died, under the job's lease.
func (t *task) resume(ctx context.Context, j job) error {
	if err := t.settle(ctx); err != nil || t.Run == nil || t.Run.ID != j.Run {
		return err
	}
	if left := time.UnixMicro(t.Run.Until).Sub(t.now()); t.State == a2a.Working && left > 0 {
		return t.enqueue(ctx, j, left)
	}
	v, params, err := t.viewWithParams(ctx, 1, t.Turns > 1 && t.opts.Skills[t.Skill].schema != nil)
	if err != nil {
		return err
	}
	held := *t.Run
	added, code, err := t.reopening(ctx, v.lastTurn(), params)
	if err != nil {
		return err
	}
	var run *lease
	if code != nil {
		run = t.newLease(t.opts.Skills[t.Skill], held.Attempt+1, held.Caller)
	}
	if err := t.schedule(ctx, run, t.Seq+len(added.entries), false); err != nil {
		return err
	}

	seq := t.Seq
	err = t.update(ctx, runnerRetries, func(next *head) (*batch, error) {
		if next.Run == nil || next.Run.ID != j.Run || next.Run.Stop {
			return nil, errLost
		} else if next.Seq != seq || next.State == a2a.Working && next.Run.Until > t.now().UnixMicro() {
			return nil, errOvertaken
		}
		next.Run = run
		return added, nil
	})
	if err == nil && run != nil {
		v.apply(t.stampAll(added.entries))
		err = t.newRun(v, code, held.Caller).execute(ctx)
	}
	switch {
	case errors.Is(err, errOvertaken): // The runner was only slow.
		return t.enqueue(ctx, j, t.opts.Lease)
	case errors.Is(err, errLost):
		return nil
	}
	return err
}

// reopening returns the entries that start an attempt and the code to run, or
// else the status that says why it cannot start.
func (t *task) reopening(ctx context.Context, turn *turn, params jsontext.Value) (*batch, bound, error) {
	added, skill := new(batch), t.opts.Skills[t.Skill]
	request := &a2a.Request{Op: a2a.SendMessage, Version: a2a.V1, Message: turn.message, Metadata: turn.Metadata}
	started := t.now()
	refusal, err := t.opts.Recheck(ctx, t.Run.Caller, t.Skill, request)
	outcome := err
	if refusal != nil {
		outcome = refusal
	}
	if t.decided(ctx, started, t.Run.Caller, outcome, ""); err != nil {
		return nil, nil, err
	}
	if refusal != nil {
		refusal.Code = a2a.AccessDenied // The message was accepted, so there is nothing to claim.
		return added.add(t.verdict(refusal)), nil, nil
	}
	var code bound
	if skill.bind != nil && (t.State == a2a.Submitted || skill.retryable) {
		code, _ = skill.bindTo(params, turn.message) // It fitted when it was accepted.
	}
	switch {
	case code == nil:
		return added.add(t.status(a2a.Failed, "The skill changed while the task was waiting; send the message again.")), nil, nil
	case t.State == a2a.Submitted:
		return added.add(t.status(a2a.Working, "")), code, nil
	default:
		return added.add(entry{restart: true}).add(t.status(a2a.Working, "The task was interrupted, and is starting again.")), code, nil
	}
}
