package card

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A shape is what the protocol knows of a value, or of each item if that is an
// array. The zero shape is free-form JSON.
type shape struct {
	// members, if not nil, are all that an object may have.
	members map[string]shape
	// values is the shape of every member of a map.
	values *shape
	// outside marks what the 1.0 payload leaves out: 0.3 members, and signatures.
	outside bool
	// implicit marks a boolean that protobuf leaves out when it is false.
	implicit bool
}

// fields returns the shape of an object with the plain members, separated by
// spaces, and the nested ones.
func fields(plain string, nested map[string]shape) shape {
	s := shape{members: map[string]shape{}}
	maps.Copy(s.members, nested)
	for name := range strings.FieldsSeq(plain) {
		s.members[name] = shape{}
	}
	return s
}

func (s shape) leftOut() shape {
	s.outside = true
	return s
}

// cardShape follows AgentCard in a2a.proto, with the 0.3 members that hold URLs
// or say how to call.
func cardShape() shape {
	type nested = map[string]shape
	outside, implicit := shape{outside: true}, shape{implicit: true}
	list := fields("list", nil)
	requirements := fields("", nested{"schemes": {values: &list}})
	flows := fields("", nested{
		"authorizationCode": fields("authorizationUrl tokenUrl refreshUrl scopes", nested{"pkceRequired": implicit}),
		"clientCredentials": fields("tokenUrl refreshUrl scopes", nil),
		"implicit":          fields("authorizationUrl refreshUrl scopes", nil),
		"password":          fields("tokenUrl refreshUrl scopes", nil),
		"deviceCode":        fields("deviceAuthorizationUrl tokenUrl refreshUrl scopes", nil),
	})
	schemes := fields("", nested{
		"apiKeySecurityScheme":        fields("description location name", nil),
		"httpAuthSecurityScheme":      fields("description scheme bearerFormat", nil),
		"oauth2SecurityScheme":        fields("description oauth2MetadataUrl", nested{"flows": flows}),
		"openIdConnectSecurityScheme": fields("description openIdConnectUrl", nil),
		"mtlsSecurityScheme":          fields("description", nil),

		"type": outside, "flows": flows.leftOut(), "oauth2MetadataUrl": outside, "openIdConnectUrl": outside,
	})
	return fields("name description version documentationUrl iconUrl defaultInputModes defaultOutputModes", nested{
		"supportedInterfaces": fields("url protocolBinding tenant protocolVersion", nil),
		"provider":            fields("url organization", nil),
		"capabilities": fields("streaming pushNotifications extendedAgentCard", nested{
			"extensions": fields("uri description params", nested{"required": implicit}),
		}),
		"securitySchemes":      {values: &schemes},
		"securityRequirements": requirements,
		"skills": fields("id name description tags examples inputModes outputModes", nested{
			"securityRequirements": requirements, "security": outside,
		}),

		"url": outside, "preferredTransport": outside, "security": outside, "signatures": outside,
		"additionalInterfaces": fields("url transport", nil).leftOut(),
	})
}

// reduce returns what the JavaScript and Python SDKs sign of a value: no unknown
// member, no implicit false, and no "", null, [] or {} at any depth. It returns
// nil if nothing is left, and refuses other spellings of the known members.
func (s shape) reduce(raw jsontext.Value) (jsontext.Value, error) {
	switch kind := raw.Kind(); {
	case kind == '{':
		return s.reduceObject(raw)
	case kind == '[':
		return s.reduceArray(raw)
	case kind == 'n', kind == 'f' && s.implicit, string(raw) == `""`:
		return nil, nil
	}
	return raw, nil
}

func (s shape) reduceObject(raw jsontext.Value) (jsontext.Value, error) {
	members, err := readObject(raw, slices.Collect(maps.Keys(s.members))...)
	if err != nil {
		return nil, err
	}
	for name, value := range members {
		inner, known := s.members[name]
		if s.values != nil {
			inner = *s.values
		}
		if !known && s.members != nil {
			value = nil
		} else if value, err = inner.reduce(value); err != nil {
			return nil, err
		}
		if members[name] = value; value == nil || inner.outside {
			delete(members, name)
		}
	}
	if len(members) == 0 {
		return nil, nil
	}
	return json.Marshal(members)
}

func (s shape) reduceArray(raw jsontext.Value) (jsontext.Value, error) {
	var items, kept []jsontext.Value
	if err := json.Unmarshal(raw, &items); err != nil {
		return nil, err
	}
	for _, item := range items {
		item, err := s.reduce(item)
		if err != nil {
			return nil, err
		}
		if item != nil {
			kept = append(kept, item)
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	return json.Marshal(kept)
}
