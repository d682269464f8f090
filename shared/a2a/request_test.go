package a2a_test

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
)

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

// send is a SendMessage whose message ends with the given members.
func send(members string) string {
	return rpc("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER",`+members+`}}`)
}

const hi = `"parts":[{"text":"hi"}]`

func repeat(element string, n int) string { return strings.Repeat(element+",", n-1) + element }

func nest(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func parse(t *testing.T, body string) *a2a.Request {
	t.Helper()
	req := new(a2a.Request)
	if err := req.ParseRPC([]byte(body)); err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return req
}

func sameJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	x, y := jsontext.Value(bytes.Clone(got)), jsontext.Value(want)
	exact := jsontext.CanonicalizeRawInts(false)
	if x.Canonicalize(exact) != nil || y.Canonicalize(exact) != nil || !bytes.Equal(x, y) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

var refused = []struct {
	name, body string
	code       a2a.Code
	says       string
}{
	// What other servers read in different ways.
	{"method in two cases", `{"jsonrpc":"2.0","id":1,"method":"GetTask","Method":"CancelTask","params":{"id":"t"}}`, a2a.InvalidRequest, `spelt "method"`},
	{"TaskID", send(hi + `,"TaskID":"t"`), a2a.InvalidParams, `spelt "taskId"`},
	{"long s", send(hi + ",\"ta\u017fkId\":\"t\""), a2a.InvalidParams, `spelt "taskId"`},
	{"Kelvin sign", send(hi + `,"tas\u212aId":"t"`), a2a.InvalidParams, `spelt "taskId"`},
	{"dotless i", send(hi + `,"task\u0131d":"t"`), a2a.InvalidParams, `spelt "taskId"`},
	{"dashes", send(hi + `,"context-id":"c"`), a2a.InvalidParams, `spelt "contextId"`},
	{"both spellings", send(hi + `,"taskId":null,"task_id":"t"`), a2a.InvalidParams, "twice"},
	{"id in an array", send(hi + `,"taskId":["x"]`), a2a.InvalidParams, "message.taskId: must be a string"},
	{"two messages", rpc("SendMessage", `{"message":{},"message":{}}`), a2a.ParseError, `duplicate member "message"`},
	{"escaped duplicate in a payload", send(`"parts":[{"data":{"a":1,"\u0061":2}}]`), a2a.ParseError, "duplicate"},
	{"byte order mark", "\xef\xbb\xbf" + send(hi), a2a.ParseError, "byte order mark"},
	{"UTF-16", "\xff\xfe{\x00}\x00", a2a.ParseError, "Invalid JSON"},
	{"gzip", "\x1f\x8b\x08\x00", a2a.ParseError, "Invalid JSON"},
	{"9,000 deep", send(`"parts":[{"data":` + nest(9000) + `}]`), a2a.InvalidRequest, "64 deep"},

	{"65 deep", send(`"parts":[{"data":` + nest(60) + `}]`), a2a.InvalidRequest, "64 deep"},
	{"empty", "", a2a.ParseError, "ends too soon"},
	{"cut short", send(hi)[:70], a2a.ParseError, "ends too soon"},
	{"two values", send(hi) + "{}", a2a.ParseError, "more follows"},
	{"invalid UTF-8", send("\"parts\":[{\"text\":\"\xff\"}]"), a2a.ParseError, "UTF-8"},
	{"lone surrogate", send(`"parts":[{"text":"\ud800"}]`), a2a.ParseError, "surrogate"},
	{"batch", "[" + send(hi) + "]", a2a.InvalidRequest, "Batches"},
	{"not an object", `"hi"`, a2a.InvalidRequest, "object"},
	{"JSON-RPC 1", `{"jsonrpc":"1.0","id":1,"method":"ListTasks"}`, a2a.InvalidRequest, "2.0"},
	{"no method", `{"jsonrpc":"2.0","id":1}`, a2a.InvalidRequest, "method"},
	{"notification", `{"jsonrpc":"2.0","method":"ListTasks"}`, a2a.InvalidRequest, "id"},
	{"method in another case", rpc("gettask", `{}`), a2a.MethodNotFound, "gettask"},
	{"method of a draft", rpc("tasks/send", `{}`), a2a.MethodNotFound, "tasks/send"},
	{"params by position", rpc("GetTask", `["t"]`), a2a.InvalidParams, "must be an object"},
	{"no task id", rpc("CancelTask", `{}`), a2a.InvalidParams, "id: is required"},
	{"no message", rpc("SendMessage", `{}`), a2a.InvalidParams, "message: is required"},
	{"no messageId", rpc("SendMessage", `{"message":{"role":"ROLE_USER",`+hi+`}}`), a2a.InvalidParams, "message.messageId: is required"},
	{"role of 1.0 in 0.3", strings.Replace(send(hi), "SendMessage", "message/send", 1), a2a.InvalidParams, "user, agent"},
	{"no parts", send(`"parts":[]`), a2a.InvalidParams, "message.parts: is required"},
	{"two contents", send(`"parts":[{"text":"a","url":"b"}]`), a2a.InvalidParams, "message.parts[0]: must have exactly one"},
	{"bad base64", send(`"parts":[{"raw":"!"}]`), a2a.InvalidParams, "base64"},
	{"metadata array", send(hi + `,"metadata":[]`), a2a.InvalidParams, "message.metadata: must be an object"},
	{"long id", send(hi + `,"taskId":"` + strings.Repeat("x", 257) + `"`), a2a.InvalidParams, "256"},
	{"1,001 parts", send(`"parts":[` + repeat(`{"text":""}`, 1001) + `]`), a2a.InvalidParams, "1000"},
	{"101 references", send(hi + `,"referenceTaskIds":[` + repeat(`"t"`, 101) + `]`), a2a.InvalidParams, "100"},
	{"negative historyLength", rpc("GetTask", `{"id":"t","historyLength":-1}`), a2a.InvalidParams, "historyLength"},
	{"pageSize 0", rpc("ListTasks", `{"pageSize":0}`), a2a.InvalidParams, "from 1 to 100"},
	{"pageSize 101", rpc("ListTasks", `{"pageSize":101}`), a2a.InvalidParams, "from 1 to 100"},
	{"unknown state", rpc("ListTasks", `{"status":"running"}`), a2a.InvalidParams, "TASK_STATE_WORKING"},
	{"bad time", rpc("ListTasks", `{"statusTimestampAfter":"today"}`), a2a.InvalidParams, "time"},
	{"push without a URL", rpc("CreateTaskPushNotificationConfig", `{"taskId":"t"}`), a2a.InvalidParams, "url"},
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	for _, test := range refused {
		t.Run(test.name, func(t *testing.T) {
			if err := new(a2a.Request).ParseRPC([]byte(test.body)); err == nil || err.Code != test.code || !strings.Contains(err.Message, test.says) {
				t.Errorf("got %#v, want %d saying %q", err, test.code, test.says)
			}
		})
	}
}

func TestRequestsAtTheLimitsAreRead(t *testing.T) {
	for _, members := range []string{
		`"parts":[{"data":` + nest(59) + `}]`,
		`"parts":[{"text":"\"` + nest(200) + `"}]`,
		`"parts":[` + repeat(`{"text":""}`, 1000) + `]`,
		hi + `,"referenceTaskIds":[` + repeat(`"t"`, 100) + `],"taskId":"` + strings.Repeat("x", 256) + `"`,
	} {
		parse(t, send(members))
	}
}

func TestProtoSpellingsAreReadAndForwardedAsCanonical(t *testing.T) {
	req := parse(t, send(hi+`,"task_id":"t","context_id":"c","reference_task_ids":["r"],"metadata":null`))
	if req.TaskID != "t" {
		t.Errorf("the gate would check the task %q", req.TaskID)
	}
	sameJSON(t, req.AppendRPC(nil, a2a.V1, ""), rpc("SendMessage",
		`{"configuration":{},"message":{"messageId":"m","role":"ROLE_USER",`+hi+`,"taskId":"t","contextId":"c","referenceTaskIds":["r"]}}`))
}

func TestIDsThatAnOperationDoesNotUseAreNotForwarded(t *testing.T) {
	req := parse(t, rpc("GetTask", `{"id":"mine","taskId":"theirs","name":"tasks/theirs","tenant":"other"}`))
	sameJSON(t, req.AppendRPC(nil, a2a.V1, ""), rpc("GetTask", `{"id":"mine"}`))
}

func TestAnErrorAnswersTheIDWhereverItStands(t *testing.T) {
	for _, body := range []string{
		`{"method":"GetTask","params":{"id":7,"x":[{}]},"jsonrpc":"2.0","id":9007199254740993}`,
		`{"params":{"id":7},"id":9007199254740993,"method":"GetTask","jsonrpc":"2.0"}`,
	} {
		req := new(a2a.Request)
		answer, _ := req.AppendError(nil, req.ParseRPC([]byte(body)))
		sameJSON(t, answer, `{"jsonrpc":"2.0","id":9007199254740993,"error":{"code":-32602,"message":"id: must be a string","data":[
			{"@type":"type.googleapis.com/google.rpc.ErrorInfo","domain":"a2a-protocol.org","reason":"INVALID_PARAMS"},
			{"@type":"type.googleapis.com/google.rpc.BadRequest","fieldViolations":[{"field":"id","description":"must be a string"}]}]}}`)
	}
}

func TestASendOf03BlocksUnlessToldNotTo(t *testing.T) {
	for configuration, immediate := range map[string]bool{`null`: false, `{}`: false, `{"blocking":true}`: false, `{"blocking":false}`: true} {
		req := parse(t, rpc("message/send", `{"message":{"messageId":"m","role":"user",`+hi+`},"configuration":`+configuration+`}`))
		if req.ReturnImmediately != immediate {
			t.Errorf("%s: ReturnImmediately is %v", configuration, req.ReturnImmediately)
		}
	}
}

var restRequests = []struct {
	method, path, query, body string
	// The request is the same as want, or is refused with code.
	want string
	code a2a.Code
}{
	{"POST", "message:send", "", `{"message":{"messageId":"m","role":"ROLE_USER",` + hi + `}}`, send(hi), 0},
	{"GET", "tasks/a%2Fb", "history_length=2&A2A-Version=1.0", "", rpc("GetTask", `{"id":"a/b","historyLength":2}`), 0},
	{"GET", "acme/tasks/t", "", "", rpc("GetTask", `{"id":"t"}`), 0},
	{"POST", "tasks/t:cancel", "", "", rpc("CancelTask", `{"id":"t"}`), 0},
	{"GET", "tasks/t:subscribe", "", "", rpc("SubscribeToTask", `{"id":"t"}`), 0},
	{"POST", "tasks/t:subscribe", "", "{}", rpc("SubscribeToTask", `{"id":"t"}`), 0},
	{"POST", "tasks/t/pushNotificationConfigs", "", `{"url":"u"}`, rpc("CreateTaskPushNotificationConfig", `{"taskId":"t","url":"u"}`), 0},
	{"DELETE", "tasks/t/pushNotificationConfigs/p", "", "", rpc("DeleteTaskPushNotificationConfig", `{"taskId":"t","id":"p"}`), 0},
	{"POST", "tasks/t:cancel", "", `{"id":"other"}`, "", a2a.InvalidParams},
	{"POST", "tasks/t/pushNotificationConfigs", "", `{"url":"u","task_id":"other"}`, "", a2a.InvalidParams},
	{"GET", "tasks/%ff", "", "", "", a2a.InvalidParams},
	{"GET", "tasks", "pageSize=1&pageSize=2", "", "", a2a.InvalidParams},
	{"GET", "tasks", "ContextID=c", "", "", a2a.InvalidParams},
	{"GET", "tasks", "a=%zz", "", "", a2a.InvalidRequest},
	{"POST", "message:send", "", nest(65), "", a2a.InvalidRequest},
	{"GET", "nothing", "", "", "", a2a.MethodNotFound},
}

func TestRESTReadsAsJSONRPCDoes(t *testing.T) {
	for _, test := range restRequests {
		req := &a2a.Request{Binding: a2a.REST}
		switch err := req.ParseREST(test.method, test.path, test.query, []byte(test.body)); {
		case err == nil && test.code == 0:
			sameJSON(t, req.AppendRPC(nil, a2a.V1, ""), string(parse(t, test.want).AppendRPC(nil, a2a.V1, "")))
		case err == nil || err.Code != test.code:
			t.Errorf("%s %s?%s: got %#v, want code %d", test.method, test.path, test.query, err, test.code)
		}
	}
}

// checkRead holds for any input: a refusal is valid JSON, and whatever is
// forwarded, in either version, reads back as the request that was checked.
func checkRead(t *testing.T, req *a2a.Request, err *a2a.Error) {
	t.Helper()
	if err != nil {
		if answer, _ := req.AppendError(nil, err); !jsontext.Value(answer).IsValid() {
			t.Fatalf("the refusal is not JSON: %s", answer)
		}
		return
	}
	for _, version := range []a2a.Version{a2a.V1, a2a.V03} {
		if req.Op.Method(version) == "" {
			continue
		}
		forwarded, again := req.AppendRPC(nil, version, ""), new(a2a.Request)
		if err := again.ParseRPC(forwarded); err != nil {
			// Wrapping adds a level, and only 0.3 may get a configuration without naming it.
			if strings.Contains(err.Message, "deep") || req.Op == a2a.GetPushConfig && req.PushID == "" {
				continue
			}
			t.Fatalf("%s does not read back: %v", forwarded, err)
		}
		if again.Op != req.Op || again.TaskID != req.TaskID {
			t.Fatalf("%v of %q was forwarded as %s", req.Op, req.TaskID, forwarded)
		}
		if req.Message != nil && (again.Message.ContextID != req.Message.ContextID || skillsOf(again) != skillsOf(req)) {
			t.Fatalf("the conversation or the skill changed in %s", forwarded)
		}
	}
}

func FuzzParseRPC(f *testing.F) {
	for _, test := range refused {
		if len(test.body) < 1000 {
			f.Add([]byte(test.body))
		}
	}
	for _, test := range translations {
		f.Add([]byte(test.v1))
		f.Add([]byte(test.v03))
	}
	f.Add([]byte(marked))
	f.Fuzz(func(t *testing.T, body []byte) {
		req, before := new(a2a.Request), bytes.Clone(body)
		err := req.ParseRPC(body)
		if !bytes.Equal(body, before) || err == nil && !jsontext.Value(body).IsValid() {
			t.Fatalf("%q was changed, or was accepted though it is not JSON", before)
		}
		checkRead(t, req, err)
	})
}

func FuzzParseREST(f *testing.F) {
	for _, test := range restRequests {
		f.Add(test.method, test.path, test.query, []byte(test.body))
	}
	f.Fuzz(func(t *testing.T, method, path, query string, body []byte) {
		req := &a2a.Request{Binding: a2a.REST}
		checkRead(t, req, req.ParseREST(method, path, query, body))
	})
}
