// Package limits_test holds a stack to its stated limits, and puts it under load.
package limits_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/platform/table"
)

var stress = flag.Duration("stress", 2*time.Second, "how long the callers keep calling")

var errThrottled = errors.New("throttled")

// A throttled table delays and refuses some calls, as DynamoDB does once the SDK's retries are spent.
type throttled struct {
	table.Table
	on      atomic.Bool
	calls   atomic.Uint64
	refused atomic.Int64
}

func (t *throttled) refuses() bool {
	roll := rand.NewPCG(1, t.calls.Add(1)).Uint64() % 100
	if !t.on.Load() || roll >= 10 {
		return false
	}
	time.Sleep(time.Duration(roll) * 5 * time.Millisecond)
	if roll < 3 {
		t.refused.Add(1)
	}
	return roll < 3
}

func (t *throttled) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if t.refuses() {
		return table.Item{}, errThrottled
	}
	return t.Table.Get(ctx, key)
}

func (t *throttled) GetAll(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	if t.refuses() {
		return nil, errThrottled
	}
	return t.Table.GetAll(ctx, keys)
}

func (t *throttled) Put(ctx context.Context, item table.Item) (table.Version, error) {
	if t.refuses() {
		return 0, errThrottled
	}
	return t.Table.Put(ctx, item)
}

func (t *throttled) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	if t.refuses() {
		return func(yield func(table.Item, error) bool) { yield(table.Item{}, errThrottled) }
	}
	return t.Table.Query(ctx, query)
}

// A caller remembers the text that each of its tasks must echo.
type caller struct {
	*gatetest.Client
	t    *testing.T
	name string
	sent map[string]string
}

// persist repeats a call that failed for a fault of the stack, as a client should.
func (c *caller) persist(call func() gatetest.Answer) (answer gatetest.Answer) {
	for range 20 {
		if answer = call(); answer.Get("error.code") != "-32603" && answer.Status < http.StatusInternalServerError {
			break
		}
	}
	return answer
}

func (c *caller) get(id string) gatetest.Answer {
	return c.persist(func() gatetest.Answer { return c.Call("GetTask", `{"id":"`+id+`"}`) })
}

// send takes turns at a blocking call, a background one and a stream that it leaves.
func (c *caller) send(n int) (id string) {
	words := fmt.Sprint(c.name, " says ", n)
	params := fmt.Sprintf(`{"message":{"messageId":%q,"role":"ROLE_USER","parts":[{"text":%[1]q}]},"configuration":{"returnImmediately":%t}}`, words, n%3 == 1)
	answer := c.persist(func() gatetest.Answer {
		if n%3 == 2 {
			for first := range c.Stream("SendStreamingMessage", params) {
				return first
			}
		}
		return c.Call("SendMessage", params)
	})
	if id = answer.Get("result.task.id"); id == "" || c.sent[id] != "" || answer.Get("result.task.history.0.parts.0.text") != words {
		c.t.Errorf("%q got %v", words, answer)
	}
	c.sent[id] = words
	return id
}

// audit waits for each task to end, and returns how many failed. A task may fail
// when its store does, but it is never lost, stuck or another's.
func (c *caller) audit(deadline time.Time) (failed int64) {
	for id, words := range c.sent {
		task := c.get(id)
		for ; time.Now().Before(deadline); task = c.get(id) {
			if state := task.Get("result.status.state"); state != "TASK_STATE_SUBMITTED" && state != "TASK_STATE_WORKING" {
				break
			}
			time.Sleep(200 * time.Millisecond)
		}
		if state := task.Get("result.status.state"); state == "TASK_STATE_FAILED" {
			failed++
		} else if state != "TASK_STATE_COMPLETED" || task.Get("result.artifacts.#") != "1" || task.Get("result.artifacts.0.parts.0.text") != words {
			c.t.Errorf("%q ended as %v", words, task)
		}
	}
	if list := c.Call("ListTasks", `{"pageSize":1}`); list.Get("result.totalSize") != fmt.Sprint(len(c.sent)) {
		c.t.Errorf("%s sent %d messages, and its list is %v", c.name, len(c.sent), list)
	}
	return failed
}

func TestManyCallersOnAThrottledStore(t *testing.T) {
	store, project := new(throttled), agent.Project()
	project.OnError = func(_ context.Context, err error) {
		if !errors.Is(err, errThrottled) {
			t.Logf("the stack reports: %v", err)
		}
	}
	server := gatetest.Start(t, project, func(p *app.Platform) { store.Table, p.Table, p.Lease = p.Table, store, 10*time.Second })
	stranger := &caller{Client: server.Person("stranger"), t: t}
	stranger.get("warm")
	before := stackGoroutines()

	store.on.Store(true)
	callers, end := make([]*caller, 200), time.Now().Add(*stress)
	var running sync.WaitGroup
	for i := range callers {
		name := fmt.Sprint("caller", i)
		c := &caller{Client: server.Person(name, "support"), t: t, name: name, sent: map[string]string{}}
		callers[i] = c
		running.Go(func() {
			for n := i; n == i || time.Now().Before(end) && !t.Failed(); n++ {
				if seen := stranger.get(c.send(n)); seen.Get("error.code") != "-32001" {
					t.Errorf("a stranger got %v", seen)
				}
			}
		})
	}
	running.Wait()
	store.on.Store(false)

	var tasks, failed atomic.Int64
	deadline := time.Now().Add(3 * time.Minute)
	for _, c := range callers {
		tasks.Add(int64(len(c.sent)))
		running.Go(func() { failed.Add(c.audit(deadline)) })
	}
	running.Wait()
	t.Logf("%d tasks, of which %d failed; %d of %d store calls refused", tasks.Load(), failed.Load(), store.refused.Load(), store.calls.Load())
	if store.refused.Load() == 0 || failed.Load() > store.refused.Load() {
		t.Error("some calls must be refused, and only a refusal may fail a task")
	}
	after := stackGoroutines()
	for ; len(after) > len(before) && time.Now().Before(deadline); after = stackGoroutines() {
		time.Sleep(100 * time.Millisecond)
	}
	if len(after) > len(before) {
		t.Errorf("%d goroutines became %d:\n%.8000s", len(before), len(after), strings.Join(after, "\n\n"))
	}
}

// stackGoroutines returns the traces of the goroutines that run the product's code, or that it started.
func stackGoroutines() (traces []string) {
	all := make([]byte, 8<<20)
	for trace := range strings.SplitSeq(string(all[:runtime.Stack(all, true)]), "\n\n") {
		if strings.Contains(trace, "a2agate/shared/") {
			traces = append(traces, trace)
		}
	}
	return traces
}
