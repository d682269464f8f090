package delegation_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/delegation"
)

// numbering issues "1", "2" and so on, after a second, for life. It fails the
// calls up to failures.
func numbering(life time.Duration, failures int64) *delegation.Cache {
	var calls atomic.Int64
	return delegation.NewCache(func(ctx context.Context, _ string, _ []string) (string, time.Time, error) {
		n := calls.Add(1)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return "", time.Time{}, ctx.Err()
		}
		if n <= failures {
			return "", time.Time{}, errors.New("down")
		}
		return strconv.FormatInt(n, 10), time.Now().Add(life), nil
	}, nil)
}

func TestCacheReusesATokenUntilItNearsItsEnd(t *testing.T) {
	for _, c := range []struct {
		life, wait int // seconds
		audience   string
		scopes     []string
		want       string
	}{
		{300, 239, "x", []string{"b", "a", "b"}, "1"},
		{300, 240, "x", []string{"a", "b"}, "2"},
		{30, 19, "x", []string{"a", "b"}, "1"},
		{30, 20, "x", []string{"a", "b"}, "2"},
		{300, 0, "y", []string{"a", "b"}, "2"},
		{300, 0, "x", []string{"a"}, "2"},
		{300, 0, "x", []string{"a b"}, "2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			cache := numbering(time.Duration(c.life)*time.Second, 0)
			must(cache.Token(t.Context(), "x", "a", "b"))
			time.Sleep(time.Duration(c.wait) * time.Second)
			if got := must(cache.Token(t.Context(), c.audience, c.scopes...)); got != c.want {
				t.Errorf("%+v: got token %s", c, got)
			}
		})
	}
}

func TestConcurrentCallsShareOneRequest(t *testing.T) {
	for _, c := range []struct {
		name         string
		failures     int64
		patience     time.Duration
		shared, next string
	}{
		{"success", 0, time.Minute, "1", "1"},
		{"a failure is shared and not kept", 1, time.Minute, "", "2"},
		{"the first caller leaves", 0, time.Millisecond, "2", "2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			cache := numbering(time.Hour, c.failures)
			ctx, cancel := context.WithTimeout(t.Context(), c.patience)
			defer cancel()
			var group sync.WaitGroup
			group.Go(func() { _, _ = cache.Token(ctx, "x") })
			synctest.Wait()
			for range 8 {
				group.Go(func() {
					if got, err := cache.Token(t.Context(), "x"); got != c.shared || (err != nil) != (got == "") {
						t.Errorf("%s: got %q, %v", c.name, got, err)
					}
				})
			}
			group.Wait()
			if got := must(cache.Token(t.Context(), "x")); got != c.next {
				t.Errorf("%s: then got %q", c.name, got)
			}
		})
	}
}

func TestAFullCacheDropsTheOldestToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := numbering(time.Hour, 0)
		for i := range 1025 {
			must(cache.Token(t.Context(), strconv.Itoa(i+1)))
		}
		if kept, dropped := must(cache.Token(t.Context(), "2")), must(cache.Token(t.Context(), "1")); kept != "2" || dropped != "1026" {
			t.Errorf("got tokens %s and %s", kept, dropped)
		}
	})
}

func TestCacheRefusesAnExpiredToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if got, err := numbering(0, 0).Token(t.Context(), "x"); err == nil {
			t.Errorf("got %q", got)
		}
	})
}
