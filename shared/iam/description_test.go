package iam_test

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

// A description is a transport that fails the test if an answer of the API, or a
// request that the API accepted, does not fit the OpenAPI description.
type description struct {
	t      *testing.T
	routes *http.ServeMux

	Paths map[string]map[string]struct {
		RequestBody described            `json:"requestBody"`
		Responses   map[string]described `json:"responses"`
	} `json:"paths"`
	Components struct {
		Schemas map[string]*jsonschema.Schema `json:"schemas"`
	} `json:"components"`
}

type described struct {
	Content map[string]struct {
		Schema jsonschema.Schema `json:"schema"`
	} `json:"content"`
}

func describe(t *testing.T, document gatetest.Answer) *description {
	t.Helper()
	d := &description{t: t, routes: http.NewServeMux()}
	if err := json.Unmarshal(document.Body, d); err != nil {
		t.Fatal(err)
	}
	for route := range d.Paths {
		d.routes.Handle(iamapi.Prefix+route, http.NotFoundHandler())
	}
	return d
}

func (d *description) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || !strings.HasPrefix(request.URL.Path, iamapi.Prefix) {
		return response, err
	}
	answer := ok(io.ReadAll(response.Body))
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(answer))

	_, route := d.routes.Handler(request)
	operation := d.Paths[strings.TrimPrefix(route, iamapi.Prefix)][strings.ToLower(request.Method)]
	if response.StatusCode != http.StatusOK {
		d.check(request, operation.Responses["default"], answer)
		return response, nil
	}
	d.check(request, operation.Responses["200"], answer)
	if request.ContentLength > 0 {
		d.check(request, operation.RequestBody, ok(io.ReadAll(ok(request.GetBody()))))
	}
	return response, nil
}

func (d *description) check(request *http.Request, as described, body []byte) {
	name := path.Base(as.Content["application/json"].Schema.Ref)
	schema := d.Components.Schemas[name]
	if schema == nil {
		d.t.Errorf("%s %s is not described", request.Method, request.URL.Path)
		return
	}
	var value any
	err := json.Unmarshal(body, &value)
	if err == nil {
		err = ok(schema.Resolve(nil)).Validate(value)
	}
	if err != nil {
		d.t.Errorf("%s %s: not a %s: %v", request.Method, request.URL.Path, name, err)
	}
}
