package e2e_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func TestBadInputStoresNothing(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{options: "maxBodyBytes: 20000"})
	send := func(members string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":` + message("m", members) + `}`
	}
	const echo = `"parts":[{"text":"echo"}]`
	good := send(echo)
	for _, test := range []struct {
		name, route, header, body string
		status                    int
		code                      a2a.Code // in HTTP+JSON, the status again
		says                      string
	}{
		{"GET", "GET /a2a", "", "", 405, a2a.InvalidRequest, "use POST"},
		{"PUT", "PUT /a2a", "", good, 405, a2a.InvalidRequest, "use POST"},
		{"oversize", "POST /a2a", "", good + strings.Repeat(" ", 20001-len(good)), 413, a2a.InvalidRequest, "20000"},
		{"empty", "POST /a2a", "", "", 200, a2a.ParseError, "ends too soon"},
		{"batch", "POST /a2a", "", "[" + good + "]", 200, a2a.InvalidRequest, "Batches"},
		{"duplicate", "POST /a2a", "", send(echo + "," + echo), 200, a2a.ParseError, "duplicate"},
		{"look-alike", "POST /a2a", "", send(echo + `,"TaskID":"t"`), 200, a2a.InvalidParams, "spelt"},
		{"look-alike skillId", "POST /a2a", "", send(echo + `,"metadata":{"SkillID":"guarded"}`), 200, a2a.InvalidParams, "spelt"},
		{"depth", "POST /a2a", "", send(echo + `,"x":` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000)), 200, a2a.InvalidRequest, "deep"},
		{"invalid UTF-8", "POST /a2a", "", send(echo + ",\"x\":\"\xff\""), 200, a2a.ParseError, "UTF-8"},
		{"byte order mark", "POST /a2a", "", "\ufeff" + good, 200, a2a.ParseError, "byte order mark"},
		{"UTF-7", "POST /a2a", "Content-Type: application/json; charset=utf-7", good, 415, a2a.ContentTypeNotSupported, "UTF-8"},
		{"UTF-16", "POST /a2a", "Content-Type: application/json; charset=utf-16", good, 415, a2a.ContentTypeNotSupported, "UTF-8"},
		{"gzip", "POST /a2a", "Content-Encoding: gzip", good, 415, a2a.ContentTypeNotSupported, "uncompressed"},
		{"form", "POST /a2a", "Content-Type: application/x-www-form-urlencoded", good, 415, a2a.ContentTypeNotSupported, "application/json"},
		{"unknown method", "POST /a2a", "", strings.Replace(good, "SendMessage", "Dance", 1), 200, a2a.MethodNotFound, "Dance"},
		{"unknown version", "POST /a2a", "A2A-Version: 2.0", good, 200, a2a.VersionNotSupported, "1.0 and 0.3"},
		{"version in the query", "POST /a2a?A2A-Version=2.0", "", good, 200, a2a.VersionNotSupported, "2.0"},
		{"another version's method", "POST /a2a", "A2A-Version: 0.3", good, 200, a2a.MethodNotFound, "1.0"},
		{"input mode", "POST /a2a", "", send(`"parts":[{"text":"images"},{"text":"hi"}]`), 200, a2a.ContentTypeNotSupported, "image/*"},
		{"REST method", "DELETE /rest/tasks/t", "", "", 405, 405, "use GET"},
		{"REST path", "GET /rest/nothing", "", "", 404, 404, "nothing"},
		{"REST body", "POST /rest/message:send", "", message("m", echo, echo), 400, 400, "duplicate"},
		{"REST query", "GET /rest/tasks?pageSize=101", "", "", 400, 400, "pageSize"},
	} {
		t.Run(test.name, func(t *testing.T) {
			alice := l.Person("alice")
			if name, value, ok := strings.Cut(test.header, ": "); ok {
				alice.Header.Set(name, value)
			}
			method, path, _ := strings.Cut(test.route, " ")
			l.untouched(t, func() { wantError(t, alice.Do(method, path, test.body), test.status, test.code, test.says) })
		})
	}

	alice := l.Person("alice")
	l.untouched(t, func() { // A body of unknown length is cut off at the limit.
		response, err := (&http.Client{Transport: bearer(alice.Token)}).Post(l.URL+"/a2a", "application/json", io.MultiReader(strings.NewReader(good+strings.Repeat(" ", 20000))))
		must(t, err)
		if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("got %s", response.Status)
		}
	})
	want(t, alice.Do("POST", "/a2a", good+strings.Repeat(" ", 20000-len(good))), state, completed)
	want(t, alice.Call("SendMessage", message("png", `"parts":[{"text":"images"},{"raw":"AA==","mediaType":"image/png"}]`)), state, completed)
}

func TestBadParametersLeaveAConversationAlone(t *testing.T) {
	l := startLab(t, setup{})
	alice := l.Person("alice")
	conversation := `"contextId":"` + alice.Send("echo", "{}").Get("result.task.contextId") + `"`
	l.untouched(t, func() { wantError(t, alice.Send("ask", `{"topic":1}`, conversation), 200, a2a.InvalidParams, "topic") })
}

func TestVersionsAndExtensions(t *testing.T) {
	t.Parallel()
	alice := startLab(t, setup{options: `protocols: ["1.0"]` + "\nextensions: [{uri: \"urn:a\", required: true}, {uri: \"urn:b\"}]"}).Person("alice")
	wantError(t, alice.Call("tasks/get", byID("t")), 200, a2a.VersionNotSupported, "speaks 1.0")
	alice.Header.Set("A2A-Version", "1.0.1")
	wantError(t, alice.Send("echo", `{}`), 200, a2a.ExtensionRequired, "urn:a")
	alice.Header.Set("A2A-Extensions", "urn:unknown, urn:a")
	if got := want(t, alice.Send("echo", `{}`), state, completed).Header.Get("A2A-Extensions"); got != "urn:a" {
		t.Errorf("the extensions in effect are %q", got)
	}
}

func TestAStoreOutageFailsClosed(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{})
	alice := l.Person("alice")
	asked := alice.Send("ask", `{"topic":"x"}`)
	task := byID(asked.Get(taskID))
	internal := func(answers ...gatetest.Answer) {
		t.Helper()
		for _, answer := range answers {
			wantError(t, want(t, answer, "error.message", "Internal error"), 500, a2a.Internal, "")
		}
	}
	l.writesFail.Store(true)
	internal(alice.Send("echo", `{}`), alice.Send("ask", `{"answer":1}`, inTask(asked)), alice.Call("CancelTask", task))
	internal(slices.Collect(alice.Stream("SendStreamingMessage", gatetest.Message("echo", `{}`)))...)
	l.writesFail.Store(false)
	l.readsFail.Store(true)
	internal(alice.Call("GetTask", task), alice.Call("ListTasks", `{}`), alice.Send("echo", `{}`, inContext(asked)),
		alice.Send("echo", `{}`, `"referenceTaskIds":["`+asked.Get(taskID)+`"]`))
	l.wantRuns(t, 1)
	l.wantFault(t, errDown.Error())
	l.readsFail.Store(false)

	// Once a stream has begun, the failure is its last event.
	var events []gatetest.Answer
	for event := range alice.Stream("SubscribeToTask", task) {
		events = append(events, event)
		l.readsFail.Store(true)
	}
	wantError(t, events[len(events)-1], 200, a2a.Internal, "Internal error")
	l.readsFail.Store(false)
	want(t, alice.Send("ask", `{"answer":1}`, inTask(asked)), state, completed)
}

func TestAnIssuerOutageFailsClosed(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer issuer.Close()
	l := startLab(t, setup{options: "anonymous: allow", issuers: `issuers: [{name: corp, audience: lab, url: "` + issuer.URL + `"}]`})
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	token := encode(`{"alg":"ES256","kid":"k"}`) + "." + encode(`{"iss":"`+issuer.URL+`","aud":"lab","sub":"alice","exp":99999999999}`) + "." + encode(strings.Repeat("s", 64))
	l.untouched(t, func() { wantError(t, l.Bearer(token).Send("echo", `{}`), 500, a2a.Internal, "Internal error") })
	l.wantFault(t, "cannot be checked")
}
