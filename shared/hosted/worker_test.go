package hosted_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/identity"
)

func TestBackgroundWork(t *testing.T) {
	for _, wire := range []struct{ method, params, task, state string }{
		{"SendMessage", configured(gatetest.Message("count", `{"to":2}`), immediately), "result.task.", submitted},
		{"message/send", configured(oldMessage(`{"to":2}`), `"blocking":false`), "result.", "submitted"},
	} {
		run(t, "answers before the skill runs/"+wire.method, func(r *rig) {
			answer := r.call(wire.method, wire.params)
			r.want(answer, wire.task+"status.state", wire.state)
			r.wantRuns(0)
			r.Work(r.b.Worker)
			time.Sleep(time.Second)
			r.want(r.get(answer.Get(wire.task+"id")), "result.status.state", completed, "result.artifacts.0.parts.#", "2")
		})
	}
	run(t, "duplicate jobs run a skill once, and carry no content", func(r *rig) {
		r.Work(func(ctx context.Context, job []byte) error {
			if strings.Contains(string(job), "alice") || strings.Contains(string(job), "count") {
				r.Errorf("the job is %s", job)
			}
			var copies sync.WaitGroup
			for i := range 20 {
				copies.Go(func() {
					time.Sleep(time.Duration(i/10*i) * 100 * time.Millisecond)
					if err := r.b.Worker(ctx, job); err != nil {
						r.Error(err)
					}
				})
			}
			copies.Wait()
			return nil
		})
		id := r.queue("count", `{"to":3,"delayMs":500}`)
		time.Sleep(time.Minute)
		r.want(r.get(id), "result.status.state", completed, "result.artifacts.0.parts.#", "3")
		r.wantRuns(1)
	})
	run(t, "the skill sees the original caller", func(r *rig) {
		r.code = func(_ context.Context, call *hosted.Call) error {
			return hosted.Fail(fmt.Sprint(call.Caller.Kind, " ", call.Caller.Subject, call.Caller.Groups))
		}
		r.Work(r.b.Worker)
		id := r.queue("count", `{}`)
		time.Sleep(time.Second)
		r.wantFailure(id, "person alice[staff]")
	})
	run(t, "a caller who has lost their standing is refused, once that can be told", func(r *rig) {
		var checks atomic.Int64
		r.Recheck = func(caller *identity.Caller) (*a2a.Error, error) {
			if checks.Add(1) == 1 {
				return nil, errOutage
			}
			return a2a.Errorf(a2a.AccessDenied, "%s has left", caller.Subject), nil
		}
		r.Work(r.b.Worker)
		id := r.queue("count", `{}`)
		time.Sleep(time.Minute)
		r.want(r.get(id), "result.status.state", "TASK_STATE_REJECTED", "result.status.message.parts.0.text", "alice has left")
		r.wantRuns(0)
	})
	run(t, "a restart picks up queued and retryable work, and fails the rest", func(r *rig) {
		stop := r.Work(r.a.Worker)
		once, again := r.queue("count", `{"to":5,"delayMs":1000}`), r.queue("recount", `{"to":5,"delayMs":1000}`)
		time.Sleep(2500 * time.Millisecond)
		stop()
		queued := r.queue("count", `{}`)
		r.Work(r.b.Worker)
		time.Sleep(time.Minute)
		r.wantFailure(once, "stopped before it finished")
		r.want(r.get(again), "result.status.state", completed, "result.artifacts.0.parts.#", "5")
		r.want(r.get(queued), "result.status.state", completed)
		r.wantRuns(4)
	})
	run(t, "a task that no worker takes fails", func(r *rig) {
		id := r.queue("count", `{}`)
		time.Sleep(time.Hour)
		r.Work(r.b.Worker)
		time.Sleep(time.Second)
		r.wantFailure(id, "waited too long")
		r.wantRuns(0)
	})
}

func TestFaultsBetweenQueueAndStore(t *testing.T) {
	refuse := func(func() error) error { return errOutage }
	stall := func(d time.Duration) func(func() error) error {
		return func(do func() error) error { time.Sleep(d); return do() }
	}
	for name, test := range map[string]struct {
		op     cluster.Op
		fault  func(do func() error) error
		stored bool
	}{
		"the queue is down":           {cluster.Enqueue, refuse, false},
		"the queue's answer is lost":  {cluster.Enqueue, func(do func() error) error { _ = do(); return errOutage }, false},
		"the store is down":           {cluster.Write, refuse, false},
		"the store's answer is lost":  {cluster.Write, func(do func() error) error { _ = do(); return errOutage }, true},
		"the write takes a second":    {cluster.Write, stall(time.Second), true},
		"the write takes ten minutes": {cluster.Write, stall(10 * time.Minute), true},
	} {
		run(t, name, func(r *rig) {
			r.Work(r.b.Worker)
			faulty := r.Instance(func(op cluster.Op, do func() error) error {
				if op == test.op {
					return test.fault(do)
				}
				return do()
			})
			send := configured(gatetest.Message("count", `{"to":1}`), immediately)
			answer := faulty.Call(r.Context(), "alice", "SendMessage", send)
			time.Sleep(30 * time.Minute)
			if !test.stored {
				r.want(answer, "error.code", "-32603")
				r.want(r.call("ListTasks", `{}`), "result.totalSize", "0")
				answer = r.call("SendMessage", send)
				time.Sleep(time.Second)
			}
			r.want(r.get(answer.Get("result.task.id")), "result.status.state", completed)
			r.wantRuns(1)
		})
	}
	run(t, "an anonymous follow-up whose answer is lost runs once", func(r *rig) {
		r.Work(r.b.Worker)
		id := r.a.Call(r.Context(), "", "SendMessage", gatetest.Message("count", `{"ask":true}`)).Get("result.task.id")
		var writes atomic.Int64 // the first keeps the conversation
		faulty := r.Instance(func(op cluster.Op, do func() error) error {
			if err := do(); op != cluster.Write || writes.Add(1) != 2 {
				return err
			}
			time.Sleep(5 * time.Second)
			return errOutage
		})
		faulty.Call(r.Context(), "", "SendMessage", configured(gatetest.Message("count", `{}`, inTask(id)), immediately))
		time.Sleep(time.Minute)
		r.wantRuns(2)
	})
}

func TestLeases(t *testing.T) {
	run(t, "a long run keeps its lease through a short outage", func(r *rig) {
		worker, down := r.mortal()
		r.Work(worker.Worker)
		id := r.queue("count", `{"to":2,"delayMs":200000}`)
		time.Sleep(199 * time.Second)
		down.Store(true)
		time.Sleep(8 * time.Second)
		down.Store(false)
		time.Sleep(time.Minute)
		r.want(r.get(id), "result.status.state", working)
		time.Sleep(3 * time.Minute)
		r.want(r.get(id), "result.status.state", completed)
	})
	run(t, "a dead runner's task fails, and keeps what was stored", func(r *rig) {
		worker, down := r.mortal()
		r.Work(worker.Worker)
		id := r.queue("count", `{"to":5,"delayMs":1000}`)
		time.Sleep(2500 * time.Millisecond)
		down.Store(true)
		time.Sleep(30 * time.Second)
		r.want(r.call("ListTasks", `{"status":"`+failed+`","historyLength":0}`), "result.tasks.0.id", id)
		r.wantFailure(id, "stopped before it finished")
		r.want(r.get(id), "result.artifacts.0.parts.#", "2")
		r.wantRuns(1)
	})
	run(t, "a retry replaces its turn's artifacts, and no others", func(r *rig) {
		doomed, down := r.mortal()
		add := func(call *hosted.Call, id, text string) error {
			return call.Add(a2a.Artifact{ID: id, Parts: []a2a.Part{a2a.Text(text)}})
		}
		r.code = func(ctx context.Context, call *hosted.Call) error {
			switch history, err := call.History(ctx); {
			case err != nil:
				return err
			case len(history) == 0:
				_ = add(call, "draft", "first turn")
				return hosted.NeedInput("More?")
			case call.Attempt == 1:
				for _, id := range []string{"draft", "", ""} {
					_ = add(call, id, "first attempt")
				}
				time.Sleep(time.Second)
				down.Store(true)
				return nil
			}
			return add(call, "", "second attempt")
		}
		r.Work(r.b.Worker)
		id := r.call("SendMessage", gatetest.Message("recount", `{}`)).Get("result.task.id")
		doomed.Call(r.Context(), "alice", "SendMessage", gatetest.Message("recount", `{}`, inTask(id)))
		time.Sleep(time.Minute)
		r.want(r.get(id), "result.status.state", completed, "result.artifacts.#", "2",
			"result.artifacts.0.parts.0.text", "first turn", "result.artifacts.1.parts.0.text", "second attempt")
	})
	run(t, "retries end after three attempts", func(r *rig) {
		r.Work(func(ctx context.Context, job []byte) error {
			before := r.runs.Load()
			return r.Instance(func(_ cluster.Op, do func() error) error {
				if r.runs.Load() > before {
					return errOutage
				}
				return do()
			}).Worker(ctx, job)
		})
		id := r.queue("recount", `{}`)
		time.Sleep(10 * time.Minute)
		r.wantFailure(id, "stopped before it finished")
		r.wantRuns(3)
	})
}

func TestASkillThatOutrunsItsInvocationFails(t *testing.T) {
	for name, code := range map[string]func(context.Context, *hosted.Call) error{
		"heeding its context":  func(ctx context.Context, _ *hosted.Call) error { <-ctx.Done(); return ctx.Err() },
		"ignoring its context": func(context.Context, *hosted.Call) error { time.Sleep(30 * time.Minute); return nil },
	} {
		for _, limit := range []time.Duration{time.Minute, 0} {
			run(t, fmt.Sprint(name, "/", limit), func(r *rig) {
				r.code = code
				ctx, cancel := context.WithTimeout(r.Context(), limit)
				defer cancel()
				if limit == 0 {
					ctx = r.Context()
				}
				start := time.Now()
				answer := r.a.Call(ctx, "alice", "SendMessage", gatetest.Message("recount", `{}`))
				if took := time.Since(start); !slices.Contains([]time.Duration{57 * time.Second, 897 * time.Second}, took) {
					r.Errorf("it was answered after %v", took)
				}
				r.Work(r.b.Worker)
				time.Sleep(time.Hour)
				r.wantFailure(answer.Get("result.task.id"), "outran")
				r.wantRuns(1)
			})
		}
	}
}
