package iam_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// A flaky table fails the call that counts fuse down to zero. If landing is set,
// a write takes effect before it fails.
type flaky struct {
	table.Table
	fuse    atomic.Int64
	landing bool
}

func (f *flaky) install(p *app.Platform) { f.Table, p.Table = p.Table, f }

func (f *flaky) fault() error {
	if f.fuse.Add(-1) == 0 {
		return errors.New("table-internals")
	}
	return nil
}

func (f *flaky) GetAll(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	if err := f.fault(); err != nil {
		return nil, err
	}
	return f.Table.GetAll(ctx, keys)
}

func (f *flaky) Put(ctx context.Context, item table.Item) (version table.Version, err error) {
	fault := f.fault()
	if fault == nil || f.landing {
		version, err = f.Table.Put(ctx, item)
	}
	if fault != nil {
		return table.Absent, fault
	}
	return version, err
}

func (f *flaky) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	if err := f.fault(); err != nil {
		return func(yield func(table.Item, error) bool) { yield(table.Item{}, err) }
	}
	return f.Table.Query(ctx, query)
}

func TestAStoreFaultAdmitsNothingMoreAndSaysNothing(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(h held, id string)
		runs    int64
	}{
		"not asked": {func(held, string) {}, 0},
		"approved":  {func(h held, id string) { ok(h.alice.ApproveConfirmation(h.ctx, id)) }, 1},
		"approved, but the agent is suspended": {func(h held, id string) {
			ok(h.alice.ApproveConfirmation(h.ctx, id))
			ok(h.admin.SuspendAgent(h.ctx, "desk"))
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for _, landing := range []bool{false, true} {
				for call, reached := int64(1), true; reached; call++ {
					store := &flaky{landing: landing}
					h := newHeld(t, store.install)
					params := `{"n":1}`
					if c.prepare(h, h.ask(params)); name == "not asked" {
						params = "{}"
					}
					store.fuse.Store(call)
					answer := h.as(h.session).Send("docs/write", params)
					reached = store.fuse.Swap(0) <= 0
					h.as(h.session).Send("docs/write", params)
					if h.runs.Load() > c.runs || !reached && h.runs.Load() != c.runs || strings.Contains(answer.String(), "table-internals") {
						t.Errorf("with call %d failing, %d runs and %v", call, h.runs.Load(), answer)
					}
				}
			}
		})
	}
}
