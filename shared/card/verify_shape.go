package card

import (
	"maps"
	"strings"
)

// A shape is what the protocol knows of a value, or of each item if that is an
// array. The zero shape is free-form JSON.
type shape struct {
	// members, if not nil, are all that an object may have.
	members shapes
	// values is the shape of every member of a map.
	values *shape
	// outside marks what the 1.0 payload leaves out: 0.3 members, and signatures.
	outside bool
	// optional marks a member for which protobuf tells empty from absent.
	optional bool
	// blank is set for a REQUIRED member, to the value that it has when absent.
	blank string
}

type shapes = map[string]shape

// fields returns the shape of an object. The first two arguments name, with
// spaces between, its REQUIRED strings and its members of which there is nothing
// to say.
func fields(required, plain string, others shapes) shape {
	s := shape{members: shapes{}, optional: true}
	maps.Copy(s.members, others)
	for name := range strings.FieldsSeq(required) {
		s.members[name] = shape{blank: `""`}
	}
	for name := range strings.FieldsSeq(plain) {
		s.members[name] = shape{}
	}
	return s
}

func (s shape) leftOut() shape {
	s.outside = true
	return s
}

func (s shape) required(blank string) shape {
	s.blank = blank
	return s
}

// cardShape follows AgentCard in a2a.proto, with the 0.3 members that hold URLs
// or say how to call.
func cardShape() shape {
	outside, optional, texts, scopes := shape{outside: true}, shape{optional: true}, shape{blank: "[]"}, shape{blank: "{}"}
	list := fields("", "list", nil)
	requirements := fields("", "", shapes{"schemes": {values: &list}})
	flows := fields("", "", shapes{
		"authorizationCode": fields("authorizationUrl tokenUrl", "refreshUrl pkceRequired", shapes{"scopes": scopes}),
		"clientCredentials": fields("tokenUrl", "refreshUrl", shapes{"scopes": scopes}),
		"implicit":          fields("", "authorizationUrl refreshUrl scopes", nil),
		"password":          fields("", "tokenUrl refreshUrl scopes", nil),
		"deviceCode":        fields("deviceAuthorizationUrl tokenUrl", "refreshUrl", shapes{"scopes": scopes}),
	})
	schemes := fields("", "", shapes{
		"apiKeySecurityScheme":        fields("location name", "description", nil),
		"httpAuthSecurityScheme":      fields("scheme", "description bearerFormat", nil),
		"oauth2SecurityScheme":        fields("", "description oauth2MetadataUrl", shapes{"flows": flows.required("{}")}),
		"openIdConnectSecurityScheme": fields("openIdConnectUrl", "description", nil),
		"mtlsSecurityScheme":          fields("", "description", nil),

		"type": outside, "flows": flows.leftOut(), "oauth2MetadataUrl": outside, "openIdConnectUrl": outside,
	})
	return fields("name description version", "", shapes{
		"documentationUrl": optional, "iconUrl": optional, "defaultInputModes": texts, "defaultOutputModes": texts,

		"supportedInterfaces": fields("url protocolBinding protocolVersion", "tenant", nil).required("[]"),
		"provider":            fields("url organization", "", nil),
		"capabilities": fields("", "", shapes{
			"streaming": optional, "pushNotifications": optional, "extendedAgentCard": optional,
			"extensions": fields("", "uri description required", shapes{"params": optional}),
		}).required("{}"),
		"securitySchemes":      {values: &schemes},
		"securityRequirements": requirements,
		"skills": fields("id name description", "examples inputModes outputModes", shapes{
			"tags": texts, "securityRequirements": requirements, "security": outside,
		}).required("[]"),

		"url": outside, "preferredTransport": outside, "security": outside, "signatures": outside,
		"additionalInterfaces": fields("", "url transport", nil).leftOut(),
	})
}
