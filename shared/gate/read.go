package gate

import (
	"bytes"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
)

// The headers that carry extensions, in 1.0 and in 0.3.
const (
	extensionsHeader    = "A2a-Extensions"
	oldExtensionsHeader = "X-A2a-Extensions"
)

func requestedVersion(r *http.Request) a2a.Version {
	version := r.Header.Get("A2a-Version")
	if version == "" && r.URL.RawQuery != "" {
		version = r.URL.Query().Get("A2A-Version")
	}
	return a2a.ParseVersion(version)
}

// route settles the binding and refuses an HTTP method that the path does not
// take. For HTTP+JSON it returns the path below the interface.
func (x *exchange) route(r *http.Request) (restPath string, err error) {
	var methods []string
	path, below := strings.CutPrefix(r.URL.EscapedPath(), x.opts.Prefix)
	if rest, ok := strings.CutPrefix(path, "/rest/"); ok && below {
		x.request.Binding, restPath, methods = a2a.REST, rest, a2a.RESTMethods(rest)
	} else if below && (path == "/a2a" || path == "/a2a/") {
		methods = []string{http.MethodPost}
	}
	if len(methods) == 0 {
		return "", a2a.Errorf(a2a.MethodNotFound, "Nothing is served at %s", a2a.Quote(r.URL.Path)).WithStatus(http.StatusNotFound)
	}
	if !slices.Contains(methods, r.Method) {
		allowed := strings.Join(methods, ", ")
		x.w.Header().Set("Allow", allowed)
		return "", a2a.Errorf(a2a.InvalidRequest, "Method not allowed: use %s", allowed).WithStatus(http.StatusMethodNotAllowed)
	}
	return restPath, nil
}

// parse reads the body, once, into x.request.
func (x *exchange) parse(r *http.Request, restPath string) error {
	body, failure := x.readBody(r)
	if failure != nil {
		return failure
	}
	req := &x.request
	if req.Binding == a2a.REST {
		failure = req.ParseREST(r.Method, restPath, r.URL.RawQuery, body)
	} else {
		failure = req.ParseRPC(body)
	}
	// A request in an unknown version is not at fault for what we cannot read in it.
	if req.Version != "" && !slices.Contains(x.agent.Protocols, string(req.Version)) {
		failure = a2a.Errorf(a2a.VersionNotSupported, "A2A version %s is not supported; this agent speaks %s",
			a2a.Quote(string(req.Version)), strings.Join(x.agent.Protocols, " and "))
	}
	if failure != nil {
		return failure
	}
	return x.activateExtensions(r.Header)
}

func (x *exchange) readBody(r *http.Request) ([]byte, *a2a.Error) {
	limit := x.agent.MaxBodyBytes
	tooLarge := func() *a2a.Error {
		return a2a.Errorf(a2a.InvalidRequest, "The request is larger than %d bytes", limit).WithStatus(http.StatusRequestEntityTooLarge)
	}
	switch {
	case r.ContentLength > limit:
		return nil, tooLarge()
	case r.ContentLength == 0:
		return nil, nil
	case !isPlainJSON(r.Header):
		return nil, a2a.Errorf(a2a.ContentTypeNotSupported, "Send uncompressed UTF-8 with Content-Type: application/json").
			WithStatus(http.StatusUnsupportedMediaType)
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(x.w, r.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if err != nil {
		return nil, a2a.Errorf(a2a.InvalidRequest, "The request's body was cut short").WithStatus(http.StatusBadRequest)
	}
	return body.Bytes(), nil
}

func isPlainJSON(header http.Header) bool {
	if encoding := header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return false
	}
	contentType := header.Get("Content-Type")
	if contentType == "application/json" || contentType == "" {
		return true
	}
	essence, params, err := mime.ParseMediaType(contentType)
	return err == nil && (essence == "application/json" || essence == "application/a2a+json") &&
		slices.Contains([]string{"", "utf-8", "utf8"}, strings.ToLower(params["charset"]))
}

func (x *exchange) activateExtensions(header http.Header) error {
	req := &x.request
	for _, line := range slices.Concat(header[extensionsHeader], header[oldExtensionsHeader]) {
		req.Extensions = append(req.Extensions, strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r <= ' ' })...)
	}
	for _, extension := range x.agent.Extensions {
		if slices.Contains(req.Extensions, extension.URI) {
			x.call.Activated = append(x.call.Activated, extension.URI)
		} else if extension.Required && req.Op.Sends() {
			return a2a.Errorf(a2a.ExtensionRequired, "This agent requires the extension %s; list it in the A2A-Extensions header", extension.URI)
		}
	}
	return nil
}
