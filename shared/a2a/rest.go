package a2a

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// A route is a path of the HTTP+JSON binding, with * for an id.
type route struct {
	path string
	ops  map[string]Op
}

var routes = []route{
	{"message:send", map[string]Op{http.MethodPost: SendMessage}},
	{"message:stream", map[string]Op{http.MethodPost: SendStreamingMessage}},
	{"extendedAgentCard", map[string]Op{http.MethodGet: GetExtendedCard}},
	{"tasks", map[string]Op{http.MethodGet: ListTasks}},
	{"tasks/*:cancel", map[string]Op{http.MethodPost: CancelTask}},
	// The specification's text says POST and its proto says GET.
	{"tasks/*:subscribe", map[string]Op{http.MethodPost: SubscribeToTask, http.MethodGet: SubscribeToTask}},
	{"tasks/*", map[string]Op{http.MethodGet: GetTask}},
	{"tasks/*/pushNotificationConfigs", map[string]Op{http.MethodPost: CreatePushConfig, http.MethodGet: ListPushConfigs}},
	{"tasks/*/pushNotificationConfigs/*", map[string]Op{http.MethodGet: GetPushConfig, http.MethodDelete: DeletePushConfig}},
}

// match returns the ids, still escaped, of a path that is this route's.
func (rt route) match(segments []string) (ids []string, ok bool) {
	pattern := strings.Split(rt.path, "/")
	if len(pattern) != len(segments) {
		return nil, false
	}
	for i, want := range pattern {
		if verb, wild := strings.CutPrefix(want, "*"); wild {
			id, found := strings.CutSuffix(segments[i], verb)
			if !found || id == "" {
				return nil, false
			}
			ids = append(ids, id)
		} else if segments[i] != want {
			return nil, false
		}
	}
	return ids, true
}

func findRoute(escapedPath string) (route, []string, bool) {
	segments := strings.Split(strings.Trim(escapedPath, "/"), "/")
	for _, segments := range [][]string{segments, segments[1:]} { // without and with a tenant
		for _, rt := range routes {
			if ids, ok := rt.match(segments); ok {
				return rt, ids, true
			}
		}
	}
	return route{}, nil, false
}

// RESTMethods returns the HTTP methods that a path of the HTTP+JSON binding takes.
func RESTMethods(escapedPath string) []string {
	rt, _, _ := findRoute(escapedPath)
	return slices.Sorted(maps.Keys(rt.ops))
}

// ParseREST reads a request of the HTTP+JSON binding into req, which then refers
// to body. The path is relative to the interface's URL.
func (req *Request) ParseREST(method, escapedPath, rawQuery string, body []byte) *Error {
	rt, ids, _ := findRoute(escapedPath)
	if req.Op = rt.ops[method]; req.Op == Other {
		return Errorf(MethodNotFound, "No operation at %s", Quote(escapedPath))
	}
	if req.Version == V03 {
		return Errorf(VersionNotSupported, "HTTP+JSON is served for A2A 1.0 only; use JSON-RPC for 0.3")
	}
	// Any other version stays as it was asked for, so that it can be refused.
	req.Version = cmp.Or(req.Version, V1)

	var err *Error
	if method != http.MethodPost || len(body) == 0 {
		body, err = queryAsJSON(rawQuery)
	} else {
		err = checkBody(body)
	}
	if err != nil {
		return err
	}
	p, err := parseParams(body, V1)
	if err != nil {
		return err
	}

	targets := []*string{&p.push.ID}
	if strings.Contains(rt.path, "push") {
		targets = []*string{&p.push.TaskID, &p.push.ID}
	}
	for i, escaped := range ids {
		id, err := url.PathUnescape(escaped)
		switch {
		case err != nil || len(id) > MaxIDBytes || !utf8.ValidString(id):
			return Invalid("id", "must be UTF-8 of up to %d bytes", MaxIDBytes)
		case *targets[i] != "" && *targets[i] != id:
			return Invalid("id", "differs between the path and the parameters")
		}
		*targets[i] = id
	}
	return req.take(p)
}

// queryAsJSON lets a query be read by the same rules as a body.
func queryAsJSON(rawQuery string) ([]byte, *Error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, Errorf(InvalidRequest, "The query string is malformed")
	}
	w := writer{buf: []byte{'{'}}
	for name, values := range query {
		if len(values) > 1 || !utf8.ValidString(values[0]) {
			return nil, Errorf(InvalidParams, "The query parameter %s must be given once, in UTF-8", Quote(name))
		}
		if values[0] != "" {
			w.anyMember(name, appendString(nil, values[0]))
		}
	}
	return append(w.buf, '}'), nil
}
