package blob_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/blob"
)

func named(name string) blob.Key { return blob.Key{Name: name, Expires: epoch().Add(day)} }

func files(t *testing.T, dir string, want int) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil || len(paths) != want {
		t.Fatalf("the folder has %v, want %d files: %v", paths, want, err)
	}
	return paths
}

func holds(t *testing.T, store blob.Store, key blob.Key, place, want string) {
	t.Helper()
	if got, err := store.Get(t.Context(), key, place); err != nil || string(got) != want {
		t.Errorf("Get(%v) = %.20q, %v; want %.20q", key, got, err, want)
	}
}

func refuses(t *testing.T, store blob.Store, key blob.Key, place, cause string) {
	t.Helper()
	if got, err := store.Get(t.Context(), key, place); err == nil || got != nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("Get(%v, %q) = %q, %v; want an error that says %q", key, place, got, err, cause)
	}
}

func TestFolderKeepsBlobsApartInOneFile(t *testing.T) {
	dir := t.TempDir()
	store, places := openDir(t, dir, epoch), make([]string, 50)
	content := func(i int) string { return strings.Repeat(fmt.Sprint(i, " "), 100*i) }
	var writers sync.WaitGroup
	for i := range places {
		writers.Go(func() {
			var err error
			if places[i], err = store.Put(t.Context(), named(fmt.Sprint(i)), []byte(content(i))); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	files(t, dir, 1)
	restarted := openDir(t, dir, epoch)
	put(t, restarted, named("later"), "more")
	for i, place := range places {
		holds(t, restarted, named(fmt.Sprint(i)), place, content(i))
	}
}

func TestFolderDeletesExpiredBlobs(t *testing.T) {
	for _, trigger := range []string{"open", "write"} {
		dir, now := t.TempDir(), epoch()
		clock := func() time.Time { return now }
		store, places := openDir(t, dir, clock), map[blob.Key]string{}
		for minutes := range 60 {
			key := blob.Key{Name: "a", Expires: now.Add(time.Duration(60-minutes) * time.Minute)}
			places[key] = put(t, store, key, "x")
		}
		if now = now.Add(35 * time.Minute); trigger == "open" {
			store = openDir(t, dir, clock)
		} else {
			put(t, store, named("b"), "x")
		}
		for key, place := range places {
			if !key.Expires.Before(now) {
				holds(t, store, key, place, "x")
			} else if _, err := store.Get(t.Context(), key, place); now.Sub(key.Expires) > 10*time.Minute && !errors.Is(err, blob.ErrNotFound) {
				t.Errorf("after %s, Get(%v): %v", trigger, key, err)
			}
		}
	}
}

func TestFolderGivesNothingButTheBlob(t *testing.T) {
	dir := t.TempDir()
	store := openDir(t, dir, epoch)
	first, second := put(t, store, named("a"), "first"), put(t, store, named("b"), "other")
	refuses(t, store, named("a"), second, "damaged")
	refuses(t, store, named("a"), "../"+first, "damaged")
	refuses(t, store, named("a"), strings.Replace(first, "-0-5-", "-0-9223372036854775807-", 1), "too short")
	refuses(t, store, named("a"), strings.Replace(first, "-0-5-", "-0--5-", 1), "too short")

	// A power cut loses the end of the file, and then its content.
	path := files(t, dir, 1)[0]
	must(t, os.Truncate(path, 5))
	store = openDir(t, dir, epoch)
	put(t, store, named("c"), "third")
	holds(t, store, named("a"), first, "first")
	refuses(t, store, named("b"), second, "too short")
	must(t, os.WriteFile(path, make([]byte, 10), 0o600))
	refuses(t, store, named("a"), first, "damaged")
}

func TestFolderWritesNothingToAFileThatIsGone(t *testing.T) {
	dir := t.TempDir()
	store := openDir(t, dir, epoch)
	put(t, store, named("a"), "x")
	must(t, os.Remove(files(t, dir, 1)[0]))
	holds(t, store, named("b"), put(t, store, named("b"), "kept"), "kept")

	restored := filepath.Join(t.TempDir(), "copy")
	must(t, os.CopyFS(restored, os.DirFS(dir)))
	must(t, errors.Join(os.RemoveAll(dir), os.Rename(restored, dir)))
	holds(t, store, named("b2"), put(t, store, named("b2"), "kept"), "kept")

	must(t, os.RemoveAll(dir))
	if _, err := store.Put(t.Context(), named("c"), []byte("x")); err == nil {
		t.Error("a blob was accepted with no folder to hold it")
	}
	must(t, os.Mkdir(dir, 0o700))
	holds(t, store, named("d"), put(t, store, named("d"), "kept"), "kept")
}
