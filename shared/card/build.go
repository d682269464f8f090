// Package card builds, signs, serves and verifies Agent Cards. It needs no AWS.
//
// To check another agent's card, make one [Verifier] and keep it, because it caches
// keys. [Verifier.Discover] fetches the card too. A refusal is an [*Error].
//
// A [Spec] derives an agent's cards from its configuration, and [Spec.Sign]
// attests them. [Attest] does the same for a card from anywhere. An [Attestor]
// keeps signed cards fresh and serves them:
//
//	handler := card.NewAttestor(func(ctx context.Context) (card.Signed, error) {
//		return spec.Sign(ctx, signer, time.Now())
//	}, card.Options{})
//
// An agent has two cards. The 1.0 card holds no unknown member and no "", null,
// [] or {}, because some SDKs drop those before they verify. The wide card adds
// the members that 0.3 clients read; those SDKs reduce it to the 1.0 card, so
// it carries that card's signature after its own.
package card

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/keys"
)

// ParametersURI names the extension whose params.schemas maps skill ids to the
// JSON Schema of their parameters. Each schema is a string of JSON text, which
// no canonicalisation alters; as an object it would lose empty values and the
// digits of large numbers.
const ParametersURI = "urn:a2agate:skill-parameters:v1"

// A Spec is what an agent's cards are made from.
type Spec struct {
	Organization config.Organization
	// Agent comes from gate.yaml, or has passed [config.Agent.Prepare].
	Agent   *config.Agent
	Issuers []config.Issuer
	// BaseURL is the deployment's URL, and the issuer of its attestations.
	BaseURL string
	// Schemas holds the JSON Schema of each skill's parameters, by skill id.
	Schemas map[string]jsontext.Value
}

// Sign returns the agent's two cards, attested at now.
func (s Spec) Sign(ctx context.Context, signer keys.Signer, now time.Time) (Signed, error) {
	narrow, err := s.build(s.Agent.Skills, false, false)
	if err != nil {
		return Signed{}, err
	}
	wide, err := s.build(s.Agent.Skills, true, true)
	if err != nil {
		return Signed{}, err
	}
	return attestBoth(ctx, signer, narrow, wide, Registration{
		Issuer:       s.base(),
		TenantID:     s.Organization.ID,
		Organization: s.Organization.Name,
		AgentID:      s.Agent.ID,
		AgentName:    s.Agent.Name,
		URL:          s.base() + s.Agent.Path(),
		Model:        s.Agent.Model,
		Delegable:    s.Agent.Delegable,
		Protocols:    s.Agent.Protocols,
		Lifetime:     s.Agent.CardLifetime,
	}, now)
}

// Extended returns the unsigned card that lists only the skills with the given
// ids, and only their schemas. wide adds the members that 0.3 clients read.
func (s Spec) Extended(skills []string, wide bool) (jsontext.Value, error) {
	wanted := make(map[string]bool, len(skills))
	for _, id := range skills {
		wanted[id] = true
	}
	listed := make([]config.Skill, 0, len(skills))
	for _, skill := range s.Agent.Skills {
		if wanted[skill.ID] {
			listed = append(listed, skill)
		}
	}
	return s.build(listed, wide, true)
}

func (s Spec) base() string { return strings.TrimRight(s.BaseURL, "/") }

// build writes an unsigned card. With no skills to list, it has "skills": []
// only if keepEmptySkills.
func (s Spec) build(skills []config.Skill, wide, keepEmptySkills bool) (jsontext.Value, error) {
	agent := s.Agent
	home, err := origin(s.BaseURL)
	if err != nil {
		return nil, fmt.Errorf("base URL: %w", err)
	}
	interfaces := s.interfaces()
	if len(interfaces) == 0 {
		return nil, fmt.Errorf("agent %q has no protocols; call its Prepare method first", agent.ID)
	}
	legacy := wide && slices.Contains(agent.Protocols, "0.3")
	doc := document{
		Name:               agent.Name,
		Description:        agent.Description,
		Version:            agent.Version,
		DocumentationURL:   agent.DocumentationURL,
		IconURL:            agent.IconURL,
		Provider:           provider{Organization: s.Organization.Name, URL: home},
		Interfaces:         interfaces,
		Capabilities:       capabilities{Streaming: agent.Streams(), Push: agent.Pushes(), ExtendedCard: true},
		Schemes:            s.schemes(legacy),
		security:           securityOf(s.agentNeeds(), legacy),
		DefaultInputModes:  agent.InputModes,
		DefaultOutputModes: agent.OutputModes,
	}
	if wide {
		// Even without 0.3: Better IAM's verifier refuses a card with no url.
		doc.URL = doc.Interfaces[0].URL
	}
	if legacy {
		doc.ProtocolVersion, doc.PreferredTransport, doc.ExtendedCard = "0.3.0", "JSONRPC", true
	}
	for _, e := range agent.Extensions {
		doc.Capabilities.Extensions = append(doc.Capabilities.Extensions,
			extension{URI: e.URI, Description: e.Description, Required: e.Required})
	}
	if keepEmptySkills {
		doc.Skills = []skill{}
	}
	if err := s.addSkills(&doc, skills, legacy); err != nil {
		return nil, err
	}
	return json.Marshal(doc, json.Deterministic(true))
}

func (s Spec) interfaces() []endpoint {
	url := s.base() + s.Agent.Path()
	var all []endpoint
	for _, version := range []string{"1.0", "0.3"} {
		if slices.Contains(s.Agent.Protocols, version) {
			all = append(all, endpoint{url + "/a2a", "JSONRPC", version})
		}
	}
	if slices.Contains(s.Agent.Protocols, "1.0") {
		all = append(all, endpoint{url + "/rest", "HTTP+JSON", "1.0"})
	}
	return all
}

func (s Spec) addSkills(doc *document, skills []config.Skill, legacy bool) error {
	schemas := map[string]string{}
	for _, k := range skills {
		needs := s.needs(k.Rule)
		if len(needs) == 0 && !k.Public {
			continue // nobody passes its rule, and with no requirement it would look open
		}
		doc.Skills = append(doc.Skills, skill{
			ID: k.ID, Name: k.Name, Description: k.Description, Tags: k.Tags, Examples: k.Examples,
			InputModes: k.InputModes, OutputModes: k.OutputModes, security: securityOf(needs, legacy),
		})
		if schema := s.Schemas[k.ID].Clone(); len(schema) > 0 {
			if err := schema.Compact(); err != nil {
				return fmt.Errorf("parameter schema of skill %q: %w", k.ID, err)
			}
			schemas[k.ID] = string(schema)
		}
	}
	if len(schemas) > 0 {
		doc.Capabilities.Extensions = append(doc.Capabilities.Extensions, extension{
			URI:         ParametersURI,
			Description: "The JSON Schema of each skill's parameters, as JSON text.",
			Params:      &parameters{schemas},
		})
	}
	return nil
}
