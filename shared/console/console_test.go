package console_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/console"
)

func serve(tokenURL string, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	console.Handler(func(*http.Request) string { return tokenURL }).ServeHTTP(w, r)
	return w
}

func get(path string) *http.Request { return httptest.NewRequest(http.MethodGet, path, nil) }

func TestEveryAnswerIsLockedDown(t *testing.T) {
	for _, c := range []struct {
		method, path  string
		status        int
		header, value string
	}{
		{"GET", "/console", 200, "Cache-Control", "no-store"},
		{"HEAD", "/console", 200, "Content-Type", "text/html; charset=utf-8"},
		{"GET", "/console/main.js", 200, "Content-Type", "text/javascript; charset=utf-8"},
		{"GET", "/console/console.css", 200, "Content-Type", "text/css; charset=utf-8"},
		{"GET", "/console/", 302, "Location", "../console"},
		{"GET", "/console/nothing.js", 404, "ETag", ""},
		{"GET", "/console/../index.html", 404, "ETag", ""},
		{"POST", "/console", 405, "Allow", "GET, HEAD"},
	} {
		w := serve("", httptest.NewRequest(c.method, c.path, nil))
		if w.Code != c.status {
			t.Errorf("%s %s: HTTP %d, want %d", c.method, c.path, w.Code, c.status)
		}
		for name, want := range map[string]string{
			c.header: c.value, "X-Frame-Options": "DENY", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Set-Cookie": "",
		} {
			if got := w.Header().Get(name); got != want {
				t.Errorf("%s %s: %s is %q, want %q", c.method, c.path, name, got, want)
			}
		}
		for _, want := range []string{"default-src 'none';", "script-src 'self';", "frame-ancestors 'none';", "require-trusted-types-for 'script';"} {
			if policy := w.Header().Get("Content-Security-Policy"); !strings.Contains(policy, want) || strings.Contains(policy, "unsafe") {
				t.Errorf("%s %s: the policy is %q, want %s", c.method, c.path, policy, want)
			}
		}
	}
}

func TestPageConnectsOnlyToItselfAndTheTokenEndpoint(t *testing.T) {
	for tokenURL, want := range map[string]string{
		"":                                       "'self'",
		"https://login.example.com/oauth2/token": "'self' https://login.example.com",
		"https://login.example.com:8443?token":   "'self' https://login.example.com:8443",
		"https://example.com; script-src */t":    "'self'",
		"https://*.example.com/token":            "'self'",
		"https://example.com@example.org/token":  "'self'",
	} {
		if _, got, _ := strings.Cut(serve(tokenURL, get("/console")).Header().Get("Content-Security-Policy"), "connect-src "); got != want {
			t.Errorf("%q: connect-src is %q, want %q", tokenURL, got, want)
		}
	}
}

func TestPageNamesItsFilesRelativelyAndTheyRevalidate(t *testing.T) {
	links := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(serve("", get("/console")).Body.String(), -1)
	if len(links) == 0 {
		t.Fatal("the page names no files")
	}
	for _, link := range links {
		again := get("/" + link[1])
		again.Header.Set("If-None-Match", serve("", again).Header().Get("ETag"))
		if w := serve("", again); w.Code != http.StatusNotModified {
			t.Errorf("%s: HTTP %d, want 304", link[1], w.Code)
		}
	}
}
