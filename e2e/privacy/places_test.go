package privacy_test

import (
	"cmp"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A rule says what comes of naming somebody else's id.
type rule int

const (
	// unknown: it names nothing, and the request has no effect.
	unknown rule = iota
	// ownName: it is only a name, and the request goes ahead among the caller's own things.
	ownName
	// conversation: unknown, but ownName where callers name their conversations.
	conversation
)

// A place is where an operation takes an id. In its parameters $task, $context,
// $message, $push and $page are the owner's, $own is a task of the caller's, and
// $new is a new id.
type place struct {
	// fields are those of a2a.Request that the owner's ids end up in.
	fields string
	rule   rule
	// old replaces params in 0.3.
	params, old string
	// option, if set, is the only one under which the owner's request succeeds.
	option string
}

func message(skill, members string) string {
	if !strings.Contains(members, "messageId") {
		members += `,"messageId":"$new"`
	}
	return `"message":{"role":"ROLE_USER","parts":[{"text":"` + skill + `"}],` + strings.TrimPrefix(members, ",") + `}`
}

func sendPlaces() []place {
	send := func(skill, members string) string { return "{" + message(skill, members) + "}" }
	return []place{
		{fields: "TaskID Message.TaskID", params: send("ask", `"taskId":"$task"`)},
		{fields: "TaskID Message.ContextID", params: send("ask", `"taskId":"$task","contextId":"$context"`)},
		{fields: "Message.ContextID", rule: conversation, params: send("ask", `"contextId":"$context"`)},
		{fields: "Message.ContextID", params: send("ask", `"taskId":"$own","contextId":"$context"`)},
		{fields: "Message.ReferenceTaskIDs", params: send("ask", `"referenceTaskIds":["$task"]`)},
		{fields: "Message.ReferenceTaskIDs", params: send("ask", `"taskId":"$own","referenceTaskIds":["$own","$task"]`)},
		{fields: "Message.ContextID", option: refuseWithTask, params: send("denied", `"contextId":"$context"`)},
		{fields: "Message.ReferenceTaskIDs", option: refuseWithTask, params: send("denied", `"referenceTaskIds":["$task"]`)},
		{fields: "Message.ID", rule: ownName, params: send("ask", `"messageId":"$message"`)},
		{fields: "Push.ID", rule: ownName, params: `{` + message("ask", "") + `,"configuration":{"taskPushNotificationConfig":{"taskId":"$task","id":"$push","url":"$url"}}}`},
	}
}

func configPlaces() []place {
	return []place{
		{fields: "TaskID", params: `{"taskId":"$task","id":"$push"}`, old: `{"id":"$task","pushNotificationConfigId":"$push"}`},
		{fields: "PushID", rule: ownName, params: `{"taskId":"$own","id":"$push"}`, old: `{"id":"$own","pushNotificationConfigId":"$push"}`},
	}
}

var byID = []place{{fields: "TaskID", params: `{"id":"$task"}`}}

// operations has the ownership rules of every operation, and its HTTP+JSON routes.
var operations = map[a2a.Op]struct {
	routes []string
	places []place
}{
	a2a.SendMessage:          {[]string{"POST /message:send"}, sendPlaces()},
	a2a.SendStreamingMessage: {[]string{"POST /message:stream"}, sendPlaces()},
	a2a.GetTask:              {[]string{"GET /tasks/{id}", "GET /globex/tasks/{id}"}, byID},
	a2a.CancelTask:           {[]string{"POST /tasks/{id}:cancel"}, byID},
	a2a.SubscribeToTask:      {[]string{"GET /tasks/{id}:subscribe", "POST /tasks/{id}:subscribe"}, byID},
	a2a.ListTasks: {[]string{"GET /tasks"}, []place{
		{fields: "Filter.ContextID", rule: conversation, params: `{"contextId":"$context"}`},
		{fields: "PageToken", params: `{"pageToken":"$page"}`},
	}},
	a2a.CreatePushConfig: {[]string{"POST /tasks/{taskId}/pushNotificationConfigs"}, []place{
		{
			fields: "TaskID Push.TaskID", params: `{"taskId":"$task","id":"$push","url":"$url"}`,
			old: `{"taskId":"$task","pushNotificationConfig":{"id":"$push","url":"$url"}}`,
		},
		{
			fields: "Push.ID", rule: ownName, params: `{"taskId":"$own","id":"$push","url":"$url"}`,
			old: `{"taskId":"$own","pushNotificationConfig":{"taskId":"$task","id":"$push","url":"$url"}}`,
		},
	}},
	a2a.GetPushConfig:    {[]string{"GET /tasks/{taskId}/pushNotificationConfigs/{id}"}, configPlaces()},
	a2a.DeletePushConfig: {[]string{"DELETE /tasks/{taskId}/pushNotificationConfigs/{id}"}, configPlaces()},
	a2a.ListPushConfigs: {[]string{"GET /tasks/{taskId}/pushNotificationConfigs"}, []place{
		{fields: "TaskID", params: `{"taskId":"$task"}`, old: `{"id":"$task"}`},
		{fields: "PageToken", rule: ownName, params: `{"taskId":"$own","pageToken":"$page"}`, old: `{"id":"$own"}`},
	}},
	a2a.GetExtendedCard: {}, // takes no id
}

// idless are the fields of a2a.Request that name nothing stored.
const idless = `Op Version Binding RPCID Extensions HistoryLength Metadata AcceptedOutputModes ReturnImmediately Extra ConfigExtra
	PageSize IncludeArtifacts Method Params Filter.State Filter.Since Push.URL Push.Token Push.Scheme Push.Credentials
	Message.Role Message.Parts Message.Metadata Message.Extensions Message.Extra`

// spell rewrites the parameters of a send for a version.
func spell(params string, version a2a.Version) string {
	if version == a2a.V1 {
		return params
	}
	return strings.NewReplacer(`"ROLE_USER"`, `"user"`, `{"text"`, `{"kind":"text","text"`, "taskPushN", "pushN").Replace(params)
}

// requests writes a place in every version, binding and spelling.
func (p place) requests(op a2a.Op) (all []request) {
	proto := strings.NewReplacer("taskId", "task_id", "contextId", "context_id", "messageId", "message_id", "pageToken", "page_token",
		"referenceTaskIds", "reference_task_ids", "pushNotificationConfigId", "push_notification_config_id")
	add := func(r request) {
		r.endless = op == a2a.SubscribeToTask
		spelt := r
		spelt.path, spelt.body = proto.Replace(r.path), proto.Replace(r.body)
		all = slices.Compact(append(all, r, spelt))
	}
	add(rpc(op.Method(a2a.V1), p.params))
	if method := op.Method(a2a.V03); method != "" {
		add(rpc(method, cmp.Or(p.old, spell(p.params, a2a.V03))))
	}
	for _, route := range operations[op].routes {
		method, path, _ := strings.Cut(route, " ")
		r, query := request{method: method, path: "/rest" + path, body: p.params}, url.Values{}
		for name, value := range a2a.Members([]byte(p.params)) {
			if text, _ := a2a.String(value); strings.Contains(path, "{"+name+"}") {
				r.path, r.body = strings.Replace(r.path, "{"+name+"}", text, 1), string(a2a.WithMember([]byte(r.body), name, nil))
			} else {
				query.Set(name, text)
			}
		}
		if r.method != http.MethodPost {
			r.path, r.body = r.path+"?"+strings.ReplaceAll(query.Encode(), "%24", "$"), ""
		}
		add(r)
	}
	return all
}

// visit calls see with every field of a request, and of the structs in it that hold ids.
func visit(prefix string, v reflect.Value, see func(name string, set bool)) {
	for field, value := range v.Fields() {
		switch name := prefix + field.Name; {
		case slices.Contains(strings.Fields(idless), name):
		case field.Type.Kind() == reflect.Pointer && field.Type.Elem().Kind() == reflect.Struct:
			visit(name+".", cmp.Or(value.Elem(), reflect.Zero(field.Type.Elem())), see)
		case field.Type.Kind() == reflect.Struct:
			visit(name+".", value, see)
		default:
			see(name, !value.IsZero())
		}
	}
}

func TestEveryOperationAndIDHasAnOwnershipRule(t *testing.T) {
	t.Parallel()
	everything := `{"id":"x","taskId":"x","contextId":"x","pageToken":"x","pushNotificationConfigId":"x","url":"x",` +
		`"configuration":{"taskPushNotificationConfig":{"id":"x","taskId":"x","url":"x"}},` +
		message("x", `"taskId":"x","contextId":"x","referenceTaskIds":["x"]`) + `}`
	var anywhere []string
	for _, op := range a2a.Ops() {
		operation, listed := operations[op]
		if !listed || len(operation.places) > 0 && len(operation.routes) == 0 {
			t.Errorf("%v has no ownership rule; add it to operations, with its routes", op)
		}
		var covered []string
		for _, p := range operation.places {
			covered = append(covered, strings.Fields(p.fields)...)
		}
		anywhere = append(anywhere, covered...)
		for _, version := range []a2a.Version{a2a.V1, a2a.V03} {
			if op.Method(version) == "" {
				continue
			}
			var parsed a2a.Request
			if err := parsed.ParseRPC([]byte(rpc(op.Method(version), spell(everything, version)).body)); err != nil {
				t.Fatalf("%s: %v", op.Method(version), err)
			}
			visit("", reflect.ValueOf(parsed), func(name string, set bool) {
				if set && !slices.Contains(covered, name) {
					t.Errorf("%s takes %s, and has no place for it", op.Method(version), name)
				}
			})
		}
	}
	visit("", reflect.ValueOf(a2a.Request{}), func(name string, _ bool) {
		if !slices.Contains(anywhere, name) {
			t.Errorf("a2a.Request.%s has no ownership rule; give it a place, or list it as idless", name)
		}
	})
}
