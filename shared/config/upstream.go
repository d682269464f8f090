package config

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"
)

// An Upstream is an existing A2A server that an agent stands in front of.
type Upstream struct {
	// URL is the server's base URL or its JSON-RPC endpoint.
	URL string `yaml:"url"`
	// CardURL is where its card is, if not at the usual place.
	CardURL string `yaml:"cardUrl"`
	// Protocol, if given, says that URL is the endpoint and speaks this version.
	// The server then needs no card.
	Protocol string `yaml:"protocol"`
	// Tenant, Streaming and PushNotifications replace what its card says.
	Tenant            string `yaml:"tenant"`
	Streaming         *bool  `yaml:"streaming"`
	PushNotifications *bool  `yaml:"pushNotifications"`
	// EnforcesSkills says that it runs only the skill that the gate decided.
	EnforcesSkills bool `yaml:"enforcesSkills"`
	// Timeout is the longest wait for an answer, and the longest silence on a stream.
	Timeout time.Duration `yaml:"timeout"`

	Header *SecretHeader `yaml:"header"`
	OAuth  *OAuthClient  `yaml:"oauth"`
	SigV4  *SigV4        `yaml:"sigv4"`
}

// A SecretHeader is a header whose value is a secret.
type SecretHeader struct {
	Name string `yaml:"name"`
	// Secret is a secret's name or ARN, never its value.
	Secret string `yaml:"secret"`
}

// An OAuthClient gets tokens by the client credentials grant.
type OAuthClient struct {
	TokenURL string `yaml:"tokenUrl"`
	ClientID string `yaml:"clientId"`
	// Secret is a secret's name or ARN, never its value.
	Secret   string   `yaml:"secret"`
	Scopes   []string `yaml:"scopes"`
	Audience string   `yaml:"audience"`
}

// SigV4 signs requests with the function's own role.
type SigV4 struct {
	Service string `yaml:"service"`
	// Region is the stack's by default.
	Region string `yaml:"region"`
}

const agentCore = "bedrock-agentcore"

// AgentCore reports whether the server runs on Bedrock AgentCore Runtime.
func (u *Upstream) AgentCore() bool {
	return u.SigV4 != nil && u.SigV4.Service == agentCore || strings.HasPrefix(u.URL, "https://"+agentCore+".")
}

// Streams reports whether the agent has the streaming operations.
func (a *Agent) Streams() bool { return a.Upstream == nil || isOn(a.Upstream.Streaming) }

// Pushes reports whether the agent has push notifications.
func (a *Agent) Pushes() bool { return a.Upstream == nil || isOn(a.Upstream.PushNotifications) }

// FreeText reports whether the agent may do what a message's text asks, whatever
// skill the message names.
func (a *Agent) FreeText() bool { return a.Upstream != nil && !a.Upstream.EnforcesSkills }

func isOn(option *bool) bool { return option != nil && *option }

func (a *Agent) prepareUpstream(r *report) {
	for key, option := range map[string]*Permission{"otherMethods": &a.OtherMethods, "otherHttpMethods": &a.OtherHTTPMethods} {
		if choose(r, option, key, Deny, Allow); *option == Allow && (a.Upstream == nil || a.Message == nil) {
			r.at(option, "%s: allow needs an upstream to answer such requests, and a message rule to decide them", key)
		}
	}
	if a.Upstream == nil {
		return
	}
	if a.Refusals == RefuseWithTask {
		r.at(&a.Refusals, "refusals: task is for hosted agents; remove it, or the upstream")
	}
	if a.DefaultSkill != "" {
		r.at(&a.DefaultSkill, "defaultSkill is for hosted agents; remove it, or the upstream")
	}
	if a.Message == nil && (a.FreeText() || len(a.Skills) == 0) {
		r.at(&a.Upstream, "upstream needs a message rule, which every message must pass; add one, such as message: {public: true}")
	}
	a.Upstream.prepare(r)
}

func (u *Upstream) prepare(r *report) {
	checkURL(r, &u.URL, "upstream url")
	if u.CardURL != "" {
		checkURL(r, &u.CardURL, "cardUrl")
		if originOf(u.CardURL) != originOf(u.URL) {
			r.at(&u.CardURL, "cardUrl gets the upstream's credential, so it must have the scheme, host and port of url")
		}
	}
	if u.Protocol != "" {
		choose(r, &u.Protocol, "protocol", "1.0", "0.3")
	}
	if u.Timeout = cmp.Or(u.Timeout, 4*time.Minute); u.Timeout < 0 || u.Timeout > 15*time.Minute {
		r.at(&u.Timeout, "timeout is %v; choose up to 15m", u.Timeout)
	}
	if h := u.Header; h != nil {
		if !madeOf(h.Name, "-_") {
			r.at(&h.Name, "header name %+q is not valid; write it like X-Api-Key", h.Name)
		} else if strings.EqualFold(h.Name, "Authorization") && (u.OAuth != nil || u.SigV4 != nil) {
			r.at(&h.Name, "oauth and sigv4 use the Authorization header; name another")
		}
		checkSecret(r, &h.Secret)
	}
	if o := u.OAuth; o != nil {
		checkURL(r, &o.TokenURL, "tokenUrl")
		checkWord(r, &o.ClientID, "clientId")
		checkSecret(r, &o.Secret)
		checkItems(r, o.Scopes, "scopes")
	}
	if s := u.SigV4; s != nil {
		if services := []string{"lambda", "execute-api", agentCore}; !slices.Contains(services, s.Service) {
			r.at(&s.Service, "service is %+q; choose one of %q", s.Service, services)
		}
		if s.Region != "" && !madeOf(s.Region, "-") {
			r.at(&s.Region, "region %+q is not valid; write it like eu-west-1", s.Region)
		}
		if u.OAuth != nil {
			r.at(&u.SigV4, "oauth and sigv4 both use the Authorization header; keep one")
		}
	}
}

func originOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// checkSecret does not repeat the reference, which may be a value by mistake.
func checkSecret(r *report, reference *string) {
	if !madeOf(*reference, "/_+=.@:-") {
		r.at(reference, "secret must be the name or ARN of a secret in Secrets Manager, not its value")
	}
}
