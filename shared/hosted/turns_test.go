package hosted_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

const noHistory = `"historyLength":0`

// saying is a message to the task id, or to a new one, with a text part at the end.
func saying(id, params, text string, configuration ...string) string {
	send := strings.Replace(gatetest.Message("count", params, inTask(id)), "]", `,{"text":"`+text+`"}]`, 1)
	return configured(send, configuration...)
}

// converse takes n turns of a task that always asks again, and returns what it sent.
func (r *rig) converse(n int) (id string, sent []string) {
	for i, params := 0, `{"ask":true}`; i < n; i, params = i+1, `{}` {
		sent = append(sent, saying(id, params, strconv.Itoa(i), noHistory))
		id = r.call("SendMessage", sent[i]).Get("result.task.id")
	}
	return id, sent
}

func latest(id string, n int) string { return fmt.Sprintf(`{"id":%q,"historyLength":%d}`, id, n) }

func TestATurnReadsNoMoreForThoseBeforeIt(t *testing.T) {
	reads := map[string][]float64{}
	for _, turns := range []int{40, 240} {
		meter := new(tabletest.Meter)
		run(t, fmt.Sprint(turns, " turns"), func(r *rig) {
			r.Work(r.b.Worker)
			id, sent := r.converse(turns)
			measure := func(name string, do func()) {
				meter.Take()
				for range 6 { // as the head fills and empties
					do()
				}
				reads[name] = append(reads[name], meter.Take().ReadUnits)
			}
			measure("a repeat", func() { r.want(r.call("SendMessage", sent[turns-1]), "result.task.status.state", asking) })
			measure("a follow-up", func() {
				r.want(r.call("SendMessage", saying(id, `{}`, "x", `"historyLength":3`)), "result.task.status.state", asking, "result.task.history.#", "3")
			})
			measure("a streamed follow-up", func() {
				if answer := r.call("SendStreamingMessage", saying(id, `{}`, "x", noHistory)); !strings.Contains(string(answer.Body), asking) {
					r.Errorf("the stream was %s", answer)
				}
			})
			measure("a queued follow-up and GetTask", func() {
				r.want(r.call("SendMessage", saying(id, `{}`, "x", noHistory, immediately)), "result.task.status.state", submitted)
				time.Sleep(time.Second)
				r.want(r.call("GetTask", latest(id, 2)), "result.status.state", asking, "result.history.#", "2")
			})
		}, func(c *cluster.Cluster) { meter.Table, c.Table = c.Table, meter })
	}
	for name, units := range reads {
		if t.Logf("%s: %v", name, units); len(units) == 2 && units[1] > 1.25*units[0] {
			t.Errorf("after six times the turns, %s took read units %v", name, units)
		}
	}
}

func TestALongTaskForgetsNothing(t *testing.T) {
	run(t, "a short history is the end of the whole", func(r *rig) {
		r.code = func(_ context.Context, call *hosted.Call) error {
			n, _ := strconv.Atoi(call.Message.Text())
			for range n % 4 * 20 {
				_ = call.Progress("thinking")
			}
			return hosted.NeedInput(call.Message.Text() + strings.Repeat("?", n%7/6*100_000))
		}
		id, _ := r.converse(15)
		whole := r.get(id)
		for n := 1; n <= 30; n++ {
			kept := min(n, 29)
			r.want(r.call("GetTask", latest(id, n)), "result.status", whole.Get("result.status"),
				"result.history.#", strconv.Itoa(kept), "result.history.0", whole.Get(fmt.Sprint("result.history.", 29-kept)))
		}
	})
	run(t, "an early artifact is in every answer", func(r *rig) {
		id := r.call("SendMessage", saying("", `{"ask":true,"to":1}`, "x")).Get("result.task.id")
		for range 40 {
			r.want(r.call("SendMessage", saying(id, `{"to":0}`, "x", noHistory)), "result.task.artifacts.0.parts.0.text", "1")
		}
		r.want(r.call("GetTask", latest(id, 0)), "result.artifacts.0.parts.0.text", "1")
	})
	run(t, "any of its messages can be repeated, but not changed", func(r *rig) {
		id, sent := r.converse(40)
		for _, state := range []string{asking, canceled} {
			for _, i := range []int{0, 1, 20, 39} {
				again := strings.Replace(sent[i], inTask(""), inTask(id), 1)
				r.want(r.call("SendMessage", again), "result.task.status.state", state)
				r.want(r.call("SendMessage", strings.Replace(again, `"text":"`, `"text":"not `, 1)), "error.code", "-32602")
			}
			r.call("CancelTask", byID(id))
		}
		r.wantRuns(40)
	})
	run(t, "parameters too large for the head still count", func(r *rig) {
		r.Work(r.b.Worker)
		id, _ := r.converse(20)
		r.call("SendMessage", saying(id, `{"note":"`+strings.Repeat("x", 5000)+`"}`, "x", noHistory))
		for _, params := range []string{`{}`, `{"note":""}`, `{}`} {
			r.call("SendMessage", saying(id, params, "x", noHistory, immediately))
			time.Sleep(time.Second)
			r.want(r.call("GetTask", latest(id, 0)), "result.status.state", asking)
		}
		r.wantRuns(24)
	})
	run(t, "a skill can read all that was said", func(r *rig) {
		id, _ := r.converse(40)
		var history []*a2a.Message
		r.code = func(ctx context.Context, call *hosted.Call) (err error) {
			_ = call.Progress("reading")
			time.Sleep(time.Second)
			history, err = call.History(ctx)
			return err
		}
		r.want(r.call("SendMessage", saying(id, `{}`, "x", noHistory)), "result.task.status.state", completed)
		if len(history) != 80 || history[0].Text() != "0" || history[78].Text() != "39" || history[79].Text() != "More?" {
			r.Errorf("the history has %d messages, or the wrong ones", len(history))
		}
	})
}
