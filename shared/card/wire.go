package card

// A document is a card on the wire. Members marked 0.3 are in the wide card only.
type document struct {
	Name               string            `json:"name"`
	Description        string            `json:"description"`
	Version            string            `json:"version"`
	DocumentationURL   string            `json:"documentationUrl,omitempty"`
	IconURL            string            `json:"iconUrl,omitempty"`
	Provider           provider          `json:"provider"`
	Interfaces         []endpoint        `json:"supportedInterfaces"`
	Capabilities       capabilities      `json:"capabilities"`
	Schemes            map[string]scheme `json:"securitySchemes"`
	DefaultInputModes  []string          `json:"defaultInputModes"`
	DefaultOutputModes []string          `json:"defaultOutputModes"`
	Skills             []skill           `json:"skills,omitzero"`
	security

	// 0.3
	URL                string `json:"url,omitempty"`
	ProtocolVersion    string `json:"protocolVersion,omitempty"`
	PreferredTransport string `json:"preferredTransport,omitempty"`
	ExtendedCard       bool   `json:"supportsAuthenticatedExtendedCard,omitzero"`
}

type provider struct {
	Organization string `json:"organization"`
	URL          string `json:"url"`
}

type endpoint struct {
	URL     string `json:"url"`
	Binding string `json:"protocolBinding"`
	Version string `json:"protocolVersion"`
}

type capabilities struct {
	Streaming    bool        `json:"streaming"`
	Push         bool        `json:"pushNotifications"`
	ExtendedCard bool        `json:"extendedAgentCard"`
	Extensions   []extension `json:"extensions,omitempty"`
}

type extension struct {
	URI         string      `json:"uri"`
	Description string      `json:"description,omitempty"`
	Required    bool        `json:"required,omitzero"`
	Params      *parameters `json:"params,omitzero"`
}

type parameters struct {
	Schemas map[string]string `json:"schemas"`
}

type skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	Examples    []string `json:"examples,omitempty"`
	InputModes  []string `json:"inputModes,omitempty"`
	OutputModes []string `json:"outputModes,omitempty"`
	security
}

type security struct {
	Requirements []requirement `json:"securityRequirements,omitempty"`

	// 0.3
	Legacy []map[string][]string `json:"security,omitempty"`
}

type requirement struct {
	Schemes map[string]scopeList `json:"schemes"`
}

type scopeList struct {
	List []string `json:"list"`
}

type scheme struct {
	OIDC schemeDetails `json:"openIdConnectSecurityScheme,omitzero"`
	HTTP schemeDetails `json:"httpAuthSecurityScheme,omitzero"`

	// 0.3
	Type string `json:"type,omitempty"`
	schemeDetails
}

type schemeDetails struct {
	Description  string `json:"description,omitempty"`
	DiscoveryURL string `json:"openIdConnectUrl,omitempty"`
	Scheme       string `json:"scheme,omitempty"`
}

type signature struct {
	Protected string `json:"protected"`
	Signature string `json:"signature"`
}
