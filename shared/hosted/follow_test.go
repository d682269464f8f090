package hosted_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
)

// subscribe outlines up to limit events of a task.
func (r *rig) subscribe(at *cluster.Instance, id string, limit int) (words []string) {
	for event := range at.Stream(r.Context(), "alice", "SubscribeToTask", byID(id)) {
		r.want(event, "error", "")
		words = append(words, outline(resultOf(event))...)
		if limit--; limit == 0 {
			break
		}
	}
	return words
}

func TestSubscribe(t *testing.T) {
	run(t, "subscribers on other instances see the same", func(r *rig) {
		r.Work(r.a.Worker)
		id := r.queue("count", `{"to":6,"delayMs":330}`)
		var subscribers sync.WaitGroup
		for i := range 4 {
			subscribers.Go(func() {
				time.Sleep(time.Duration(100+i*500) * time.Millisecond)
				r.wantWords(r.subscribe(r.Instance(nil), id, 100), "1 2 3 4 5 6 COMPLETED")
			})
		}
		subscribers.Wait()
	})
	run(t, "resubscribing leaves no gap or repeat", func(r *rig) {
		r.Work(r.a.Worker)
		id := r.queue("count", `{"to":6,"delayMs":1000}`)
		time.Sleep(1500 * time.Millisecond)
		r.wantWords(r.subscribe(r.b, id, 2), "1 2")
		time.Sleep(2 * time.Second)
		r.wantWords(r.subscribe(r.a, id, 100), "1 2 3 4 5 6 COMPLETED")
		for event := range r.b.Stream(r.Context(), "alice", "SubscribeToTask", byID(id)) {
			r.want(event, "error.code", "-32004")
		}
	})
	run(t, "a task that ends right after the snapshot closes the stream", func(r *rig) {
		id := r.queue("count", `{"to":2}`)
		var once sync.Once
		slow := r.Instance(func(_ cluster.Op, do func() error) error {
			defer once.Do(func() {
				r.Work(r.a.Worker)
				time.Sleep(time.Second)
			})
			return do()
		})
		r.wantWords(r.subscribe(slow, id, 100), "WORKING 1 2 COMPLETED")
	})
	for delay, limit := range map[string]time.Duration{"4100": 500 * time.Millisecond, "61300": 2200 * time.Millisecond} {
		run(t, "a chunk arrives soon after "+delay+" ms of quiet", func(r *rig) {
			r.Work(r.a.Worker)
			start, chunks := time.Now(), 0
			pause, _ := time.ParseDuration(delay + "ms")
			for event := range r.b.Stream(r.Context(), "alice", "SubscribeToTask", byID(r.queue("count", `{"to":9,"delayMs":`+delay+`}`))) {
				if event.Get("result.artifactUpdate") == "" {
					continue
				}
				if chunks++; time.Since(start.Add(time.Duration(chunks)*pause)) > limit {
					r.Errorf("chunk %d came at %v", chunks, time.Since(start))
				}
			}
			if chunks != 9 {
				r.Errorf("%d chunks came", chunks)
			}
		})
	}
	for invocation, lasts := range map[time.Duration]time.Duration{time.Hour: 14 * time.Minute, 5 * time.Minute: 297 * time.Second} {
		run(t, "an idle stream is cheap, has heartbeats and ends cleanly within "+invocation.String(), func(r *rig) {
			var reads atomic.Int64
			counted := r.Instance(func(_ cluster.Op, do func() error) error { reads.Add(1); return do() })
			ctx, cancel := context.WithTimeout(r.Context(), invocation)
			defer cancel()
			start := time.Now()
			body := string(counted.Call(ctx, "alice", "SubscribeToTask", byID(r.queue("count", `{}`))).Body)
			if took := time.Since(start); took != lasts || strings.Count(body, "data:") != 1 || strings.Contains(body, "error") {
				r.Errorf("after %v the stream was %s", took, body)
			}
			if beats := strings.Count(body, ": heartbeat"); beats < int(lasts/(16*time.Second)) {
				r.Errorf("%d heartbeats", beats)
			}
			if reads.Load() > int64(lasts/(2*time.Second))+40 {
				r.Errorf("%d reads in %v", reads.Load(), lasts)
			}
		})
	}
}

func TestAClientCannotHoldUpItsTask(t *testing.T) {
	const params = `{"to":40,"delayMs":100,"padding":50000}`
	run(t, "by leaving", func(r *rig) {
		var id string
		for event := range r.a.Stream(r.Context(), "alice", "SendStreamingMessage", gatetest.Message("count", params)) {
			id = event.Get("result.task.id")
			break
		}
		r.want(r.get(id), "result.status.state", completed, "result.artifacts.0.parts.#", "40")
	})
	run(t, "by not reading", func(r *rig) {
		events := 0
		for event := range r.a.Stream(r.Context(), "alice", "SendStreamingMessage", gatetest.Message("count", params)) {
			if events++; events == 1 {
				time.Sleep(5 * time.Second)
				r.want(r.get(event.Get("result.task.id")), "result.status.state", completed)
			}
		}
		if events != 42 {
			r.Errorf("%d events came, want 42", events)
		}
	})
}

func TestCancelFromAnotherInstance(t *testing.T) {
	for name, start := range map[string]func(r *rig, send string){
		"blocking": func(r *rig, send string) { r.want(r.call("SendMessage", send), "result.task.status.state", canceled) },
		"queued":   func(r *rig, send string) { r.call("SendMessage", configured(send, immediately)) },
		"streaming": func(r *rig, send string) {
			var last gatetest.Answer
			for event := range r.a.Stream(r.Context(), "alice", "SendStreamingMessage", send) {
				last = event
			}
			r.want(last, "result.statusUpdate.status.state", canceled)
		},
		"streaming to a stalled client": func(r *rig, send string) {
			for range r.a.Stream(r.Context(), "alice", "SendStreamingMessage", send) {
				time.Sleep(time.Minute)
				break
			}
		},
	} {
		run(t, name, func(r *rig) {
			ids, ended := make(chan string, 1), make(chan time.Time, 1)
			r.code = func(ctx context.Context, call *hosted.Call) error {
				ids <- call.TaskID
				chunks := call.Stream("out")
				for range 4 {
					_ = chunks.Send(a2a.Text(strings.Repeat("x", 300_000)))
					time.Sleep(time.Millisecond)
				}
				<-ctx.Done()
				ended <- time.Now()
				if chunks.Send(a2a.Text("late")) == nil {
					r.Error("a chunk was taken after the cancellation")
				}
				return nil
			}
			r.Work(r.a.Worker)
			go start(r, gatetest.Message("recount", `{}`))
			id := <-ids
			time.Sleep(1300 * time.Millisecond)
			asked := time.Now()
			r.want(r.b.Call(r.Context(), "alice", "CancelTask", byID(id)), "result.status.state", canceled)
			if took := (<-ended).Sub(asked); took > 2*time.Second {
				r.Errorf("the skill's context ended after %v", took)
			}
			time.Sleep(5 * time.Minute)
			r.want(r.get(id), "result.status.state", canceled, "result.artifacts.0.parts.#", "4")
			r.want(r.call("CancelTask", byID(id)), "error.code", "-32002")
			r.wantRuns(1)
		})
	}
	run(t, "a result that comes before the runner has noticed is dropped", func(r *rig) {
		r.Work(r.a.Worker)
		id := r.queue("count", `{"to":1,"delayMs":500}`)
		time.Sleep(400 * time.Millisecond)
		r.want(r.call("CancelTask", byID(id)), "result.status.state", canceled)
		time.Sleep(time.Minute)
		r.want(r.get(id), "result.status.state", canceled, "result.artifacts", "")
	})
	run(t, "a queued task never starts", func(r *rig) {
		r.want(r.call("CancelTask", byID(r.queue("count", `{}`))), "result.status.state", canceled)
		r.Work(r.a.Worker)
		time.Sleep(time.Minute)
		r.wantRuns(0)
	})
}

func TestAStreamSendsNoStatusThatIsNotStored(t *testing.T) {
	run(t, "when the store goes away", func(r *rig) {
		doomed, down := r.mortal()
		r.code = func(_ context.Context, call *hosted.Call) error {
			down.Store(true)
			_ = call.Stream("out").Send(a2a.Text("chunk"))
			return call.Progress("done with that")
		}
		var words []string
		for event := range doomed.Stream(r.Context(), "alice", "SendStreamingMessage", gatetest.Message("count", `{}`)) {
			words = append(append(words, outline(resultOf(event))...), strings.Fields(event.Get("error.code"))...)
		}
		r.wantWords(words, "chunk -32603")
	})
}
