package hosted_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
)

const (
	submitted = "TASK_STATE_SUBMITTED"
	working   = "TASK_STATE_WORKING"
	completed = "TASK_STATE_COMPLETED"
	failed    = "TASK_STATE_FAILED"
	canceled  = "TASK_STATE_CANCELED"
	asking    = "TASK_STATE_INPUT_REQUIRED"

	immediately = `"returnImmediately":true`
)

var errOutage = errors.New("outage")

// A rig is a cluster with the skills "count" and "recount", which is safe to
// retry, and two healthy instances.
type rig struct {
	*cluster.Cluster
	*testing.T
	a, b *cluster.Instance
	runs atomic.Int64
	// code, if set, runs in place of counting.
	code func(ctx context.Context, call *hosted.Call) error
}

type counting struct {
	To      int    `json:"to,omitzero"`
	DelayMs int    `json:"delayMs,omitzero"`
	Padding int    `json:"padding,omitzero"`
	Ask     bool   `json:"ask,omitzero"`
	Note    string `json:"note,omitzero"`
}

// run runs a test in a bubble. Each of setup may change the cluster first.
func run(t *testing.T, name string, test func(*rig), setup ...func(*cluster.Cluster)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{T: t}
			r.Cluster = cluster.New(t, hosted.Skills{"count": hosted.Func(r.count), "recount": hosted.Func(r.count).SafeToRetry()})
			for _, change := range setup {
				change(r.Cluster)
			}
			r.a, r.b = r.Instance(nil), r.Instance(nil)
			test(r)
			time.Sleep(time.Hour) // for skills that were left behind
		})
	})
}

func (r *rig) count(ctx context.Context, call *hosted.Call, in counting) (none hosted.None, err error) {
	if r.runs.Add(1); r.code != nil {
		return none, r.code(ctx, call)
	}
	chunks := call.Stream("numbers")
	for i := 1; i <= in.To && err == nil; i++ {
		time.Sleep(time.Duration(in.DelayMs) * time.Millisecond)
		err = chunks.Send(a2a.Text(strconv.Itoa(i) + strings.Repeat(" ", in.Padding)))
	}
	if in.Ask && err == nil {
		err = hosted.NeedInput("More?")
	}
	return none, err
}

// mortal returns an instance none of whose calls land while *down is true.
func (r *rig) mortal() (_ *cluster.Instance, down *atomic.Bool) {
	down = new(atomic.Bool)
	return r.Instance(func(_ cluster.Op, do func() error) error {
		if down.Load() {
			return errOutage
		}
		return do()
	}), down
}

func configured(send string, members ...string) string {
	return strings.TrimSuffix(send, "}") + `,"configuration":{` + strings.Join(members, ",") + "}}"
}

func oldMessage(params string) string {
	return `{"message":{"kind":"message","messageId":"m","role":"user","parts":[{"kind":"data","data":{"skill":"count","params":` + params + `}}]}}`
}

func byID(id string) string   { return fmt.Sprintf(`{"id":%q}`, id) }
func inTask(id string) string { return fmt.Sprintf(`"taskId":%q`, id) }

func (r *rig) call(method, params string) gatetest.Answer {
	return r.a.Call(r.Context(), "alice", method, params)
}

// queue leaves a task for the worker, and returns its id.
func (r *rig) queue(skill, params string, configuration ...string) string {
	r.Helper()
	answer := r.call("SendMessage", configured(gatetest.Message(skill, params), append(configuration, immediately)...))
	r.want(answer, "result.task.status.state", submitted)
	return answer.Get("result.task.id")
}

func (r *rig) get(id string) gatetest.Answer {
	return r.b.Call(r.Context(), "alice", "GetTask", byID(id))
}

// want checks pairs of a path and its value.
func (r *rig) want(answer gatetest.Answer, pairs ...string) {
	r.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := answer.Get(pairs[i]); got != pairs[i+1] {
			r.Errorf("%s = %.200q, want %q in %s", pairs[i], got, pairs[i+1], answer)
		}
	}
}

func (r *rig) wantRuns(want int64) {
	r.Helper()
	if got := r.runs.Load(); got != want {
		r.Errorf("the skill ran %d times, want %d", got, want)
	}
}

func (r *rig) wantFailure(id, reason string) {
	r.Helper()
	answer := r.get(id)
	if answer.Get("result.status.state") != failed || !strings.Contains(answer.Get("result.status.message"), reason) {
		r.Errorf("want a failure that says %q, got %s", reason, answer)
	}
}

// outline gives the words for a 1.0 event or snapshot: each chunk's text, and the state.
func outline(event gatetest.Answer) (words []string) {
	for i := 0; ; i++ {
		text := event.Get(fmt.Sprintf("task.artifacts.0.parts.%d.text", i))
		if text == "" {
			break
		}
		words = append(words, text)
	}
	if word := event.Get("artifactUpdate.artifact.parts.0.text") + event.Get("statusUpdate.status.state"); word != "" {
		words = append(words, strings.TrimPrefix(word, "TASK_STATE_"))
	}
	return words
}

func resultOf(answer gatetest.Answer) gatetest.Answer {
	return gatetest.Answer{Body: []byte(answer.Get("result"))}
}

func (r *rig) wantWords(got []string, want string) {
	r.Helper()
	if strings.Join(got, " ") != want {
		r.Errorf("got %v, want %s", got, want)
	}
}
