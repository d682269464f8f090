package lambdahttp

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// These are sent to the caller, so they quote nothing from the event.
var (
	errEvent  = errors.New("the event is not an API Gateway REST proxy event")
	errPath   = errors.New("the path must start with a slash, and each % in it must start an escape")
	errBase64 = errors.New("the event's body is marked as base64 and is not")
)

type event struct {
	HTTPMethod     string              `json:"httpMethod"`
	Resource       string              `json:"resource"`
	Path           string              `json:"path"`
	PathParameters map[string]string   `json:"pathParameters"`
	Headers        map[string]string   `json:"headers"`
	MultiHeaders   map[string][]string `json:"multiValueHeaders"`
	Query          map[string]string   `json:"queryStringParameters"`
	MultiQuery     map[string][]string `json:"multiValueQueryStringParameters"`
	Body           stringSpan          `json:"body"`
	Base64         bool                `json:"isBase64Encoded"`
	Context        struct {
		RequestID string `json:"requestId"`
		Identity  struct {
			SourceIP string `json:"sourceIp"`
		} `json:"identity"`
	} `json:"requestContext"`
}

// A stringSpan is where a string lies in the event, quotes included. It spares a
// copy of the body before it is known how the body is encoded.
type stringSpan struct{ start, end int64 }

func (s *stringSpan) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	if value.Kind() != '"' {
		return errEvent
	}
	s.end = dec.InputOffset()
	s.start = s.end - int64(len(value))
	return nil
}

// A decodedEvent is a request, or why the event does not make one.
type decodedEvent struct {
	request *http.Request
	err     error
}

func (d *decodedEvent) UnmarshalJSON(payload []byte) error {
	*d = decode(payload)
	return nil
}

// decode keeps no part of payload.
func decode(payload []byte) decodedEvent {
	var e event
	if json.Unmarshal(payload, &e) != nil || e.HTTPMethod == "" {
		return decodedEvent{err: errEvent}
	}
	target, err := e.url()
	if err != nil {
		return decodedEvent{err: err}
	}
	body, err := e.body(payload)
	if err != nil {
		return decodedEvent{err: err}
	}
	header := e.header()
	host := header.Get("Host")
	header.Del("Host")
	return decodedEvent{request: &http.Request{
		Method:        e.HTTPMethod,
		URL:           target,
		RequestURI:    target.RequestURI(),
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Host:          host,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
		RemoteAddr:    net.JoinHostPort(e.Context.Identity.SourceIP, "0"),
	}}
}

func (e *event) body(payload []byte) ([]byte, error) {
	quoted := payload[e.Body.start:e.Body.end]
	if len(quoted) == 0 {
		return nil, nil
	}
	text := quoted[1 : len(quoted)-1]
	if !e.Base64 || bytes.IndexByte(text, '\\') >= 0 {
		var err error
		if text, err = jsontext.AppendUnquote(make([]byte, 0, len(text)), quoted); err != nil {
			return nil, errEvent
		}
	}
	if !e.Base64 {
		return text, nil
	}
	body, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return nil, errBase64
	}
	return body, nil
}

func (e *event) header() http.Header {
	given := merge(e.MultiHeaders, e.Headers)
	header := make(http.Header, len(given)+1)
	// Sorted, so that two spellings of a name give their values in a fixed order.
	for _, name := range slices.Sorted(maps.Keys(given)) {
		for _, value := range given[name] {
			header.Add(name, value)
		}
	}
	header.Set("X-Request-Id", e.Context.RequestID)
	return header
}

// merge prefers multiple, which API Gateway always fills; events written by hand
// often have single alone.
func merge(multiple map[string][]string, single map[string]string) map[string][]string {
	if len(multiple) > 0 {
		return multiple
	}
	multiple = make(map[string][]string, len(single))
	for name, value := range single {
		multiple[name] = []string{value}
	}
	return multiple
}

func (e *event) url() (*url.URL, error) {
	raw := e.pathInAPI()
	path, err := url.PathUnescape(raw)
	if err != nil || !strings.HasPrefix(raw, "/") {
		return nil, errPath
	}
	target := &url.URL{Path: path, RawQuery: url.Values(merge(e.MultiQuery, e.Query)).Encode()}
	if path != raw {
		// net/url ignores a RawPath with any character that it would have escaped.
		segments := strings.Split(raw, "/")
		for i, segment := range segments {
			if plain, _ := url.PathUnescape(segment); (&url.URL{Path: plain, RawPath: segment}).EscapedPath() != segment {
				segments[i] = url.PathEscape(plain)
			}
		}
		target.RawPath = strings.Join(segments, "/")
	}
	return target, nil
}

// pathInAPI drops a custom domain's base path, which API Gateway leaves in path.
// The resource and its parameters say where the API's part starts, but only path
// has the escapes and the trailing slash as they were sent.
func (e *event) pathInAPI() string {
	if e.Resource == "" {
		return e.Path
	}
	segments := strings.Split(e.Resource, "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, "{") {
			segments[i] = e.PathParameters[strings.Trim(segment, "{+}")]
		}
	}
	route := strings.TrimRight(strings.Join(segments, "/"), "/")
	if route == "" {
		return "/"
	}
	path := strings.TrimRight(e.Path, "/")
	for start := len(path); start > 0; {
		if start = strings.LastIndexByte(path[:start], '/'); start < 0 {
			break
		}
		if plain, _ := url.PathUnescape(path[start:]); path[start:] == route || plain == route {
			return e.Path[start:]
		}
	}
	return e.Path
}
