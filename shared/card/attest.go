package card

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/a2agate/a2agate/shared/keys"
)

// AttestationURI names the extension that says who vouches for an agent.
const AttestationURI = "urn:better-iam:a2a:attestation:v1"

// ErrInvalid is wrapped by errors for which the card is at fault, and not the
// registration or the signer.
var ErrInvalid = errors.New("the card cannot be attested")

// A Registration is what a deployment knows about an agent and vouches for.
type Registration struct {
	// Issuer is the deployment's base URL.
	Issuer string
	// TenantID and Organization are the organization's id and name.
	TenantID, Organization string
	AgentID, AgentName     string
	// URL is where the agent is registered. Its card may point only to that origin.
	URL       string
	Model     string
	Delegable bool
	Protocols []string
	// Lifetime is from 5 minutes to 7 days.
	Lifetime time.Duration
}

// An Attestation is what an issuer says about an agent.
type Attestation struct {
	Issuer       string `json:"issuer"`
	TenantID     string `json:"tenantId"`
	Organization string `json:"organization"`
	AgentID      string `json:"agentId"`
	AgentName    string `json:"agentName"`
	// Sponsored says that a person answers for the agent. It is always true.
	Sponsored bool `json:"sponsored"`
	// Delegable says that people may delegate to the agent.
	Delegable bool      `json:"delegable"`
	IssuedAt  time.Time `json:"issuedAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	Model     string    `json:"model,omitempty"`
	// Provider is who provides the model.
	Provider  string   `json:"provider,omitempty"`
	Protocols []string `json:"protocols,omitempty"`
}

// Signed is an agent's attested cards. Serve the bytes as they are.
type Signed struct {
	Card jsontext.Value
	// Wide, if set, is for clients that do not ask for version 1.0.
	Wide                jsontext.Value
	IssuedAt, ExpiresAt time.Time
}

// Attest signs a card of either protocol version for a registered agent. It
// checks that every interface is on the registered origin, overwrites provider,
// and replaces any attestation and signatures. Other members are kept, in their
// RFC 8785 form; SDKs that drop unknown members and empty values before they
// verify accept only a card that has none.
func Attest(ctx context.Context, signer keys.Signer, card jsontext.Value, agent Registration, now time.Time) (Signed, error) {
	return attestBoth(ctx, signer, card, nil, agent, now)
}

// attestBoth is [Attest] for a 1.0 card and its wide form, if there is one.
// They get the same attestation, and the wide card both signatures.
func attestBoth(ctx context.Context, signer keys.Signer, card, wide jsontext.Value, agent Registration, now time.Time) (Signed, error) {
	home, claims, err := agent.attestation(now)
	if err != nil {
		return Signed{}, fmt.Errorf("registration of agent %q: %w", agent.AgentID, err)
	}
	var signatures []signature
	attest := func(raw jsontext.Value) (jsontext.Value, error) {
		payload, err := vouch(raw, home, claims)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
		}
		header := keys.Header{Type: "JOSE", JKU: claims.Issuer + "/.well-known/jwks.json"}
		protected, value, err := keys.SignJWS(ctx, signer, header, payload)
		if err != nil {
			return nil, fmt.Errorf("sign the card: %w", err)
		}
		signatures = append([]signature{{protected, value}}, signatures...)
		list, err := json.Marshal(signatures)
		if err != nil {
			return nil, err
		}
		return fmt.Appendf(nil, `%s,"signatures":%s}`, payload[:len(payload)-1], list), nil
	}

	signed := Signed{IssuedAt: claims.IssuedAt, ExpiresAt: claims.ExpiresAt}
	if signed.Card, err = attest(card); err != nil {
		return Signed{}, err
	}
	if wide != nil {
		if signed.Wide, err = attest(wide); err != nil {
			return Signed{}, err
		}
	}
	return signed, nil
}

// attestation returns the registered origin, and what is claimed at now.
func (r Registration) attestation(now time.Time) (string, Attestation, error) {
	home, err := origin(r.URL)
	if err != nil {
		return "", Attestation{}, err
	}
	if r.Issuer == "" || r.TenantID == "" || r.Organization == "" || r.AgentID == "" || r.AgentName == "" {
		return "", Attestation{}, errors.New("give Issuer, TenantID, Organization, AgentID and AgentName")
	}
	if r.Lifetime < 5*time.Minute || r.Lifetime > 7*24*time.Hour {
		return "", Attestation{}, fmt.Errorf("lifetime is %v; choose from 5 minutes to 7 days", r.Lifetime)
	}
	now = now.UTC().Truncate(time.Second)
	return home, Attestation{
		Issuer: strings.TrimRight(r.Issuer, "/"), TenantID: r.TenantID, Organization: r.Organization,
		AgentID: r.AgentID, AgentName: r.AgentName, Sponsored: true, Delegable: r.Delegable,
		IssuedAt: now, ExpiresAt: now.Add(r.Lifetime), Model: r.Model, Protocols: r.Protocols,
	}, nil
}

// vouch returns the canonical bytes to sign: the card with our provider and attestation.
func vouch(raw jsontext.Value, home string, claims Attestation) ([]byte, error) {
	card, err := readObject(raw, "url", "additionalInterfaces", "supportedInterfaces", "provider", "capabilities", "signatures")
	if err != nil {
		return nil, err
	}
	if err := checkEndpoints(card, home); err != nil {
		return nil, err
	}
	delete(card, "signatures")
	if card["provider"], err = json.Marshal(provider{Organization: claims.Organization, URL: home}); err != nil {
		return nil, err
	}
	if card["capabilities"], err = withAttestation(card["capabilities"], claims); err != nil {
		return nil, fmt.Errorf("capabilities: %w", err)
	}
	whole, err := json.Marshal(card)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(whole)
}

func withAttestation(raw jsontext.Value, claims Attestation) (jsontext.Value, error) {
	offered, err := readObject(raw, "extensions")
	if err != nil {
		return nil, err
	}
	extensions, err := offered.objects("extensions", "uri")
	if err != nil {
		return nil, err
	}
	var kept []object
	for _, e := range extensions {
		uri, err := e.text("uri")
		if err != nil {
			return nil, fmt.Errorf("extensions: %w", err)
		}
		if uri != AttestationURI {
			kept = append(kept, e)
		}
	}
	params, err := json.Marshal(claims)
	if err != nil {
		return nil, err
	}
	kept = append(kept, object{"uri": jsontext.Value(`"` + AttestationURI + `"`), "params": params})
	if offered["extensions"], err = json.Marshal(kept); err != nil {
		return nil, err
	}
	return json.Marshal(offered)
}
