package lambdahttp_test

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"

	"github.com/a2agate/a2agate/shared/platform/lambdahttp"
)

func invoke(t *testing.T, event string, h http.HandlerFunc) (reply events.APIGatewayProxyResponse) {
	t.Helper()
	out, err := lambdahttp.Invoke(t.Context(), h, []byte(event))
	if err == nil {
		err = json.Unmarshal(out, &reply)
	}
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func post(members string) string { return `{"httpMethod":"POST",` + members + `}` }

func describe(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprintf(w, "<%s> %q %v %s length=%d body=%q", r.URL, r.URL.Path, r.Header, r.RemoteAddr, r.ContentLength, body)
}

type eventCase struct {
	event  string
	status int
	want   string
}

func eventCases() map[string]eventCase {
	proxy := func(path, value string) string {
		return post(`"resource":"/rest/{proxy+}","path":"` + path + `","pathParameters":{"proxy":"` + value + `"}`)
	}
	return map[string]eventCase{
		"base path":              {post(`"resource":"/a2a","path":"/base/v1/a2a"`), 200, `</a2a>`},
		"root under a base path": {post(`"resource":"/","path":"/base"`), 200, `</>`},
		"trailing slash":         {post(`"resource":"/console","path":"/base/console/"`), 200, `</console/>`},
		"base path like a route": {proxy("/rest/rest/rest/x", "rest/x"), 200, `</rest/rest/x>`},
		"escaped parameter":      {proxy("/b/rest/tasks/a%2Fb:cancel", "tasks/a%2Fb:cancel"), 200, `</rest/tasks/a%2Fb:cancel> "/rest/tasks/a/b:cancel"`},
		"unescaped parameter":    {proxy("/b/rest/tasks/a%2Fb", "tasks/a/b"), 200, `</rest/tasks/a%2Fb>`},
		"escape beside a bar":    {proxy("/rest/a%2Fb|", "a%2Fb|"), 200, `</rest/a%2Fb%7C>`},
		"query":                  {post(`"path":"/","queryStringParameters":{"a":"2"},"multiValueQueryStringParameters":{"a":["1&b=","2"]}`), 200, `</?a=1%26b%3D&a=2>`},
		"header case":            {post(`"path":"/","multiValueHeaders":{"authorization":["b","c"],"Authorization":["a"]}`), 200, `Authorization:[a b c]`},
		"request id":             {post(`"path":"/","headers":{"x-request-id":"mine"},"requestContext":{"requestId":"theirs"}`), 200, `map[X-Request-Id:[theirs]]`},
		"source address":         {post(`"path":"/","requestContext":{"identity":{"sourceIp":"2001:db8::1"}}`), 200, `[2001:db8::1]:0`},
		"text body":              {post(`"path":"/","body": "a\n\u00e9" `), 200, `length=4 body="a\né"`},
		"base64 body":            {post(`"path":"/","body":"\/w==","isBase64Encoded":true`), 200, `length=1 body="\xff"`},
		"nulls":                  {post(`"path":"/","body":null,"headers":null,"pathParameters":null`), 200, `length=0`},
		"bad base64":             {post(`"path":"/","body":"!","isBase64Encoded":true`), 400, `base64`},
		"bad escape":             {post(`"path":"/%zz"`), 400, `escape`},
		"body that is no string": {post(`"path":"/","body":1`), 400, `proxy event`},
		"another kind of event":  {`{"Records":[]}`, 400, `proxy event`},
	}
}

func TestEventsBecomeRequests(t *testing.T) {
	for name, test := range eventCases() {
		t.Run(name, func(t *testing.T) {
			if got := invoke(t, test.event, describe); got.StatusCode != test.status || !strings.Contains(got.Body, test.want) {
				t.Errorf("got %d %s, want %d with %s", got.StatusCode, got.Body, test.status, test.want)
			}
		})
	}
}

func FuzzEvent(f *testing.F) {
	for _, test := range eventCases() {
		f.Add(test.event)
	}
	f.Fuzz(func(t *testing.T, event string) {
		reply := invoke(t, event, func(_ http.ResponseWriter, r *http.Request) {
			size, _ := io.Copy(io.Discard, r.Body)
			if size != r.ContentLength || !strings.HasPrefix(r.URL.Path, "/") || len(r.Header["X-Request-Id"]) != 1 {
				t.Errorf("malformed request: %+v", r)
			}
			if r.URL.RawPath != "" && r.URL.EscapedPath() != r.URL.RawPath {
				t.Errorf("net/url ignores the raw path %q", r.URL.RawPath)
			}
		})
		if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusBadRequest {
			t.Errorf("status %d", reply.StatusCode)
		}
	})
}
