package bolttable_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/bolttable"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// killed returns a copy of an open table's files, which is what its process would leave if it were killed.
func killed(t *testing.T, path string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Dir(path))))
	return filepath.Join(dir, filepath.Base(path))
}

func put(t *testing.T, items table.Table, sort string, data []byte) {
	t.Helper()
	_, err := items.Put(t.Context(), table.Item{
		Key: table.Key{Partition: "p", Sort: sort}, Index: table.Key{Partition: "p", Sort: sort}, Version: table.AnyVersion, Format: 1, Data: data,
	})
	must(t, err)
}

// contents describes the items that a query of the partition "p" finds.
func contents(t *testing.T, items table.Table, query table.Query) (found []string) {
	t.Helper()
	query.Partition = "p"
	for item, err := range items.Query(t.Context(), query) {
		must(t, err)
		found = append(found, fmt.Sprintf("%s %d %.8s", item.Sort, len(item.Data), item.Data))
	}
	return found
}

func TestItAgreesWithMemoryThroughDeletesAndKills(t *testing.T) {
	const keys, steps = 1500, 12_000
	path, random := filepath.Join(t.TempDir(), "db"), rand.New(rand.NewPCG(7, 1))
	file, memory := open(t, path, time.Now), memtable.New(time.Now)
	key := func(n int) string { return fmt.Sprintf("%04d", n) }
	compare := func(step int, query table.Query) {
		if got, want := contents(t, file, query), contents(t, memory, query); !slices.Equal(got, want) {
			t.Fatalf("at step %d, %+v found %d items, want %d", step, query, len(got), len(want))
		}
	}
	for step := range steps {
		at := random.IntN(keys)
		switch roll := random.IntN(1000); {
		case roll < 2:
			path = killed(t, path)
			file = open(t, path, time.Now)
			compare(step, table.Query{})
		case roll < 10: // A run of deletes empties whole pages, which bbolt keeps until a commit.
			for n := range random.IntN(300) {
				for _, items := range []table.Table{file, memory} {
					must(t, items.Delete(t.Context(), table.Key{Partition: "p", Sort: key(at + n)}, table.AnyVersion))
				}
			}
			compare(step, table.Query{Descending: true, Index: random.IntN(2) == 0})
		case roll < 50:
			compare(step, table.Query{
				From: key(at), Before: key(at + 1 + random.IntN(400)), Descending: random.IntN(2) == 0, Index: random.IntN(2) == 0, PageSize: random.IntN(40),
			})
		default:
			data := fmt.Appendf(nil, "%-*d", []int{8, 300, 300, 3000}[random.IntN(4)], step)
			put(t, file, key(at), data)
			put(t, memory, key(at), data)
		}
	}
}

func TestATableThatHasJustBeenEmptiedHasNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	items := open(t, path, time.Now)
	for n := range 200 {
		put(t, items, fmt.Sprint(n), make([]byte, 300))
	}
	must(t, items.Close())
	items = open(t, path, time.Now)
	for n := range 200 {
		must(t, items.Delete(t.Context(), table.Key{Partition: "p", Sort: fmt.Sprint(n)}, table.AnyVersion))
	}
	if got := contents(t, items, table.Query{Descending: true}); len(got) > 0 {
		t.Errorf("found %v", got)
	}
}

func TestAKillDuringAWriteLosesOnlyThatWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	items := open(t, path, time.Now)
	put(t, items, "kept", []byte("whole"))
	before, err := os.ReadFile(path + "-journal")
	must(t, err)
	put(t, items, "torn", []byte("half"))
	after, err := os.ReadFile(path + "-journal")
	must(t, err)
	for end := len(before); end < len(after); end += 17 {
		// What was to be overwritten may be nothing, or an older journal's bytes.
		for _, rest := range []int{0, len(after) - end} {
			copied := killed(t, path)
			must(t, os.WriteFile(copied+"-journal", append(after[:end:end], slices.Repeat([]byte{1}, rest)...), 0o600))
			reopened := open(t, copied, time.Now)
			if got, listed := contents(t, reopened, table.Query{}), contents(t, reopened, table.Query{Index: true}); !slices.Equal(got, []string{"kept 5 whole"}) || len(listed) != 1 {
				t.Fatalf("cut at %d, the table has %v and the index %v", end, got, listed)
			}
		}
	}
}

func TestAnOldJournalUndoesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	items := open(t, path, time.Now)
	put(t, items, "key", []byte("old"))
	old, err := os.ReadFile(path + "-journal")
	must(t, err)
	put(t, items, "key", []byte("new"))
	must(t, items.Close())
	must(t, os.WriteFile(path+"-journal", old, 0o600))
	if got := contents(t, open(t, path, time.Now), table.Query{}); !slices.Equal(got, []string{"key 3 new"}) {
		t.Errorf("found %v", got)
	}
}

func TestDeletingTheFileStartsAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	put(t, open(t, path, time.Now), "key", nil)
	path = killed(t, path)
	must(t, os.Remove(path))
	for range 2 {
		items := open(t, path, time.Now)
		if _, err := items.Get(t.Context(), table.Key{Partition: "p", Sort: "key"}); !errors.Is(err, table.ErrNotFound) {
			t.Errorf("Get: %v", err)
		}
		path = killed(t, path)
	}
}

// A table in long use opens its files anew now and then. Renaming the file shows when.
func TestNothingIsLostWhenTheFilesAreOpenedAnew(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	items, memory := open(t, path, time.Now), memtable.New(time.Now)
	must(t, os.Rename(path, path+"-away"))
	for n := 0; ; n++ {
		if n%1000 == 0 {
			put(t, items, fmt.Sprint(n%70_000), fmt.Appendf(nil, "%-900d", n))
			put(t, memory, fmt.Sprint(n%70_000), fmt.Appendf(nil, "%-900d", n))
		}
		if _, err := items.Get(t.Context(), table.Key{Partition: "p", Sort: "0"}); errors.Is(err, os.ErrNotExist) {
			break
		} else if err != nil || n > 300_000 {
			t.Fatalf("after %d reads: %v", n, err)
		}
	}
	must(t, os.Rename(path+"-away", path))
	if _, err := bolttable.Open(path, time.Now); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatalf("opening the file between two of its openings: %v", err)
	}
	put(t, items, "later", nil)
	put(t, memory, "later", nil)
	want := contents(t, memory, table.Query{})
	for name, after := range map[string]table.Table{"in use": items, "killed": open(t, killed(t, path), time.Now)} {
		if got := contents(t, after, table.Query{}); !slices.Equal(got, want) {
			t.Errorf("%s, it has %v, want %v", name, got, want)
		}
	}
	must(t, items.Close())
	if _, err := items.Get(t.Context(), table.Key{Partition: "p", Sort: "0"}); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a closed table answered %v", err)
	}
}
