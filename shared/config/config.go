// Package config is the options of gate.yaml, with their defaults and their checks.
// Package gateyaml reads them from the file. An [Agent] built in Go must pass
// [Agent.Prepare] before it is used.
package config

import "time"

// A Config is the whole of gate.yaml.
type Config struct {
	Organization Organization `yaml:"organization"`
	// Policy is the Cedar file, relative to gate.yaml.
	Policy string `yaml:"policy"`
	// PolicyText is that file's content.
	PolicyText []byte   `yaml:"-"`
	Issuers    []Issuer `yaml:"issuers"`
	Agents     []Agent  `yaml:"agents"`
	Push       Push     `yaml:"push"`
	// TrustedIssuers maps the deployments whose delegation tokens are accepted to their JWKS URLs.
	TrustedIssuers map[string]string `yaml:"trustedIssuers"`
	// GroupsMaxAge is how long after a person's last sign-in their delegations work.
	GroupsMaxAge time.Duration `yaml:"groupsMaxAge"`
}

// An Organization is the tenant in which decisions are made.
type Organization struct {
	ID   string `yaml:"id"`
	Name string `yaml:"name"`
}

// An Issuer is an OIDC provider whose access tokens are accepted.
type Issuer struct {
	// Name prefixes this issuer's people and groups. One issuer may have none.
	Name string `yaml:"name"`
	// URL is the tokens' iss claim, and where discovery starts.
	URL     string `yaml:"url"`
	JWKSURL string `yaml:"jwksUrl"`
	// Audience, or a list of Clients, is required. Both are checked if both are given.
	Audience string   `yaml:"audience"`
	Clients  []string `yaml:"clients"`
	// PersonClients are the OAuth clients whose tokens are a person's own sign-in.
	PersonClients []string `yaml:"personClients"`
	PersonClaim   string   `yaml:"personClaim"`
	GroupsClaim   string   `yaml:"groupsClaim"`
	// LoginScopes are what the console and the command line ask for when a person signs in.
	LoginScopes []string `yaml:"loginScopes"`
	// ScopePrefix is what the issuer puts before the scopes that rules name.
	ScopePrefix string `yaml:"scopePrefix"`
	// TenantClaim names the claim that holds the caller's organization.
	TenantClaim string `yaml:"tenantClaim"`
}

// An Agent is one served agent.
type Agent struct {
	ID string `yaml:"id"`
	// Root serves the agent at / instead of /agents/{id}.
	Root             bool   `yaml:"root"`
	Name             string `yaml:"name"`
	Description      string `yaml:"description"`
	Version          string `yaml:"version"`
	DocumentationURL string `yaml:"documentationUrl"`
	IconURL          string `yaml:"iconUrl"`
	// Sponsor is the person who answers for the agent.
	Sponsor   string `yaml:"sponsor"`
	Model     string `yaml:"model"`
	Delegable bool   `yaml:"delegable"`
	// Groups are the agent's own, in policies. Boundary, if given, holds the
	// patterns of all the actions that it may ever do, for itself or for a person.
	Groups   []string `yaml:"groups"`
	Boundary []string `yaml:"boundary"`
	// TokenAudiences are the services for which it may get delegation tokens.
	TokenAudiences []string `yaml:"tokenAudiences"`
	// Key is the name or ARN of the secret that holds a key of the agent's, for its skills.
	Key string `yaml:"key"`

	// Message decides messages that name no skill.
	Message *Rule `yaml:"message"`
	// TaskAdminAction lets its holders reach every caller's tasks.
	TaskAdminAction string  `yaml:"taskAdminAction"`
	Skills          []Skill `yaml:"skills"`
	DefaultSkill    string  `yaml:"defaultSkill"`

	// Upstream, if given, answers in place of hosted skills.
	Upstream *Upstream `yaml:"upstream"`
	// OtherMethods and OtherHTTPMethods pass what is not A2A's on to it.
	OtherMethods     Permission `yaml:"otherMethods"`
	OtherHTTPMethods Permission `yaml:"otherHttpMethods"`

	// InputModes and OutputModes are media types; "image/*" and "*/*" match many.
	InputModes  []string    `yaml:"inputModes"`
	OutputModes []string    `yaml:"outputModes"`
	Extensions  []Extension `yaml:"extensions"`
	Protocols   []string    `yaml:"protocols"`

	UnlistedSkills Unlisted      `yaml:"unlistedSkills"`
	Anonymous      Permission    `yaml:"anonymous"`
	Refusals       Refusals      `yaml:"refusals"`
	Contexts       Contexts      `yaml:"contexts"`
	MaxBodyBytes   int64         `yaml:"maxBodyBytes"`
	Retention      time.Duration `yaml:"retention"`
	// CardLifetime is how long the card's attestation holds.
	CardLifetime time.Duration `yaml:"cardLifetime"`

	// RateLimit bounds each authenticated caller's requests, and
	// AnonymousRateLimit those without a credential from each source address.
	RateLimit          *RateLimit `yaml:"rateLimit"`
	AnonymousRateLimit *RateLimit `yaml:"anonymousRateLimit"`
	CORS               CORS       `yaml:"cors"`
}

// Path is where the agent lives below the base URL, with no slash at the end.
func (a *Agent) Path() string {
	if a.Root {
		return ""
	}
	return "/agents/" + a.ID
}

// A Skill is one thing that an agent does, and who may ask for it.
type Skill struct {
	ID          string   `yaml:"id"`
	Name        string   `yaml:"name"`
	Description string   `yaml:"description"`
	Tags        []string `yaml:"tags"`
	Examples    []string `yaml:"examples"`
	// InputModes and OutputModes replace the agent's, when given.
	InputModes  []string `yaml:"inputModes"`
	OutputModes []string `yaml:"outputModes"`
	// RateLimit bounds each caller's messages for this skill.
	RateLimit *RateLimit `yaml:"rateLimit"`
	Rule      `yaml:",inline"`
}

// A Rule says who is admitted. It refuses a kind of caller that it says nothing about.
type Rule struct {
	// Public admits every caller that the agent accepts.
	Public bool `yaml:"public"`
	// Action, on Resource, is what Cedar is asked for people and agents.
	Action   string   `yaml:"action"`
	Resource Resource `yaml:"resource"`
	// Scopes are what an OAuth client needs, all of them.
	Scopes []string `yaml:"scopes"`
}

// A Resource is what a rule's action is done to. It defaults to type a2a-skill
// and the skill's id, or for the message rule to type a2a-agent and id "agent".
type Resource struct {
	Type string `yaml:"type"`
	ID   string `yaml:"id"`
}

// An Extension is an A2A extension that an agent's skills understand.
type Extension struct {
	URI         string `yaml:"uri"`
	Description string `yaml:"description"`
	Required    bool   `yaml:"required"`
}

// Push bounds where push notifications may go.
type Push struct {
	// AllowHosts are host names that may resolve to private addresses.
	AllowHosts []string `yaml:"allowHosts"`
}

// The choices that options offer. The first of each is the default.
type (
	// A Permission turns something off or on.
	Permission string
	// Unlisted says what decides a skill that has no rule.
	Unlisted string
	// Refusals says how a refused message is answered.
	Refusals string
	// Contexts says who makes up conversation ids.
	Contexts string
)

// The values of the choices.
const (
	Deny  Permission = "deny"
	Allow Permission = "allow"

	UnlistedDeny    Unlisted = "deny"
	UnlistedMessage Unlisted = "message"

	RefuseWithError Refusals = "error"
	RefuseWithTask  Refusals = "task"

	ServerContexts Contexts = "server"
	ClientContexts Contexts = "client"
)
