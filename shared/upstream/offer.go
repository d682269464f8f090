package upstream

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
)

// An offer is all that is read of an upstream's card, in either version. Its
// provider, links, security and signatures are not among it.
type offer struct {
	Name, Description, Version            string
	DefaultInputModes, DefaultOutputModes []string
	Capabilities                          struct {
		Streaming, PushNotifications bool
		Extensions                   []config.Extension
	}
	Skills []struct {
		ID, Name, Description                   string
		Tags, Examples, InputModes, OutputModes []string
	}
	SupportedInterfaces []endpoint

	// 0.3
	URL, PreferredTransport string
	AdditionalInterfaces    []struct{ URL, Transport string }
}

type endpoint struct {
	URL, Tenant     string
	Binding         string `json:"protocolBinding"`
	ProtocolVersion string
}

func (e endpoint) version() a2a.Version {
	if strings.HasPrefix(e.ProtocolVersion, "0.") {
		return a2a.V03 // 0.2 has the same methods
	}
	return a2a.ParseVersion(cmp.Or(e.ProtocolVersion, string(a2a.V1)))
}

func (o *offer) endpoints() []endpoint {
	all := slices.Clone(o.SupportedInterfaces)
	if o.URL != "" {
		all = append(all, endpoint{URL: o.URL, Binding: cmp.Or(o.PreferredTransport, "JSONRPC"), ProtocolVersion: string(a2a.V03)})
	}
	for _, e := range o.AdditionalInterfaces {
		all = append(all, endpoint{URL: e.URL, Binding: e.Transport, ProtocolVersion: string(a2a.V03)})
	}
	return all
}

// agent returns the offer with the server's addresses taken out of its text.
func (o *offer) agent(configured *url.URL) *config.Agent {
	address := o.addresses(configured)
	text := func(s string) string { return address.ReplaceAllString(s, "[this agent]") }
	list := func(items []string) []string {
		for i := range items {
			items[i] = text(items[i])
		}
		return items
	}
	agent := &config.Agent{
		Name: text(o.Name), Description: text(o.Description), Version: text(o.Version),
		InputModes: list(o.DefaultInputModes), OutputModes: list(o.DefaultOutputModes),
		Upstream: &config.Upstream{Streaming: &o.Capabilities.Streaming, PushNotifications: &o.Capabilities.PushNotifications},
	}
	for _, e := range o.Capabilities.Extensions {
		// An attestation or a schema of another gate's would pass for this one's.
		gates := strings.HasPrefix(e.URI, "urn:better-iam:") || strings.HasPrefix(e.URI, "urn:a2agate:")
		if e.URI != "" && !gates && !address.MatchString(e.URI) {
			e.Description = text(e.Description)
			agent.Extensions = append(agent.Extensions, e)
		}
	}
	for _, s := range o.Skills {
		if s.ID != "" && len(s.ID) <= a2a.MaxIDBytes && !address.MatchString(s.ID) {
			agent.Skills = append(agent.Skills, config.Skill{
				ID: s.ID, Name: text(s.Name), Description: text(s.Description), Tags: list(s.Tags), Examples: list(s.Examples),
				InputModes: list(s.InputModes), OutputModes: list(s.OutputModes),
			})
		}
	}
	return agent
}

// addresses matches the configured host and those of the card's interfaces, with
// the rest of any URL that they are in.
func (o *offer) addresses(configured *url.URL) *regexp.Regexp {
	var hosts []string
	for _, e := range append(o.endpoints(), endpoint{URL: configured.String()}) {
		u, err := url.Parse(e.URL)
		if err != nil || u.Hostname() == "" {
			u, err = url.Parse("//" + e.URL) // gRPC's are host:port
		}
		if err != nil || u.Hostname() == "" {
			continue
		}
		if host := regexp.QuoteMeta(strings.ToValidUTF8(u.Hostname(), "")); strings.ContainsAny(host, ".:") {
			hosts = append(hosts, `(\w+://)?\[?`+host)
		} else { // a name such as "agent" is also a word
			hosts = append(hosts, `\w+://`+host+`\b`, `\b`+host+`:\d`)
		}
	}
	return regexp.MustCompile(`(?i)(` + strings.Join(hosts, "|") + `)\S*`)
}
