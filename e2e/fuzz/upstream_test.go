package fuzz_test

import (
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/a2agate/a2agate/shared/app/gatetest"
)

const (
	goodCard = `{"name":"A","skills":[{"id":"echo","tags":["t"]}],"capabilities":{"streaming":true},
		"supportedInterfaces":[{"url":"http://0.0.0.0:9/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`
	alicesTask = `{"jsonrpc":"2.0","id":1,"result":{"task":{"id":"hers","contextId":"private","status":{"state":"TASK_STATE_INPUT_REQUIRED"}}}}`
	hello      = `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Hello"}]}}`
)

// An upstream answers without a socket, and notes where it was called.
type upstream struct {
	card, answer string
	origins      map[string]bool
}

func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	u.origins[r.URL.Scheme+"://"+r.URL.Host] = true
	w := httptest.NewRecorder()
	if r.Method == http.MethodGet {
		w.Body.WriteString(u.card)
	} else {
		w.Body.WriteString(u.answer)
	}
	return w.Result(), nil
}

func front(f *testing.F) (*stack, *upstream) {
	u := &upstream{card: goodCard, origins: map[string]bool{}}
	return start(f, func(s *stack) {
		s.platform.Transport = u
		s.project.Files = gatetest.Files("organization: {id: acme}\nagents:\n"+
			"- {id: a, root: true, sponsor: alice, message: {public: true}, upstream: {url: 'http://127.0.0.1/agent'}}", "")
	}), u
}

func FuzzUpstreamAnswers(f *testing.F) {
	s, u := front(f)
	f.Add(alicesTask)
	f.Add(`{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"No"}}`)
	for _, result := range []string{
		`{"task":{"id":"his","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"artifactId":"a","parts":[{"raw":"AA=="}]}]}}`,
		`{"kind":"task","id":"his","context_id":"private","status":{"state":"working","timestamp":"2027-01-01T00:00:00"}}`,
		`{"message":{"messageId":"m","taskId":"hers","role":"ROLE_AGENT","parts":[{"data":1}]}}`, "null", "{}",
	} {
		f.Add(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		s.reset(t)
		u.answer = alicesTask
		s.call(t, s.alice, "SendMessage", hello)
		u.answer = answer
		got := s.call(t, s.bob, "SendMessage", hello)
		for _, path := range []string{"task.id", "task.contextId", "message.taskId", "message.contextId"} {
			if id := got.Get("result." + path); id == "hers" && path[len(path)-3:] != "tId" || id == "private" && path[len(path)-3:] == "tId" {
				t.Fatalf("bob was given what is alice's: %v", got)
			}
		}
		if (got.Get("result") == "") == (got.Get("error.code") == "") {
			t.Fatalf("want a result or an error, got %v", got)
		}
		u.answer = `{"jsonrpc":"2.0","id":1,"result":` + gatetest.Answer{Body: []byte(alicesTask)}.Get("result.task") + `}`
		hers, his := s.call(t, s.alice, "GetTask", `{"id":"hers"}`), s.call(t, s.bob, "GetTask", `{"id":"hers"}`)
		if hers.Get("result.id") != "hers" || his.Get("error.code") != "-32001" {
			t.Fatalf("the task changed hands: alice got %v, and bob %v", hers, his)
		}
	})
}

func FuzzUpstreamCards(f *testing.F) {
	s, u := front(f)
	u.answer = alicesTask
	f.Add(goodCard)
	f.Add(`{"name":"Old","url":"//other.example/../%2e%2e/x?y#z","protocolVersion":"0.3.0","skills":[{"id":"a"},{"id":"a"},{}],"additionalInterfaces":[null]}`)
	f.Add(`{"Name":"A","url":"http://user@other.example:1","preferredTransport":"JSONRPC","capabilities":{"extensions":[{"uri":"u","params":1}]}}`)
	f.Fuzz(func(t *testing.T, card string) {
		s.reset(t)
		u.card = card
		s.call(t, s.alice, "SendMessage", hello)
		served := s.do(t, "", http.MethodGet, "/.well-known/agent-card.json", "")
		if len(u.origins) != 1 || !u.origins["http://127.0.0.1"] {
			t.Fatalf("the card led the gate to %v", u.origins)
		}
		if served.Status != http.StatusOK && card != goodCard {
			return
		}
		var ours struct {
			Interfaces []map[string]string `json:"supportedInterfaces"`
		}
		must(t, json.Unmarshal(served.Body, &ours))
		for _, offered := range ours.Interfaces {
			if url := offered["url"]; url != "http://127.0.0.1/a2a" && url != "http://127.0.0.1/rest" {
				t.Fatalf("the served card leads around the gate, to %s", url)
			}
		}
		if len(ours.Interfaces) == 0 {
			t.Fatalf("the served card leads nowhere: %v", served)
		}
	})
}
