package keys_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/keys"
)

// A site answers every request in memory, after a delay.
type site struct {
	status   int
	body     string
	delay    time.Duration
	requests int
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	s.requests++
	select {
	case <-time.After(s.delay):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	w := httptest.NewRecorder()
	w.Header().Set("Location", "/moved")
	w.WriteHeader(s.status)
	_, err := io.WriteString(w, s.body)
	return w.Result(), err
}

func (s *site) remote(url string) *keys.Remote {
	return keys.NewRemote(url, keys.RemoteOptions{Client: &http.Client{Transport: s}})
}

func listing(id string) string { return `{"keys":[{` + point + `,"kid":"` + id + `"}]}` }

func TestRemoteFetchesOnlyWhenItMust(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{}
		remote := s.remote("https://a.test/keys")
		for _, step := range []struct {
			name           string
			seconds        int
			status         int
			published, ask string
			want           error
			requests       int
		}{
			{"first use", 0, 200, "a", "a", nil, 1},
			{"new key, too soon", 29, 200, "b", "b", keys.ErrUnknownKey, 1},
			{"new key", 1, 200, "b", "b", nil, 2},
			{"withdrawn key", 0, 200, "b", "a", keys.ErrUnknownKey, 2},
			{"unknown key in an outage", 30, 500, "b", "c", keys.ErrFetch, 3},
			{"which is not hammered", 29, 500, "b", "c", keys.ErrFetch, 3},
			{"known key in an outage", 240, 500, "b", "b", nil, 3},
			{"expired set in an outage", 1, 500, "b", "b", keys.ErrFetch, 4},
			{"nor is this", 1, 200, "b", "b", keys.ErrFetch, 4},
			{"recovery", 1, 200, "b", "b", nil, 5},
		} {
			time.Sleep(time.Duration(step.seconds) * time.Second)
			s.status, s.body = step.status, listing(step.published)
			if _, _, err := remote.Key(t.Context(), step.ask); !errors.Is(err, step.want) || s.requests != step.requests {
				t.Fatalf("%+v: got %v after %d requests", step, err, s.requests)
			}
		}
	})
}

func TestRemoteBoundsItsFetch(t *testing.T) {
	for _, c := range []struct {
		name, url string
		site      site
		want      string
		requests  int
	}{
		{"redirect", "https://a.test", site{status: 302}, "HTTP 302", 1},
		{"too large", "https://a.test", site{status: 200, body: listing("a") + strings.Repeat(" ", 256<<10)}, "256 KiB", 1},
		{"too slow", "https://a.test", site{status: 200, delay: 6 * time.Second}, "deadline", 1},
		{"not a key set", "http://127.0.0.1", site{status: 200, body: "{}"}, "not a JWKS", 1},
		{"plain http", "http://localhost.a.test", site{}, "https", 0},
		{"a file", "file://localhost/keys", site{}, "https", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, _, err := c.site.remote(c.url).Key(t.Context(), "a")
			if !errors.Is(err, keys.ErrFetch) || !strings.Contains(err.Error(), c.want) || c.site.requests != c.requests {
				t.Errorf("%s: got %v after %d requests", c.name, err, c.site.requests)
			}
		})
	}
}

func TestAFetchIsSharedAndOutlivesItsStarter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{status: 200, body: listing("a"), delay: time.Second}
		remote := s.remote("https://a.test/keys")
		results := make(chan error)
		find := func(ctx context.Context) {
			_, _, err := remote.Key(ctx, "a")
			results <- err
		}
		leaving, leave := context.WithCancel(t.Context())
		for _, ctx := range []context.Context{leaving, leaving, t.Context(), t.Context()} {
			go find(ctx)
			synctest.Wait()
		}
		leave()
		if err := <-results; !errors.Is(err, context.Canceled) {
			t.Errorf("the waiter who left got %v", err)
		}
		if err := errors.Join(<-results, <-results, <-results); err != nil || s.requests != 1 {
			t.Errorf("the others got %v after %d requests", err, s.requests)
		}
	})
}
