package upstream_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func TestAFailingUpstreamIsTriedOnceAndRevealsNothing(t *testing.T) {
	const leak = "10.1.2.3 hers"
	refusal := func(code int) string {
		return fmt.Sprintf(`{"error":{"code":%d,"message":%q,"data":{"reason":"ACCESS_DENIED","confirmationId":%[2]q}}}`, code, leak)
	}
	r := start(t, open)
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, refusal(-32052), "502 -32603"}, {403, leak, "502 -32603"}, {307, leak, "502 -32603"}, {500, leak, "502 -32603"},
		{429, leak, "502 -32603"}, {404, leak, "502 -32603"},
		{200, refusal(-32050), "502 -32603"}, {200, refusal(-32051), "502 -32603"}, {200, refusal(-32603), "502 -32603"},
		{200, refusal(-32602), "200 -32602"}, {400, refusal(-32005), "200 -32005"}, {200, refusal(-32601), "200 -32004"}, {200, refusal(7), "200 7"},
		{200, leak, "200 -32006"}, {200, "", "200 -32006"}, {200, response("{}"), "200 -32006"},
		{200, response(`{"task":{"id":"a","ID":"hers","status":{}}}`), "200 -32006"},
		{200, response(update("t", "c", "WORKING")), "200 -32006"},
		{200, strings.Repeat(" ", 16<<20) + response(sent(task("big", "big", "WORKING"))), "200 -32006"},
	} {
		r.raw(c.status, "application/json", c.body)
		answer := r.alice.Send("echo", "{}")
		if got := fmt.Sprint(answer.Status, " ", answer.Get("error.code")); got != c.want || len(r.taken()) != 1 {
			t.Errorf("%d %.80s: got %v, want %s after one request", c.status, c.body, answer, c.want)
		}
		hides(t, answer, "10.1.2.3", "hers", "127.0.0.1", "ACCESS_DENIED")
	}
	r.fake.Close()
	answer := r.alice.Send("echo", "{}")
	check(t, answer, "error.data.0.reason", "UPSTREAM_UNAVAILABLE")
	hides(t, answer, "127.0.0.1")
}

func TestASilentUpstreamTimesOut(t *testing.T) {
	r := start(t, "upstream: {url: '$URL', timeout: 100ms}, message: {public: true}")
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", request.Header.Get("Accept"))
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	})
	for _, method := range []string{"SendMessage", "SendStreamingMessage"} {
		check(t, r.alice.Call(method, gatetest.Message("echo", "{}")), "error.data.0.reason", "UPSTREAM_TIMEOUT")
	}
}

func TestEventsAreRelayedOneByOne(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		r := start(t, open)
		next := make(chan struct{}, 3)
		r.handle(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
			for _, event := range []string{update("t1", "c1", "WORKING"), update("t1", "c1", "WORKING")} {
				for _, b := range []byte(": ping" + end + "data:" + strings.Replace(response(event), ",", ","+end+"data: ", 1) + end + end) {
					_, _ = w.Write([]byte{b})
					_ = http.NewResponseController(w).Flush()
				}
				select {
				case <-next:
				case <-request.Context().Done():
				}
			}
			panic(http.ErrAbortHandler)
		})
		var got []string
		for event := range r.alice.Stream("SendStreamingMessage", gatetest.Message("echo", "{}")) {
			got = append(got, event.Get("result.task.id")+event.Get("result.statusUpdate.status.state")+event.Get("error.code"))
			if len(got) > 1 {
				next <- struct{}{}
			}
		}
		if want := []string{"t1", "TASK_STATE_WORKING", "TASK_STATE_WORKING", "-32603"}; !slices.Equal(got, want) {
			t.Errorf("line end %q: got %q, want %q", end, got, want)
		}
	}
}

func environment(values map[string]string) func(*app.Platform) {
	return func(p *app.Platform) {
		p.Getenv = func(name string) (string, bool) { return values[name], values[name] != "" }
	}
}

func TestTheUpstreamIsToldWhatTheGateDecided(t *testing.T) {
	r := start(t, `upstream: {url: '$URL', header: {name: X-Api-Key, secret: a/api-key}}, message: {public: true},
  skills: [{id: echo, public: true}, {id: text/x, public: true}, {id: pay, scopes: [pay]}]`, environment(map[string]string{"A_API_KEY": "key\n"}))
	zoe := r.Person("zoë", "support")
	for _, name := range []string{"A2agate-Caller", "A2agate-Skill", "A2agate-Allowed-Skills", "Cookie", "X-Forwarded-User"} {
		zoe.Header.Set(name, "forged")
	}
	r.give(zoe, "t1", "c1")
	header := r.last().Request.Header
	check(t, gatetest.Answer{Body: []byte(header.Get("A2agate-Caller"))}, "kind", "person", "subject", "zoë", "groups.0", "support")
	for name, want := range map[string]string{"X-Api-Key": "key", "A2agate-Skill": "echo", "A2agate-Allowed-Skills": "echo,text/x"} {
		if header.Get(name) != want {
			t.Errorf("%s is %q, want %q", name, header.Get(name), want)
		}
	}
	hides(t, gatetest.Answer{Body: fmt.Append(nil, header)}, "forged", zoe.Token, "ë")
}

func TestAnOAuthTokenIsKeptUntilItIsRefused(t *testing.T) {
	var issued atomic.Int32
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if id, secret, _ := request.BasicAuth(); id != "gate" || secret != "s3" || request.FormValue("scope") != "a2a" || request.FormValue("audience") != "api" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"token%d","expires_in":3600}`, issued.Add(1))
	}))
	defer provider.Close()
	r := start(t, "message: {public: true}, upstream: {url: '$URL', oauth: {tokenUrl: '"+provider.URL+
		"', clientId: gate, secret: 'arn:aws:secretsmanager:eu-west-1:1:secret:client', scopes: [a2a], audience: api}}", environment(map[string]string{"CLIENT": "s3"}))
	for _, step := range []struct {
		status int
		want   string
	}{{200, "token1"}, {401, "token1"}, {200, "token2"}, {200, "token2"}} {
		r.skew.Add(int64(10 * time.Second))
		r.raw(step.status, "application/json", response(sent(task("t", "c", "WORKING"))))
		r.alice.Send("echo", "{}")
		if got := r.last().Request.Header.Get("Authorization"); got != "Bearer "+step.want {
			t.Errorf("sent %q, want %s", got, step.want)
		}
	}
}

func TestAgentCoreGetsOneSessionForEachConversation(t *testing.T) {
	const path = "/runtimes/arn%3Aaws%3Aruntime%2Fa/invocations/"
	r := start(t, "message: {public: true}, upstream: {url: '$URL"+path+"?qualifier=live', sigv4: {service: bedrock-agentcore}}", func(p *app.Platform) {
		p.SignV4 = func(request *http.Request, body []byte, service, _ string) error {
			request.Header.Set("Authorization", fmt.Sprint(service, len(body), request.Header.Get("A2agate-Owner")))
			return nil
		}
	})
	r.locked(func() { r.cards["/runtimes/arn:aws:runtime/a/invocations"+cardPath] = fakeCard })
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		conversation := gatetest.Answer{Body: body}.Get("params.message.contextId")
		_, _ = io.WriteString(w, response(sent(task("of-"+conversation, conversation, "INPUT_REQUIRED"))))
	})
	first := r.alice.Send("echo", "{}").Get("result.task.id")
	r.alice.Send("echo", "{}", `"taskId":"`+first+`"`)
	get(r.alice, first)
	r.alice.Send("echo", "{}")
	var sessions []string
	for _, request := range r.taken() {
		header := request.Request.Header
		sessions = append(sessions, header.Get("X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"))
		if request.RequestURI != path+"?qualifier=live" || header.Get("Authorization") != fmt.Sprint("bedrock-agentcore", len(request.Answer.Body), header.Get("A2agate-Owner")) {
			t.Errorf("called %s with %v", request.RequestURI, header)
		}
	}
	if len(sessions) != 4 || len(sessions[0]) < 33 || len(slices.Compact(slices.Clone(sessions))) != 2 || sessions[2] != sessions[0] {
		t.Errorf("the sessions were %q; want three the same, then another", sessions)
	}
}

func TestOtherMethodsNeverCarryAnOperation(t *testing.T) {
	r := start(t, "upstream: {url: '$URL'}, message: {scopes: [use]}, otherMethods: allow, otherHttpMethods: allow")
	user := r.OAuth("user", "use")
	user.Header.Set("X-HTTP-Method-Override", "POST")
	r.answer(`{"n":12345678901234567890}`)
	check(t, user.Call("vendor/ping", `[1]`), "result.n", "12345678901234567890")
	check(t, r.last().Answer, "method", "vendor/ping", "params", "[1]")
	check(t, user.Do(http.MethodPut, "/a2a/files/a.txt?x=1", `{"a":1}`), "id", "1")
	if got := r.last(); got.Method != http.MethodPut || got.RequestURI != "/files/a.txt?x=1" || got.Request.Header.Get("X-HTTP-Method-Override") != "" {
		t.Errorf("passed on %s %s %v", got.Method, got.RequestURI, got.Request.Header)
	}

	stranger := r.OAuth("stranger")
	check(t, stranger.Call("vendor/ping", "{}"), "error.code", "-32050")
	check(t, stranger.Do(http.MethodGet, "/a2a/health", ""), "error.code", "-32050")
	check(t, r.Bearer("").Do(http.MethodGet, "/a2a/health", ""), "error.code", "-32052")
	for _, method := range []string{"gettask", "tasks/send", "tasks/list", "Tasks/Get", "lf.a2a.v1.A2AService/GetTask", "get_task", "GetTask "} {
		check(t, user.Call(method, `{"id":"t"}`), "error.code", "-32601")
	}
	call := `{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":"t"}}`
	for _, c := range [][3]string{
		{"GET", "/v1/tasks/t"}, {"GET", "/tenant/TASKS"}, {"GET", "/%74asks/t"}, {"GET", "/x/%2e%2e/y"}, {"GET", "/x;y"}, {"GET", "/v1/card"},
		{"DELETE", "/tasks/t/pushNotificationConfigs/p"}, {"GET", "/extendedAgentCard"}, {"GET", "/.well-known/agent.json"},
		{"GET", "/a2a.v1.A2AService/X"}, {"GET", "?method=GetTask"}, {"GET", "?_method=POST"}, {"GET", "?a=1;method=x"},
		{"PUT", "", call}, {"GET", "/rpc", call}, {"PUT", "", "[" + call + "]"}, {"PUT", "", `{"Me_thod":"GetTask"}`}, {"PUT", "", "\ufeff" + call},
		{"POST", "/other", call}, {"TRACE", ""},
	} {
		if answer := user.Do(c[0], "/a2a"+c[1], c[2]); answer.Status < 400 {
			t.Errorf("%q: %v", c, answer)
		}
	}
	user.Header.Set("Upgrade", "websocket")
	check(t, user.Do(http.MethodGet, "/a2a/ws", ""), "error.code", "-32600")
	if requests := r.taken(); len(requests) > 0 {
		t.Errorf("%s %s reached the upstream", requests[0].Method, requests[0].RequestURI)
	}

	closed := start(t, open)
	check(t, closed.alice.Call("vendor/ping", "{}"), "error.code", "-32601")
	if answer := closed.alice.Do(http.MethodGet, "/a2a", ""); answer.Status != http.StatusMethodNotAllowed {
		t.Errorf("by default: %v", answer)
	}
}
