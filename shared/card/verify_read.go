package card

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
)

const (
	maxReceivedBytes = 256 << 10
	maxReceivedDepth = 64
)

// ReadSigned makes a card that was signed elsewhere, such as by the IAM API's
// signCard, ready for an [Attestor]. It reads the attestation's times and checks
// no signature: use a [Verifier] for other agents' cards.
func ReadSigned(card jsontext.Value) (Signed, error) {
	got, err := receive(card)
	if err != nil {
		return Signed{}, err
	}
	return Signed{Card: card.Clone(), IssuedAt: got.attestation.IssuedAt, ExpiresAt: got.attestation.ExpiresAt}, nil
}

// received is a well-formed card of which nothing is believed yet.
type received struct {
	members     object
	signatures  []signature
	attestation Attestation
	// payloads are what a signature may be over; the whole card is first.
	payloads []jsontext.Value
}

func receive(raw jsontext.Value) (*received, error) {
	got, err := split(raw)
	if err != nil {
		return nil, &Error{Malformed, err}
	}
	if len(got.signatures) == 0 {
		return nil, refusal(Unsigned, "it has no signatures")
	}
	if got.attestation, err = attestationOf(got.members); err != nil {
		return nil, err
	}
	return got, nil
}

// split takes a card's signatures from its payloads.
func split(raw jsontext.Value) (*received, error) {
	if err := checkBounds(raw); err != nil {
		return nil, err
	}
	members, err := readObject(raw)
	if err != nil {
		return nil, err
	}
	got := &received{members: members}
	if list, ok := members["signatures"]; ok && json.Unmarshal(list, &got.signatures) != nil {
		return nil, errors.New("signatures must be an array of objects with the strings protected and signature")
	}
	got.signatures = got.signatures[:min(len(got.signatures), maxSignatures)]
	delete(members, "signatures")
	whole, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	got.payloads, err = payloads(whole)
	return got, err
}

// checkBounds also refuses duplicate members and bad UTF-8, as the decoder does.
func checkBounds(raw jsontext.Value) error {
	if len(raw) > maxReceivedBytes || raw.Kind() != '{' {
		return fmt.Errorf("it must be a JSON object of at most %d KiB", maxReceivedBytes>>10)
	}
	for decoder := jsontext.NewDecoder(bytes.NewReader(raw)); decoder.StackDepth() <= maxReceivedDepth; {
		if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return err
		}
	}
	return fmt.Errorf("it is nested more than %d deep", maxReceivedDepth)
}

func attestationOf(card object) (Attestation, error) {
	offered, err := readObject(card["capabilities"])
	if err != nil {
		return Attestation{}, &Error{Malformed, fmt.Errorf("capabilities: %w", err)}
	}
	extensions, err := offered.objects("extensions")
	if err != nil {
		return Attestation{}, &Error{Malformed, err}
	}
	var found []jsontext.Value
	for _, e := range extensions {
		if uri, err := e.text("uri"); err == nil && uri == AttestationURI {
			found = append(found, e["params"])
		}
	}
	if len(found) != 1 {
		return Attestation{}, refusal(BadAttestation, fmt.Sprintf("it has %d attestations, and must have one", len(found)))
	}
	if _, err := readObject(found[0], "issuer", "tenantId", "organization", "agentId", "agentName",
		"sponsored", "delegable", "issuedAt", "expiresAt", "model", "provider", "protocols"); err != nil {
		return Attestation{}, &Error{BadAttestation, err}
	}
	var a Attestation
	if json.Unmarshal(found[0], &a) != nil || a.Issuer == "" || a.TenantID == "" || a.AgentID == "" ||
		!a.Sponsored || a.IssuedAt.IsZero() || !a.ExpiresAt.After(a.IssuedAt) {
		return Attestation{}, refusal(BadAttestation,
			"its attestation needs issuer, tenantId, agentId, sponsored: true, issuedAt and a later expiresAt, each of its type")
	}
	return a, nil
}
