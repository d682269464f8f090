package lambdatest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/aws/aws-lambda-go/events"
)

// The API and the stage that RoundTrip's events come from.
const (
	APIID = "abcdef1234"
	Stage = "live"
)

const maxHeadBytes = 16 << 10

// RoundTrip hands the request to the function as a REST API with the binary
// media type */* would. The URL's path is the path within the API, and its host
// is ignored.
func (f *Function) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		defer r.Body.Close()
		var err error
		if body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	event, err := json.Marshal(events.APIGatewayProxyRequest{
		HTTPMethod: r.Method, Path: r.URL.EscapedPath(),
		MultiValueHeaders: r.Header, MultiValueQueryStringParameters: r.URL.Query(),
		Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true,
		RequestContext: events.APIGatewayProxyRequestContext{APIID: APIID, Stage: Stage, RequestID: rand.Text()},
	})
	if err != nil {
		return nil, err
	}
	reply, err := f.Invoke(r.Context(), event)
	if err != nil {
		return nil, err
	}
	response, err := reply.Response()
	if err != nil {
		reply.Close()
		return nil, fmt.Errorf("lambdatest: API Gateway could not read the reply: %w", err)
	}
	response.Request = r
	return response, nil
}

// Response reads the reply as API Gateway does. The response's ContentLength is
// -1 exactly when the reply is streamed.
func (r Reply) Response() (*http.Response, error) {
	var head events.APIGatewayProxyResponse
	response := &http.Response{Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, ContentLength: -1}
	if r.Streamed {
		rest := bufio.NewReader(r)
		prelude, err := rest.ReadBytes(0)
		if err != nil {
			return nil, err
		}
		var gap [7]byte
		if _, err := io.ReadFull(rest, gap[:]); err != nil || gap != [7]byte{} {
			return nil, errors.New("eight zero bytes must follow the stream's head")
		}
		if len(prelude)+len(gap) > maxHeadBytes {
			return nil, fmt.Errorf("the stream's head has %d bytes, and must end within %d", len(prelude), maxHeadBytes)
		}
		if err := json.Unmarshal(prelude[:len(prelude)-1], &head); err != nil {
			return nil, err
		}
		response.Body = struct {
			io.Reader
			io.Closer
		}{rest, r}
	} else {
		err := json.UnmarshalRead(r, &head)
		body := []byte(head.Body)
		if err == nil && head.IsBase64Encoded {
			body, err = base64.StdEncoding.DecodeString(head.Body)
		}
		if err != nil {
			return nil, err
		}
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	response.StatusCode, response.Status = head.StatusCode, fmt.Sprint(head.StatusCode, " ", http.StatusText(head.StatusCode))
	headers := map[string][]string{}
	for name, value := range head.Headers {
		headers[name] = []string{value}
	}
	maps.Copy(headers, head.MultiValueHeaders)
	for name, values := range headers {
		response.Header[http.CanonicalHeaderKey(name)] = values
	}
	return response, nil
}
