package gatetest

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/a2agate/a2agate/shared/a2a"
)

// maxValidated leaves out bodies that would be slow to validate.
const maxValidated = 128 << 10

// definitions names the schema of an operation's result in 1.0, and of its whole response in 0.3.
var definitions = map[a2a.Op][2]string{
	a2a.SendMessage:          {"SendMessageResponse", "SendMessageSuccessResponse"},
	a2a.SendStreamingMessage: {"StreamResponse", "SendStreamingMessageSuccessResponse"},
	a2a.SubscribeToTask:      {"StreamResponse", "SendStreamingMessageSuccessResponse"},
	a2a.GetTask:              {"Task", "GetTaskSuccessResponse"},
	a2a.ListTasks:            {"ListTasksResponse"},
	a2a.CancelTask:           {"Task", "CancelTaskSuccessResponse"},
	a2a.CreatePushConfig:     {"TaskPushNotificationConfig", "SetTaskPushNotificationConfigSuccessResponse"},
	a2a.GetPushConfig:        {"TaskPushNotificationConfig", "GetTaskPushNotificationConfigSuccessResponse"},
	a2a.ListPushConfigs:      {"ListTaskPushNotificationConfigsResponse", "ListTaskPushNotificationConfigSuccessResponse"},
	a2a.DeletePushConfig:     {"Struct", "DeleteTaskPushNotificationConfigSuccessResponse"},
	a2a.GetExtendedCard:      {"AgentCard", "GetAuthenticatedExtendedCardSuccessResponse"},
}

// schemas are the A2A project's. Each takes an object, and validates its members
// against the definitions that they are named for.
type schemas struct{ v1, v03 *jsonschema.Resolved }

// published returns nil if the schemas are not there.
var published = sync.OnceValues(func() (*schemas, error) {
	root, err := os.Getwd()
	for ; err == nil && root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
	}
	dir := filepath.Join(root, "..", "shared", "data")
	v1, err := readSchema(filepath.Join(dir, "a2a-1.0.0.schema.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	v03, err03 := readSchema(filepath.Join(dir, "a2a-0.3.0.schema.json"))
	return &schemas{v1, v03}, errors.Join(err, err03)
})

func readSchema(name string) (*jsonschema.Resolved, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	// The bundle of 1.0 refers to files, such as lf.a2a.v1.TaskStatus.jsonschema.json,
	// that it holds as definitions, such as "Task Status".
	text = regexp.MustCompile(`"[\w.]+\.(\w+)\.jsonschema\.json"`).ReplaceAll(text, []byte(`"#/definitions/$1"`))
	var bundle jsonschema.Schema
	if err := bundle.UnmarshalJSON(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	root := jsonschema.Schema{
		Schema: bundle.Schema, Definitions: map[string]*jsonschema.Schema{},
		Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for title, definition := range bundle.Definitions {
		title = strings.ReplaceAll(title, " ", "")
		root.Definitions[title], root.Properties[title] = definition, &jsonschema.Schema{Ref: "#/definitions/" + title}
	}
	return root.Resolve(nil)
}

// validate fails the test if an answer does not fit the schema for its request.
func (c *Client) validate(method, path, body string, answer Answer) {
	c.t.Helper()
	s, err := published()
	if err == nil && s != nil && len(body) <= maxValidated && len(answer.Body) <= maxValidated && len(answer.Body) > 0 {
		err = s.check(method, path, body, answer)
	}
	if err != nil {
		c.t.Errorf("the answer to %s %s does not fit the A2A schema: %v\n%v", method, path, err, answer)
	}
}

func (s *schemas) check(method, path, body string, answer Answer) error {
	var request a2a.Request
	path, query, _ := strings.Cut(path, "?")
	_, restPath, rest := strings.Cut(path, "/rest/")
	switch ok := answer.Status == http.StatusOK; {
	case method == http.MethodPost && strings.HasSuffix(path, "/a2a"):
		_ = request.ParseRPC([]byte(body)) // a bad request's answer is checked too
	case ok && rest:
		request.Binding = a2a.REST
		_ = request.ParseREST(method, restPath, query, []byte(body))
	case !ok || !strings.Contains(path, "/.well-known/agent"):
		return nil
	case answer.Get("protocolVersion") != "":
		return fits(s.v03, "AgentCard", answer.Body)
	default:
		return fits(s.v1, "AgentCard", answer.Body)
	}
	if answer.Header.Get("Content-Type") != "text/event-stream" || jsontext.Value(answer.Body).Kind() == '{' {
		return s.checkResponse(&request, answer.Body)
	}
	for event, err := range a2a.ReadStream(bytes.NewReader(answer.Body), maxValidated) {
		if err == nil {
			err = s.checkResponse(&request, event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkResponse holds every JSON-RPC envelope to the schema of 0.3, as 1.0's has none.
func (s *schemas) checkResponse(request *a2a.Request, response jsontext.Value) error {
	names, failed := definitions[request.Op], a2a.Member(response, "error") != nil
	switch {
	case request.Binding == a2a.REST && failed, request.Op == a2a.Other && !failed:
		return nil // No schema describes these.
	case request.Binding == a2a.REST:
		return fits(s.v1, names[0], response)
	case failed:
		return fits(s.v03, "JSONRPCErrorResponse", response)
	case request.Version == a2a.V03:
		return fits(s.v03, names[1], response)
	default:
		return errors.Join(fits(s.v03, "JSONRPCSuccessResponse", response), fits(s.v1, names[0], a2a.Member(response, "result")))
	}
}

func fits(schema *jsonschema.Resolved, definition string, text jsontext.Value) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return schema.Validate(map[string]any{definition: value})
}
