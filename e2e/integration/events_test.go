//go:build integration

package integration_test

import (
	"bytes"
	"encoding/json/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/e2e/lambdatest"
	"github.com/aws/aws-lambda-go/events"
)

func committedToken(t *testing.T) string {
	text, err := os.ReadFile(root + "/events/rpc/send-message.json")
	check(t, err)
	var event events.APIGatewayProxyRequest
	check(t, json.Unmarshal(text, &event))
	return strings.TrimPrefix(event.Headers["Authorization"], "Bearer ")
}

// Every file in events/ is answered as `sam local invoke` would have it answered.
func TestEventsUnderTheEmulator(t *testing.T) {
	t.Parallel()
	const notFound = `"code":-32001`
	answers := map[string]struct {
		status int
		has    string
	}{
		"card/get":           {200, `"signatures"`},
		"card/get-legacy":    {200, `"preferredTransport"`},
		"card/head":          {200, ""},
		"card/options":       {204, ""},
		"card/post":          {405, ""},
		"card/unknown-agent": {404, ""},
		"card/unknown-route": {404, ""},

		"iam/me":                 {200, `"alice"`},
		"iam/list-agents":        {200, `"items"`},
		"iam/register-agent":     {403, "FORBIDDEN"},
		"iam/list-delegations":   {200, `"items":[]`},
		"iam/list-confirmations": {200, `"items":[]`},
		"iam/list-activity":      {200, `"items":[]`},
		"iam/openapi":            {200, `"openapi"`},
		"iam/no-token":           {401, "UNAUTHENTICATED"},
		"iam/console":            {200, "<title>"},

		"jwks/get":     {200, `"P-256"`},
		"jwks/head":    {200, ""},
		"jwks/options": {204, ""},
		"jwks/post":    {405, ""},

		"rpc/send-message":             {200, completed},
		"rpc/send-message-background":  {200, "TASK_STATE_SUBMITTED"},
		"rpc/send-message-needs-input": {200, "TASK_STATE_INPUT_REQUIRED"},
		"rpc/send-streaming-message":   {200, "artifactUpdate"},
		"rpc/get-task":                 {200, notFound},
		"rpc/list-tasks":               {200, `"totalSize"`},
		"rpc/cancel-task":              {200, notFound},
		"rpc/subscribe-to-task":        {200, notFound},
		"rpc/get-extended-agent-card":  {200, "tickets/escalate"},
		"rpc/create-push-config":       {200, notFound},
		"rpc/get-push-config":          {200, notFound},
		"rpc/list-push-configs":        {200, notFound},
		"rpc/delete-push-config":       {200, notFound},
		"rpc/no-token":                 {401, ""},
		"rpc/wrong-http-method":        {405, ""},
		"rpc/unknown-agent":            {404, ""},

		"rpc/v03-message-send":       {200, `"completed"`},
		"rpc/v03-message-stream":     {200, "artifact-update"},
		"rpc/v03-tasks-get":          {200, notFound},
		"rpc/v03-tasks-cancel":       {200, notFound},
		"rpc/v03-tasks-resubscribe":  {200, notFound},
		"rpc/v03-extended-card":      {200, "tickets/escalate"},
		"rpc/v03-push-config-set":    {200, notFound},
		"rpc/v03-push-config-get":    {200, notFound},
		"rpc/v03-push-config-list":   {200, notFound},
		"rpc/v03-push-config-delete": {200, notFound},

		"rpc/rest-send":               {200, completed},
		"rpc/rest-stream":             {200, "artifactUpdate"},
		"rpc/rest-get-task":           {404, "TASK_NOT_FOUND"},
		"rpc/rest-list-tasks":         {200, `"totalSize"`},
		"rpc/rest-cancel":             {404, "TASK_NOT_FOUND"},
		"rpc/rest-subscribe":          {404, "TASK_NOT_FOUND"},
		"rpc/rest-extended-card":      {200, "tickets/escalate"},
		"rpc/rest-create-push-config": {404, "TASK_NOT_FOUND"},
		"rpc/rest-get-push-config":    {404, "TASK_NOT_FOUND"},
		"rpc/rest-list-push-configs":  {404, "TASK_NOT_FOUND"},
		"rpc/rest-delete-push-config": {404, "TASK_NOT_FOUND"},

		// The worker's replies are not HTTP, and have no status.
		"worker/expired-task": {0, `"batchItemFailures":[]`},
		"worker/unreadable":   {0, `"itemIdentifier"`},
	}
	for _, function := range functions(t) {
		port := freePort(t)
		env := append(loadTemplate(t, nil).environment(t, function), "AWS_SAM_LOCAL=true", "TMPDIR="+t.TempDir())
		emulator := serve(t, port, env, root+"/.tools/bin/aws-lambda-rie", "--runtime-interface-emulator-address", "127.0.0.1:"+port,
			"--runtime-api-address", "127.0.0.1:"+freePort(t), bootstrap(t, function))
		files, err := filepath.Glob(root + "/events/" + function + "/*")
		check(t, err)
		for _, file := range files {
			name := function + "/" + strings.TrimSuffix(filepath.Base(file), ".json")
			want, ok := answers[name]
			delete(answers, name)
			if status, body := emulate(t, emulator, file, function != "worker"); !ok || status != want.status || !strings.Contains(body, want.has) {
				t.Errorf("%s: %d %.400s\nwant %+v", name, status, body, want)
			}
		}
	}
	if len(answers) > 0 {
		t.Errorf("events/ lacks %v", answers)
	}
}

func emulate(t *testing.T, emulator, file string, isHTTP bool) (status int, body string) {
	event, err := os.ReadFile(file)
	check(t, err)
	response, err := http.Post(emulator+"/2015-03-31/functions/function/invocations", "application/json", bytes.NewReader(event))
	check(t, err)
	defer response.Body.Close()
	if !isHTTP {
		return 0, read(t, response)
	}
	answer, err := lambdatest.Reply{ReadCloser: response.Body}.Response()
	check(t, err)
	return answer.StatusCode, read(t, answer)
}
