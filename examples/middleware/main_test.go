package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/identity/localissuer"
)

func TestTheExampleGreetsSupportOnly(t *testing.T) {
	issuer, err := localissuer.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	handler, err := newHandler("http://127.0.0.1", issuer)
	if err != nil {
		t.Fatal(err)
	}
	for group, want := range map[string]string{"support": "Hello alice, from the skill greet", "sales": "ACCESS_DENIED"} {
		token, err := issuer.Person("alice", []string{group}, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		r := httptest.NewRequest(http.MethodPost, "/rest/message:send",
			strings.NewReader(`{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"greet"}]}}`))
		r.Header.Set("Authorization", "Bearer "+token)
		w := httptest.NewRecorder()
		if handler.ServeHTTP(w, r); !strings.Contains(w.Body.String(), want) {
			t.Errorf("group %s: got %s, want %q", group, w.Body, want)
		}
	}
}
