package hosted_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/platform/blob"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

// scale is a table that notes the size of each item in it.
type scale struct {
	table.Table
	items map[table.Key]table.Item
}

func (s scale) Put(ctx context.Context, item table.Item) (table.Version, error) {
	s.items[item.Key] = item
	return s.Table.Put(ctx, item)
}

func (s scale) Delete(ctx context.Context, key table.Key, version table.Version) error {
	err := s.Table.Delete(ctx, key, version)
	if err == nil {
		delete(s.items, key)
	}
	return err
}

func (r *rig) echo(size int) string {
	r.code = func(_ context.Context, call *hosted.Call) error {
		return call.Add(a2a.Artifact{Parts: []a2a.Part{a2a.Text(call.Message.Parts[1].Text())}}) // a copy, so that it is stored too
	}
	send := withTexts(gatetest.Message("count", `{}`), strings.Repeat("x", size))
	return r.call("SendMessage", configured(send, `"historyLength":0`)).Get("result.task.id")
}

func chunks(delayMs int) func(*rig, int) {
	return func(r *rig, n int) {
		answer := r.call("SendMessage", gatetest.Message("count", fmt.Sprintf(`{"to":%d,"delayMs":%d}`, n, delayMs)))
		r.want(r.get(answer.Get("result.task.id")), "result.status.state", completed, fmt.Sprintf("result.artifacts.0.parts.%d.text", n-1), strconv.Itoa(n))
	}
}

func TestCostIsLinearInSize(t *testing.T) {
	turns := 1000
	if raceDetector {
		turns = 400
	}
	for name, test := range map[string]struct {
		size int
		make func(r *rig, size int)
	}{
		"message bytes": {4<<20 - 1000, func(r *rig, size int) {
			if got := len(r.get(r.echo(size)).Get("result.artifacts.0.parts.0.text")); got != size {
				r.Errorf("%d bytes came back", got)
			}
		}},
		"chunks at once":     {10_000, chunks(0)},
		"chunks 20 ms apart": {10_000, chunks(20)},
		"parts passed on to a subscriber": {80, func(r *rig, n int) {
			r.code = passOn(nil)
			r.Work(r.a.Worker)
			send := withTexts(gatetest.Message("count", `{}`), slices.Repeat([]string{noise(5000)}, n)...)
			if got := r.subscribe(r.b, r.call("SendMessage", configured(send, immediately)).Get("result.task.id"), 1000); len(got) <= n {
				r.Errorf("%d events came", len(got))
			}
		}},
		"turns": {turns, func(r *rig, n int) {
			var id string
			for range n {
				id = r.call("SendMessage", configured(gatetest.Message("count", `{"ask":true}`, inTask(id)), `"historyLength":0`)).Get("result.task.id")
			}
			r.want(r.get(id), "result.status.state", asking, "result.history.#", strconv.Itoa(2*n-1))
		}},
	} {
		var reads, units, bytes []float64
		for _, size := range []int{test.size / 4, test.size} {
			store, meter := scale{items: map[table.Key]table.Item{}}, new(tabletest.Meter)
			run(t, fmt.Sprint(size, " ", name), func(r *rig) {
				test.make(r, size)
				stored, usage := r.blobBytes(), meter.Take()
				for _, item := range store.items {
					stored += item.Size()
				}
				reads, units, bytes = append(reads, usage.ReadUnits), append(units, usage.WriteUnits), append(bytes, float64(stored))
				r.Logf("%d bytes stored, %+v", stored, usage)
			}, func(c *cluster.Cluster) {
				store.Table = c.Table
				meter.Table, c.Table = store, meter
			})
		}
		// Reads get more room, as the first turns have fewer pages to read ahead.
		if len(units) == 2 && (reads[1] > 4.5*reads[0] || units[1] > 4.2*units[0] || bytes[1] > 4.2*bytes[0]) {
			t.Errorf("four times the %s took read units %v, write units %v and bytes %v", name, reads, units, bytes)
		}
	}
}

func TestLargeTasks(t *testing.T) {
	run(t, "tiny parts count for the memory that they take", func(r *rig) {
		parts := slices.Repeat([]a2a.Part{a2a.Text("")}, 1000)
		r.code = func(_ context.Context, call *hosted.Call) (err error) {
			for stream, sent := call.Stream("dust"), 0; sent < 300 && err == nil; sent++ {
				err = stream.Send(parts...)
			}
			return err
		}
		r.want(r.call("SendMessage", gatetest.Message("count", `{}`)), "result.task.status.message.parts.0.text", "The task outgrew its limit of 32 MiB.")
	})
	run(t, "blobs expire with their task", func(r *rig) {
		expires := time.Now().Add(r.Agent.Retention)
		id, blobs := r.echo(1<<20), 0
		for key := range r.Blobs.Range {
			if blobs++; !key.(blob.Key).Expires.Equal(expires) {
				r.Errorf("the blob %v outlasts %v", key, expires)
			}
		}
		if blobs != 2 {
			r.Errorf("%d blobs, want the message and the artifact", blobs)
		}
		time.Sleep(r.Agent.Retention - time.Second)
		r.want(r.get(id), "result.status.state", completed)
		time.Sleep(time.Second)
		r.want(r.get(id), "error.code", "-32001")
	})
	run(t, "a list page is bounded", func(r *rig) {
		for range 6 {
			r.echo(900_000)
		}
		first := r.call("ListTasks", `{"includeArtifacts":true}`)
		r.want(first, "result.totalSize", "6", "result.tasks.#", "4")
		r.want(r.call("ListTasks", fmt.Sprintf(`{"pageToken":%q}`, first.Get("result.nextPageToken"))), "result.tasks.#", "2")
		r.Blobs.Clear() // a bare list reads none
		r.want(r.call("ListTasks", `{"historyLength":0}`), "result.tasks.#", "6")
	})
	run(t, "a task that outgrows its limit fails", func(r *rig) {
		r.Work(r.b.Worker)
		id := r.queue("count", `{"to":1,"padding":33554432}`)
		time.Sleep(time.Second)
		r.wantFailure(id, "32 MiB")
	})
}
