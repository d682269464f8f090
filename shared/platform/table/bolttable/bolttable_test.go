package bolttable_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/bolttable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

func open(tb testing.TB, path string, now func() time.Time) *bolttable.Table {
	tb.Helper()
	items, err := bolttable.Open(path, now)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = items.Close() })
	return items
}

func TestContract(t *testing.T) {
	tabletest.Contract(t, func(t *testing.T, now func() time.Time) table.Table {
		return open(t, filepath.Join(t.TempDir(), "db"), now)
	})
}

func TestReopeningKeepsOnlyLiveItems(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "db"), time.Unix(1_800_000_000, 0)
	clock := func() time.Time { return now }
	items := open(t, path, clock)
	for sort, life := range map[string]time.Duration{"brief": time.Second, "lasting": time.Hour} {
		item := table.Item{Partition: "p", Sort: sort, Format: 1, Expires: now.Add(life), Data: make([]byte, 9000)}
		if _, err := items.Put(t.Context(), item); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := bolttable.Open(path, clock); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("opening a held file: %v", err)
	}
	if err := items.Close(); err != nil {
		t.Fatal(err)
	}
	now = now.Add(time.Minute)
	items = open(t, path, clock)
	now = now.Add(-time.Minute) // Whatever is still stored comes back to life.
	for sort, want := range map[string]error{"brief": table.ErrNotFound, "lasting": nil} {
		if _, err := items.Get(t.Context(), table.Key{Partition: "p", Sort: sort}); !errors.Is(err, want) {
			t.Errorf("Get(%s): %v, want %v", sort, err, want)
		}
	}
}

// BenchmarkCreateAndUpdate makes a task's two writes, which move its index key.
func BenchmarkCreateAndUpdate(b *testing.B) {
	for _, size := range []int{500, 64 << 10, 190 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			items := open(b, filepath.Join(b.TempDir(), "db"), time.Now)
			data, tick := make([]byte, size), 0
			for b.Loop() {
				item := table.Item{Partition: rand.Text(), Sort: "head", Format: 1, Data: data}
				for range 2 {
					tick++
					item.Index = table.Key{Partition: "owner", Sort: fmt.Sprintf("%012d", tick)}
					var err error
					if item.Version, err = items.Put(b.Context(), item); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
