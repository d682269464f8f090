package a2a_test

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
)

const (
	big        = `{"n":123456789012345678901234567890}`
	messageV1  = `{"messageId":"m","contextId":"c","taskId":"t","role":"ROLE_USER","x-message":` + big + `,"metadata":` + big + `,"extensions":["urn:e"],"referenceTaskIds":["r"],"parts":` + partsV1 + `}`
	messageV03 = `{"kind":"message","messageId":"m","contextId":"c","taskId":"t","role":"user","x-message":` + big + `,"metadata":` + big + `,"extensions":["urn:e"],"referenceTaskIds":["r"],"parts":` + partsV03 + `}`
	partsV1    = `[{"text":"a\n\u00e9","x-part":1},{"data":` + big + `},{"data":[9007199254740993]},{"data":null},
		{"raw":"AQI=","filename":"f","mediaType":"image/png"},{"url":"https://example.com/f","metadata":{"a":1}}]`
	partsV03 = `[{"kind":"text","text":"a\n\u00e9","x-part":1},{"kind":"data","data":` + big + `},
		{"kind":"data","data":{"value":[9007199254740993]},"metadata":{"data_part_compat":true}},
		{"kind":"data","data":{"value":null},"metadata":{"data_part_compat":true}},
		{"kind":"file","file":{"bytes":"AQI=","name":"f","mimeType":"image/png"}},{"kind":"file","file":{"uri":"https://example.com/f"},"metadata":{"a":1}}]`
)

var translations = []struct{ v1, v03 string }{
	{
		rpc("SendMessage", `{"message":`+messageV1+`,"x-request":`+big+`,"metadata":{"skillId":"s"},"configuration":{"returnImmediately":true,"historyLength":0,"x-config":1,"taskPushNotificationConfig":{"url":"u"}}}`),
		rpc("message/send", `{"message":`+messageV03+`,"x-request":`+big+`,"metadata":{"skillId":"s"},"configuration":{"blocking":false,"historyLength":0,"x-config":1,"pushNotificationConfig":{"url":"u"}}}`),
	},
	{rpc("SendStreamingMessage", `{"message":`+messageV1+`,"configuration":{}}`), rpc("message/stream", `{"message":`+messageV03+`,"configuration":{"blocking":true}}`)},
	{rpc("GetTask", `{"id":"t","historyLength":3}`), rpc("tasks/get", `{"id":"t","historyLength":3}`)},
	{rpc("CancelTask", `{"id":"t","metadata":`+big+`}`), rpc("tasks/cancel", `{"id":"t","metadata":`+big+`}`)},
	{rpc("SubscribeToTask", `{"id":"t"}`), rpc("tasks/resubscribe", `{"id":"t"}`)},
	{
		rpc("CreateTaskPushNotificationConfig", `{"taskId":"t","id":"p","url":"u","token":"k","authentication":{"scheme":"Bearer","credentials":"c"}}`),
		rpc("tasks/pushNotificationConfig/set", `{"taskId":"t","pushNotificationConfig":{"id":"p","url":"u","token":"k","authentication":{"schemes":["Bearer"],"credentials":"c"}}}`),
	},
	{rpc("GetTaskPushNotificationConfig", `{"taskId":"t","id":"p"}`), rpc("tasks/pushNotificationConfig/get", `{"id":"t","pushNotificationConfigId":"p"}`)},
	{rpc("ListTaskPushNotificationConfigs", `{"taskId":"t"}`), rpc("tasks/pushNotificationConfig/list", `{"id":"t"}`)},
	{rpc("DeleteTaskPushNotificationConfig", `{"taskId":"t","id":"p"}`), rpc("tasks/pushNotificationConfig/delete", `{"id":"t","pushNotificationConfigId":"p"}`)},
	{rpc("GetExtendedAgentCard", `{}`), rpc("agent/getAuthenticatedExtendedCard", `{}`)},
}

func TestRequestsSurviveTranslation(t *testing.T) {
	for _, test := range translations {
		old := parse(t, test.v1).AppendRPC(nil, a2a.V03, "")
		sameJSON(t, old, test.v03)
		sameJSON(t, parse(t, string(old)).AppendRPC(nil, a2a.V1, ""), test.v1)
	}
}

func TestEventsSurviveTranslation(t *testing.T) {
	const ids, at = `"taskId":"t","contextId":"c","x":` + big, `"timestamp":"2027-01-31T12:00:00.123Z"`
	for _, test := range []struct{ v1, v03 string }{
		{`{"message":` + messageV1 + `}`, messageV03},
		{
			`{"task":{"id":"t","contextId":"c","x":` + big + `,"status":{"state":"TASK_STATE_WORKING","x":1,` + at + `},"history":[` + messageV1 + `],"artifacts":[{"artifactId":"a","x":2,"parts":` + partsV1 + `}]}}`,
			`{"kind":"task","id":"t","contextId":"c","x":` + big + `,"status":{"state":"working","x":1,` + at + `},"history":[` + messageV03 + `],"artifacts":[{"artifactId":"a","x":2,"parts":` + partsV03 + `}]}`,
		},
		{
			`{"statusUpdate":{` + ids + `,"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":` + messageV1 + `}}}`,
			`{"kind":"status-update",` + ids + `,"final":true,"status":{"state":"input-required","message":` + messageV03 + `}}`,
		},
		{
			`{"artifactUpdate":{` + ids + `,"append":true,"lastChunk":true,"artifact":{"artifactId":"a","parts":` + partsV1 + `}}}`,
			`{"kind":"artifact-update",` + ids + `,"append":true,"lastChunk":true,"artifact":{"artifactId":"a","parts":` + partsV03 + `}}`,
		},
	} {
		event, err := a2a.ParseEvent([]byte(test.v1))
		if err != nil {
			t.Fatal(err)
		}
		sameJSON(t, a2a.AppendEvent(nil, a2a.V03, event), test.v03)
		result, refusal, err := a2a.ParseAnswer([]byte(`{"result":`+test.v03+`}`), a2a.SubscribeToTask, a2a.V03)
		if err != nil || refusal != nil {
			t.Fatal(err, refusal)
		}
		sameJSON(t, a2a.AppendEvent(nil, a2a.V1, result.(a2a.Event)), test.v1)
	}
}

func TestAnOldEventsKindMayStandAnywhere(t *testing.T) {
	const parts = `"parts":[{"kind":"text","text":"kind"}]`
	for body, readable := range map[string]bool{
		`{"result":{"kind":"message",` + parts + `}}`:                       true,
		"{\"result\" \r\n:\t {" + parts + `, "kind" : "message"} , "id":1}`: true,
		`{"result":{` + parts + `,"\u006bind":"message"}}`:                  true,
		`{"result":{` + parts + `},"kind":"message"}`:                       false,
		`{"result":{"kind":"message",` + parts + `,"kind":"task"}}`:         false,
		`{"result":{"kind":"message",` + parts:                              false,
		`{"result"::{"kind":"message",` + parts + `}}`:                      false,
		`{"result":[{"kind":"message",` + parts + `}]}`:                     false,
	} {
		result, _, err := a2a.ParseAnswer([]byte(body), a2a.SendMessage, a2a.V03)
		if message, ok := result.(*a2a.Message); (err == nil) != readable || readable && (!ok || len(message.Parts) != 1) {
			t.Errorf("%s: got %v, %v", body, result, err)
		}
	}
}

func TestErrorsSurviveTranslation(t *testing.T) {
	const details = `[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","domain":"a2a-protocol.org","reason":"WHY","metadata":{"confirmationId":"c"}}]`
	failure := &a2a.Error{Code: a2a.ConfirmationRequested, Message: "No", Reason: "WHY", Metadata: map[string]string{"confirmationId": "c"}}
	for _, test := range []struct {
		req  a2a.Request
		want string
	}{
		{a2a.Request{Version: a2a.V03}, `{"jsonrpc":"2.0","id":null,"error":{"code":-32051,"message":"No","data":{"reason":"WHY","confirmationId":"c"}}}`},
		{a2a.Request{Version: a2a.V1}, `{"jsonrpc":"2.0","id":null,"error":{"code":-32051,"message":"No","data":` + details + `}}`},
		{a2a.Request{Binding: a2a.REST}, `{"error":{"code":403,"status":"PERMISSION_DENIED","message":"No","details":` + details + `}}`},
	} {
		body, status := test.req.AppendError(nil, failure)
		if sameJSON(t, body, test.want); status != 403 {
			t.Errorf("HTTP %d for %s", status, body)
		}
		if test.req.Binding == a2a.JSONRPC { // Each row writes what the one before read.
			var err error
			if _, failure, err = a2a.ParseAnswer(body, a2a.GetTask, test.req.Version); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestWhatIsNotAnAnswerIsAnError(t *testing.T) {
	for _, body := range []string{``, `<html>`, `{}`, `{"result":null}`, `{"result":{}}`, `{"result":{"kind":"task"}}`, `{"result":{"task":{"id":"t","ID":"u","status":{}}}}`} {
		for _, version := range []a2a.Version{a2a.V1, a2a.V03} {
			if result, refusal, err := a2a.ParseAnswer([]byte(body), a2a.SendMessage, version); err == nil {
				t.Errorf("%s in %s: got %v, %v", body, version, result, refusal)
			}
		}
	}
}

func FuzzParseOldAnswer(f *testing.F) {
	f.Add([]byte(`{"result":` + messageV03 + `}`))
	f.Add([]byte(`{"result" : {"id":"t","status":{"state":"working"},"kind":"task"},"id":1}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		result, refusal, err := a2a.ParseAnswer(body, a2a.SendMessage, a2a.V03)
		if err != nil || refusal != nil {
			return
		}
		written := a2a.AppendEvent(nil, a2a.V03, result.(a2a.Event))
		given, _ := a2a.String(a2a.Member(a2a.Member(body, "result"), "kind"))
		if !jsontext.Value(body).IsValid() || !jsontext.Value(written).IsValid() || given == "" {
			t.Fatalf("%s was read as %s", body, written)
		}
	})
}

func FuzzParseEvent(f *testing.F) {
	f.Add([]byte(`{"message":` + messageV1 + `}`))
	f.Add([]byte(`{"task":{"id":"t","status":{"state":3},"artifacts":[{"parts":` + partsV1 + `}]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		event, err := a2a.ParseEvent(text)
		if err != nil {
			return
		}
		for _, version := range []a2a.Version{a2a.V1, a2a.V03} {
			if written := a2a.AppendEvent(nil, version, event); !jsontext.Value(written).IsValid() {
				t.Fatalf("not JSON: %s", written)
			}
		}
		switch event.(type) {
		case *a2a.Message, *a2a.ArtifactUpdate:
			checkPacks(t, event)
		}
	})
}

// skillsOf lists the names that a send gives, where a/b is the one configured skill.
func skillsOf(req *a2a.Request) string {
	names, err := req.SkillNames(func(id string) bool { return id == "a/b" })
	if err != nil {
		return "invalid"
	}
	return strings.Join(names, " ")
}

var marked = send(`"parts":[{"data":{"value":{"skill":"hidden"}},"metadata":{"data_part_compat":true}}]`)

func TestTranslationCannotUncoverASkillsName(t *testing.T) {
	forwarded := parse(t, marked).AppendRPC(nil, a2a.V03, "")
	if names := skillsOf(parse(t, string(forwarded))); names != "" {
		t.Errorf("a server of 0.3 finds the skill %q in %s", names, forwarded)
	}
}

func TestSkillNamesAndParams(t *testing.T) {
	for _, test := range []struct{ members, names, params string }{
		{hi, "", ""},
		{`"parts":[{"data":{"n":1}}],"metadata":{"skillId":"x"}`, "x", `{"n":1}`},
		{`"parts":[{"data":{"n":1}},{"data":{"\u0073kill":"x","params":{"n":2}}}]`, "x", `{"n":2}`},
		{`"parts":[{"text":"a\/b"},{"data":{"n":1}},{"data":{"n":2}}]`, "a/b", `{"n":1}`},
		{`"parts":[{"text":"a/b "}]`, "", ""},
		{`"parts":[{"text":"a/b"}],"metadata":{"skillId":"x"}`, "x a/b", ""},
		{hi + `,"metadata":{"skillId":null}`, "", ""},
		{hi + `,"metadata":{"skill_id":"x"}`, "invalid", ""},
		{hi + `,"metadata":{"skillId":["x"]}`, "invalid", ""},
	} {
		req := parse(t, send(test.members))
		if names, params := skillsOf(req), string(req.Message.Params()); names != test.names || params != test.params {
			t.Errorf("%s: got %q with %s, want %q with %s", test.members, names, params, test.names, test.params)
		}
	}
}
