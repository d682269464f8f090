package card_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/card"
)

// A source signs cards that live an hour and name their attempt.
type source struct {
	now      time.Time
	attempts int
	broken   bool
	log      strings.Builder
}

func (s *source) attestor() *card.Attestor {
	return card.NewAttestor(func(context.Context) (card.Signed, error) {
		s.attempts++
		if s.broken {
			return card.Signed{}, errors.New("the key is disabled")
		}
		return card.Signed{
			Card: fmt.Appendf(nil, `"narrow %d"`, s.attempts), Wide: fmt.Appendf(nil, `"wide %d"`, s.attempts),
			IssuedAt: s.now, ExpiresAt: s.now.Add(time.Hour),
		}, nil
	}, card.Options{Now: func() time.Time { return s.now }, Logger: slog.New(slog.NewTextHandler(&s.log, nil))})
}

func request(t *testing.T, h http.Handler, method, target, header, value string) *httptest.ResponseRecorder {
	t.Helper()
	r, w := httptest.NewRequestWithContext(t.Context(), method, target, nil), httptest.NewRecorder()
	if header != "" {
		r.Header.Set(header, value)
	}
	h.ServeHTTP(w, r)
	return w
}

func TestRenewalTimeline(t *testing.T) {
	s := new(source)
	attestor := s.attestor()
	for _, step := range []struct {
		at          string
		broken      bool
		attempts    int
		body, cache string
	}{
		{"0s", false, 1, "wide 1", "max-age=300,"},
		{"48m", false, 1, "wide 1", "max-age=300,"},
		{"48m1s", true, 2, "wide 1", "max-age=300,"},
		{"48m5s", true, 2, "wide 1", "max-age=300,"},
		{"59m30.5s", true, 3, "wide 1", "max-age=29,"},
		{"60m", true, 4, "Try again", "no-store"},
		{"60m4s", false, 4, "Try again", "no-store"},
		{"60m5s", false, 5, "wide 5", "max-age=300,"},
		{"108m6s", false, 6, "wide 6", "max-age=300,"},
	} {
		s.now, s.broken = start().Add(must(time.ParseDuration(step.at))), step.broken
		w := request(t, attestor, http.MethodGet, "/", "", "")
		if s.attempts != step.attempts || !strings.Contains(w.Body.String(), step.body) ||
			!strings.Contains(w.Header().Get("Cache-Control"), step.cache) ||
			(w.Code == http.StatusServiceUnavailable) != (step.cache == "no-store") {
			t.Errorf("at %s: %d attempts, %d %v %s", step.at, s.attempts, w.Code, w.Header(), w.Body)
		}
	}
	if logged := strings.Count(s.log.String(), "the key is disabled"); logged != 3 {
		t.Errorf("%d failures logged, want 3", logged)
	}
}

func TestConcurrentRequestsShareOneSigning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signings := 0
		attestor := card.NewAttestor(func(ctx context.Context) (card.Signed, error) {
			signings++
			time.Sleep(time.Second)
			return card.Signed{Card: []byte(`{}`), IssuedAt: time.Now(), ExpiresAt: time.Now().Add(time.Hour)}, ctx.Err()
		}, card.Options{})
		for round := 1; round <= 2; round++ {
			var group sync.WaitGroup
			first, leave := context.WithCancel(t.Context())
			group.Go(func() { _, _ = attestor.Cards(first) })
			synctest.Wait()
			leave()
			for range 20 {
				group.Go(func() {
					if _, err := attestor.Cards(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			group.Wait()
			if signings != round {
				t.Errorf("%d signings after round %d", signings, round)
			}
			time.Sleep(50 * time.Minute)
		}
	})
}

func TestServing(t *testing.T) {
	attestor := (&source{now: start()}).attestor()
	tag := request(t, attestor, http.MethodGet, "/", "", "").Header().Get("ETag")
	for name, tc := range map[string]struct {
		method, target, header, value string
		status                        int
		body, replyHeader, replyValue string
	}{
		"no version":        {"GET", "/any/path", "", "", 200, `"wide 1"`, "Vary", "A2A-Version"},
		"0.3":               {"GET", "/", "A2A-Version", "0.3", 200, `"wide 1"`, "Content-Type", "application/json"},
		"1.0":               {"GET", "/", "A2A-Version", "1.0", 200, `"narrow 1"`, "Vary", "A2A-Version"},
		"cached":            {"GET", "/", "If-None-Match", `"x", W/` + tag, 304, "", "ETag", tag},
		"other card cached": {"GET", "/?A2A-Version=1.0", "If-None-Match", tag, 200, `"narrow 1"`, "Vary", "A2A-Version"},
		"dated":             {"GET", "/", "", "", 200, `"wide 1"`, "Last-Modified", "Wed, 02 Jan 2030 03:04:05 GMT"},
		"head":              {"HEAD", "/", "", "", 200, "", "Content-Length", "8"},
		"preflight":         {"OPTIONS", "/", "", "", 204, "", "Access-Control-Allow-Headers", "*, Authorization"},
		"post":              {"POST", "/", "", "", 405, `{"error":"Use GET to fetch the agent card."}`, "Allow", "GET, HEAD, OPTIONS"},
	} {
		w := request(t, attestor, tc.method, tc.target, tc.header, tc.value)
		if w.Code != tc.status || w.Body.String() != tc.body || w.Header().Get(tc.replyHeader) != tc.replyValue ||
			w.Header().Get("Access-Control-Allow-Origin") != "*" {
			t.Errorf("%s: %d %v %s", name, w.Code, w.Header(), w.Body)
		}
	}
}
