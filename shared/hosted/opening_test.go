package hosted_test

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

// noise returns text that does not compress.
func noise(size int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), []byte(nil)
	for len(text) < size {
		text = strconv.AppendUint(text, random.Uint64(), 36)
	}
	return string(text[:size])
}

func TestALargeFirstMessage(t *testing.T) {
	text := noise(60 << 10)
	send := withTexts(gatetest.Message("count", `{"to":3,"delayMs":1000}`), text)

	meter := new(tabletest.Meter)
	run(t, "is written once by a slow skill", func(r *rig) {
		r.want(r.get(r.call("SendMessage", send).Get("result.task.id")), "result.status.state", completed, "result.history.0.parts.1.text", text)
		if usage := meter.Take(); usage.WriteUnits > 80 {
			r.Errorf("60 KiB took %v write units", usage.WriteUnits)
		}
	}, func(c *cluster.Cluster) { meter.Table, c.Table = c.Table, meter })

	store := scale{items: map[table.Key]table.Item{}}
	weighed := func(c *cluster.Cluster) { clear(store.items); store.Table, c.Table = c.Table, &store }
	run(t, "leaves nothing more when it is repeated", func(r *rig) {
		id := r.call("SendMessage", send).Get("result.task.id")
		items := len(store.items)
		r.want(r.call("SendMessage", send), "result.task.id", id, "result.task.history.0.parts.1.text", text)
		if r.wantRuns(1); len(store.items) != items {
			r.Errorf("%d items became %d", items, len(store.items))
		}
	}, weighed)
	run(t, "leaves nothing when it is refused", func(r *rig) {
		r.want(r.call("SendMessage", gatetest.Message("count", `{}`)), "result.task.status.state", completed)
		clear(store.items)
		r.want(r.b.Call(r.Context(), "alice", "SendStreamingMessage", send), "error.code", "-32053")
		if len(store.items) > 0 {
			r.Errorf("%d items are left", len(store.items))
		}
	}, weighed, func(c *cluster.Cluster) {
		c.Guarded, c.Agent.RateLimit = true, &config.RateLimit{Requests: 1, Per: time.Hour}
	})
	run(t, "is kept when its head lands unheard", func(r *rig) {
		writes := 0
		deaf := r.Instance(func(op cluster.Op, do func() error) error {
			if op == cluster.Write {
				if writes++; writes == 2 {
					return errors.Join(do(), errOutage)
				}
			}
			return do()
		})
		id := deaf.Call(r.Context(), "alice", "SendMessage", send).Get("result.task.id")
		r.want(r.get(id), "result.status.state", completed, "result.history.0.parts.1.text", text)
	})
}
