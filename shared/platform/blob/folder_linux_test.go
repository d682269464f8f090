package blob_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/blob"
)

func TestFolderGoesOnPastTheLargestFile(t *testing.T) {
	store, half := openDir(t, t.TempDir(), epoch), strings.Repeat("x", 1<<20)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2<<20 - 1, Max: usual.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	first := put(t, store, named("a"), half)
	if _, err := store.Put(t.Context(), named("b"), []byte(half)); err == nil {
		t.Error("a blob that did not fit was accepted")
	}
	holds(t, store, named("c"), put(t, store, named("c"), half), half)
	holds(t, store, named("a"), first, half)
}

func TestFolderHoldsOneFileOpen(t *testing.T) {
	dir := t.TempDir()
	store := openDir(t, dir, epoch)
	for days := range 5 {
		put(t, store, blob.Key{Name: "a", Expires: epoch().Add(time.Duration(days) * day)}, "x")
	}
	handles, err := filepath.Glob("/proc/self/fd/*")
	must(t, err)
	open := 0
	for _, handle := range handles {
		if path, _ := os.Readlink(handle); strings.HasPrefix(path, dir) {
			open++
		}
	}
	if open != 1 {
		t.Errorf("%d files are open", open)
	}
}
