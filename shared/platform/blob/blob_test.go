package blob_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/a2agate/a2agate/shared/platform/blob"
	"github.com/a2agate/a2agate/shared/platform/blob/dirblob"
	"github.com/a2agate/a2agate/shared/platform/blob/s3blob"
	"github.com/a2agate/a2agate/shared/platform/internal/awstest"
)

const day = 24 * time.Hour

func epoch() time.Time { return time.Unix(1_800_000_000, 0) }

// bucket is as much of S3 as s3blob uses.
type bucket struct {
	mu      sync.Mutex
	objects map[string][]byte
	lastTag string
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.Method == http.MethodPut {
		b.objects[r.URL.Path], _ = io.ReadAll(r.Body)
		b.lastTag = r.Header.Get("X-Amz-Tagging")
	} else if data, ok := b.objects[r.URL.Path]; ok {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	} else {
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	}
}

func openS3(t *testing.T) (blob.Store, *bucket) {
	t.Helper()
	b := &bucket{objects: map[string][]byte{}}
	return s3blob.New(s3.NewFromConfig(awstest.Serve(t, b), func(o *s3.Options) { o.UsePathStyle = true }), "blobs", epoch), b
}

func openDir(t *testing.T, dir string, now func() time.Time) blob.Store {
	t.Helper()
	store, err := dirblob.Open(dir, now)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, store blob.Store, key blob.Key, data string) (place string) {
	t.Helper()
	place, err := store.Put(t.Context(), key, []byte(data))
	must(t, err)
	return place
}

func TestContract(t *testing.T) {
	inS3, _ := openS3(t)
	soon := epoch().Add(day)
	for name, store := range map[string]blob.Store{"s3blob": inS3, "dirblob": openDir(t, t.TempDir(), epoch)} {
		t.Run(name, func(t *testing.T) {
			blobs := map[blob.Key]string{
				{Name: "a", Expires: soon}:                      "lower",
				{Name: "A", Expires: soon}:                      "upper",
				{Name: "a", Expires: soon.Add(time.Second)}:     "later",
				{Name: "a/b", Expires: soon}:                    "",
				{Name: strings.Repeat("n", 512), Expires: soon}: strings.Repeat("\xff", 4<<20),
			}
			places := map[blob.Key]string{}
			for key, data := range blobs {
				if _, err := store.Get(t.Context(), key, ""); !errors.Is(err, blob.ErrNotFound) {
					t.Errorf("Get(%v) before Put: %v", key, err)
				}
				places[key] = put(t, store, key, data)
			}
			for key, want := range blobs {
				place := places[key]
				key.Expires = key.Expires.Add(time.Millisecond)
				if got, err := store.Get(t.Context(), key, place); err != nil || string(got) != want {
					t.Errorf("Get(%v) = %.20q, %v", key, got, err)
				}
			}
			for _, key := range []blob.Key{
				{Expires: soon},
				{Name: "../a", Expires: soon},
				{Name: strings.Repeat("n", 513), Expires: soon},
				{Name: "a"},
				{Name: "a", Expires: epoch().Add(blob.MaxLife + time.Second)},
			} {
				if _, err := store.Put(t.Context(), key, nil); err == nil {
					t.Errorf("Put(%v) was accepted", key)
				}
			}
		})
	}
}

func TestS3TagCoversTheLife(t *testing.T) {
	store, b := openS3(t)
	for life, want := range map[time.Duration]string{day: "days=1", day + time.Second: "days=8", 9 * day: "days=32", blob.MaxLife: "days=366"} {
		put(t, store, blob.Key{Name: "a", Expires: epoch().Add(life)}, "x")
		b.mu.Lock()
		if b.lastTag != want {
			t.Errorf("a life of %v is tagged %q, want %q", life, b.lastTag, want)
		}
		b.mu.Unlock()
	}
}
