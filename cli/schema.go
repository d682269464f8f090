package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/a2agate/a2agate/shared/config"
)

type schemaCommand struct{}

func (*schemaCommand) Help() string {
	return `Editors use it to complete keys and to mark typos. "a2agate check" checks more.

    a2agate schema > gate.schema.json`
}

func (*schemaCommand) Run(out *output) error {
	root := schemaOf(reflect.TypeFor[config.Config]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "a2agate's gate.yaml"
	text, err := json.Marshal(root, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintf(out.stdout, "%s\n", text)
	}
	return err
}

type schema struct {
	Dialect    string             `json:"$schema,omitempty"`
	Title      string             `json:"title,omitempty"`
	Type       []string           `json:"type,omitempty"`
	Enum       []string           `json:"enum,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Minimum    int                `json:"minimum,omitzero"`
	AnyOf      []*schema          `json:"anyOf,omitempty"`
	Items      *schema            `json:"items,omitzero"`
	Required   []string           `json:"required,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	// Additional is false, or the schema of a map's values.
	Additional any `json:"additionalProperties,omitzero"`
}

// schemaOf is as lenient as the loader: any scalar may be quoted or come from
// the environment, and a list or a mapping may be left empty.
func schemaOf(t reflect.Type) *schema {
	const variable = `\$\{`
	choice := func(values ...string) *schema {
		return &schema{AnyOf: []*schema{{Enum: values}, {Type: []string{"string"}, Pattern: variable}}}
	}
	switch t {
	case reflect.TypeFor[config.Permission]():
		return choice(string(config.Deny), string(config.Allow))
	case reflect.TypeFor[config.Unlisted]():
		return choice(string(config.UnlistedDeny), string(config.UnlistedMessage))
	case reflect.TypeFor[config.Refusals]():
		return choice(string(config.RefuseWithError), string(config.RefuseWithTask))
	case reflect.TypeFor[config.Contexts]():
		return choice(string(config.ServerContexts), string(config.ClientContexts))
	case reflect.TypeFor[time.Duration]():
		return &schema{Type: []string{"string"}, Pattern: `^(\d+d|([\d.]+(ns|us|ms|s|m|h))+)$|` + variable}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return objectSchema(t)
	case reflect.Slice:
		return &schema{Type: []string{"array", "null"}, Items: schemaOf(t.Elem())}
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, Additional: schemaOf(t.Elem())}
	case reflect.String:
		return &schema{Type: []string{"string", "number"}}
	case reflect.Bool:
		return &schema{Type: []string{"boolean", "string"}, Pattern: `^(true|false)$|` + variable}
	default:
		return &schema{Type: []string{"integer", "string"}, Minimum: 1, Pattern: `^[\d_]+$|` + variable}
	}
}

func objectSchema(t reflect.Type) *schema {
	object := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Additional: false}
	object.Required = map[reflect.Type][]string{
		reflect.TypeFor[config.Config]():       {"organization", "agents"},
		reflect.TypeFor[config.Organization](): {"id"},
		reflect.TypeFor[config.Issuer]():       {"url"},
		reflect.TypeFor[config.Agent]():        {"id", "sponsor"},
		reflect.TypeFor[config.Skill]():        {"id"},
		reflect.TypeFor[config.Upstream]():     {"url"},
	}[t]
	for f := range t.Fields() {
		switch key := f.Tag.Get("yaml"); key {
		case "-", "":
		case ",inline":
			maps.Copy(object.Properties, objectSchema(f.Type).Properties)
		default:
			object.Properties[key] = schemaOf(f.Type)
		}
	}
	return object
}
