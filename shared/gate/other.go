package gate

import (
	"context"
	"encoding/json/jsontext"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/policy"
)

var (
	otherHTTPMethods = []string{http.MethodGet, http.MethodHead, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}
	// plainPath has nothing that a server could decode, resolve or strip.
	plainPath = regexp.MustCompile(`^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$`)
	// operationPath matches every path of A2A's REST and gRPC bindings in any
	// version and under any prefix, and those of cards.
	operationPath = regexp.MustCompile(`(?i)task|message|card|a2aservice|push[_-]?notification|agent\.json`)
	// callName matches what makes a query or a body a call, or overrides a method.
	callName = regexp.MustCompile(`(?i)method|jsonrpc|params|[^ -~]`)
)

// checkOther lets a request that is not A2A's pass under the message rule: the
// gate cannot tell what it does, as it cannot with free text.
func (x *exchange) checkOther(ctx context.Context) error {
	verdict := x.auth.CanSend(ctx, x.call.Caller, "", nil)
	if verdict.Reason == policy.ConfirmationRequested {
		verdict.Reason, verdict.Message = policy.AccessDenied, verdict.Message+", and can be asked only about a message"
	}
	if refusal := verdict.Refusal(); refusal != nil {
		return refusal
	}
	return nil
}

func (x *exchange) otherMethod(ctx context.Context) (backend.Stream, error) {
	if x.agent.OtherMethods != config.Allow {
		return nil, a2a.UnknownMethod(x.request.Method)
	}
	if err := x.checkOther(ctx); err != nil {
		return nil, err
	}
	return x.opts.Backend.Serve(ctx, &x.call), nil
}

// otherPath returns the path below the JSON-RPC endpoint of a request that is
// for `otherHttpMethods` to pass on.
func (x *exchange) otherPath(r *http.Request) (string, bool) {
	if x.agent.OtherHTTPMethods != config.Allow || !slices.Contains(otherHTTPMethods, r.Method) {
		return "", false
	}
	path, ok := strings.CutPrefix(r.URL.EscapedPath(), x.opts.Prefix+"/a2a")
	return path, ok && (path == "" || path[0] == '/')
}

// passOn forwards a request with another HTTP method, unless some server could
// take it for an A2A operation.
func (x *exchange) passOn(ctx context.Context, r *http.Request, path string) error {
	body, failure := x.readBody(r)
	if failure != nil {
		return failure
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	safe := err == nil && plainPath.MatchString(path) && !operationPath.MatchString(path) && r.Header.Get("Upgrade") == ""
	for name := range query {
		safe = safe && !callName.MatchString(name)
	}
	if len(body) > 0 {
		safe = safe && jsontext.Value(body).Kind() == '{' && jsontext.Value(body).IsValid()
	}
	for name := range a2a.Members(body) {
		safe = safe && !callName.MatchString(strings.NewReplacer("_", "", "-", "").Replace(name))
	}
	if !safe {
		return a2a.Errorf(a2a.InvalidRequest, "This request is not passed on: it must have a plain path, at most a JSON object "+
			"as its body, no upgrade, and nothing that could be taken for an A2A operation").WithStatus(http.StatusBadRequest)
	}
	if err := x.checkOther(ctx); err != nil {
		return err
	}
	reply, err := x.opts.Forward(ctx, &x.call, backend.Plain{Method: r.Method, Path: path, Query: query, Body: body})
	if err != nil {
		return err
	}
	x.setHeaders(nil)
	// The page is the upstream's, and must not act with this origin's authority.
	x.w.Header().Set("Content-Security-Policy", "sandbox")
	x.w.Header().Set("Content-Type", reply.ContentType)
	x.w.WriteHeader(reply.Status)
	_, _ = x.w.Write(reply.Body) // a caller who has left can be told nothing
	return nil
}
