package iam

import (
	"encoding/json/jsontext"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

// An operation is an endpoint with its types at hand.
type operation struct {
	name, method, path, summary string
	in, out                     reflect.Type
}

func operationOf[In, Out any](e iamapi.Endpoint[In, Out]) operation {
	return operation{e.Name, e.Method, e.Path, e.Summary, reflect.TypeFor[In](), reflect.TypeFor[Out]()}
}

// object is a piece of an OpenAPI document.
type object = map[string]any

// describe returns the OpenAPI description of the endpoints that are served.
func (a *API) describe() (object, error) {
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[jsontext.Value](): {},
		reflect.TypeFor[time.Time]():      {Type: "string", Format: "date-time"},
	}}
	var failure error
	schemas := object{}
	body := func(t reflect.Type) object {
		name := t.Name()
		if generic, item, ok := strings.Cut(name, "["); ok {
			name = strings.TrimSuffix(item[strings.LastIndexByte(item, '.')+1:], "]") + generic
		}
		var err error
		if schemas[name], err = jsonschema.ForType(t, options); err != nil {
			failure = err
		}
		return object{"application/json": object{"schema": object{"$ref": "#/components/schemas/" + name}}}
	}

	paths, text := map[string]object{}, object{"type": "string"}
	for _, op := range a.operations {
		parameters := []object{}
		for segment := range strings.SplitSeq(op.path, "/") {
			if name := strings.Trim(segment, "{}"); name != segment {
				parameters = append(parameters, object{"name": name, "in": "path", "required": true, "schema": text})
			}
		}
		if _, paged := op.out.FieldByName("Next"); paged {
			parameters = append(parameters, object{"name": "after", "in": "query", "schema": text})
		}
		described := object{"operationId": op.name, "summary": op.summary, "parameters": parameters, "responses": object{
			"200":     object{"description": "Done", "content": body(op.out)},
			"default": object{"description": "Refused", "content": body(reflect.TypeFor[iamapi.Failure]())},
		}}
		if op.in != reflect.TypeFor[iamapi.None]() {
			described["requestBody"] = object{"content": body(op.in)}
		}
		if op.name == iamapi.GetLogin.Name {
			described["security"] = []object{}
		}
		if paths[op.path] == nil {
			paths[op.path] = object{}
		}
		paths[op.path][strings.ToLower(op.method)] = described
	}
	return object{
		"openapi":  "3.1.0",
		"info":     object{"title": "a2agate IAM", "version": "1"},
		"servers":  []object{{"url": a.opts.BaseURL + iamapi.Prefix}},
		"security": []object{{"bearer": []string{}}},
		"paths":    paths,
		"components": object{"schemas": schemas, "securitySchemes": object{"bearer": object{
			"type": "http", "scheme": "bearer", "description": "A person's access token, an agent's key or a session's token.",
		}}},
	}, failure
}
