package bolttable_test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
)

func TestAFileThatCannotGrowIsStillRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	items := open(t, path, time.Now)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 3 << 20, Max: usual.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	stored := 0
	for ; stored < 100; stored++ {
		if _, err := items.Put(t.Context(), table.Item{Partition: "p", Sort: fmt.Sprint(stored), Format: 1, Data: make([]byte, 100_000)}); err != nil {
			break
		}
	}
	for range 3 {
		if got := len(contents(t, items, table.Query{})); got != stored || stored == 100 {
			t.Fatalf("%d items were stored, and %d are found", stored, got)
		}
	}
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if got := len(contents(t, open(t, killed(t, path), time.Now), table.Query{})); got != stored {
		t.Errorf("%d items were stored, and %d are found after a restart", stored, got)
	}
}
