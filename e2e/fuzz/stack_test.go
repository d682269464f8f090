// Package fuzz_test fuzzes the parsers that have no door of their own, through a
// whole stack's handlers. The other targets are beside their parsers.
package fuzz_test

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
)

const internalError = "-32603"

type stack struct {
	http.Handler
	project    app.Project
	platform   app.Platform
	alice, bob string
}

// start serves the sample agent, unless adjust says otherwise.
func start(f *testing.F, adjust ...func(*stack)) *stack {
	data, err := local.Open(f.TempDir(), time.Now)
	must(f, err)
	f.Cleanup(func() { _ = data.Close() })
	s := &stack{project: agent.Project(), platform: data.Platform}
	s.project.OnError = func(context.Context, error) {}
	s.platform.BaseURL = "http://127.0.0.1"
	s.alice, err = data.Issuer.Person("alice", []string{"support", "admins"}, 1000*time.Hour)
	must(f, err)
	s.bob, err = data.Issuer.Person("bob", []string{"support"}, 1000*time.Hour)
	must(f, err)
	for _, change := range adjust {
		change(s)
	}
	s.reset(f)
	return s
}

// reset starts a new instance on an empty table.
func (s *stack) reset(t testing.TB) {
	s.platform.Table = memtable.New(time.Now)
	server, err := local.NewServer(s.project, s.platform)
	must(t, err)
	s.Handler = server
}

// do fails the test for an answer that is not JSON.
func (s *stack) do(t testing.TB, token, method, path, body string) gatetest.Answer {
	t.Helper()
	request, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	s.ServeHTTP(w, request)
	answer := gatetest.Answer{Status: w.Code, Body: w.Body.Bytes()}
	if !jsontext.Value(answer.Body).IsValid() {
		t.Fatalf("not JSON: %v", answer)
	}
	return answer
}

func (s *stack) call(t testing.TB, token, method, params string) gatetest.Answer {
	t.Helper()
	return s.do(t, token, http.MethodPost, "/a2a", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
