package cli

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/keys"
)

type cardCommand struct {
	Verify cardVerify `cmd:"" help:"Fetch an agent's card, and check its signature and attestation."`
}

type cardVerify struct {
	URL    string   `arg:"" help:"The agent's URL, or its card's."`
	Trust  []string `help:"Accept only this issuer, with the keys at that URL; without =JWKS, at its /.well-known/jwks.json." sep:"none" placeholder:"ISSUER=JWKS"`
	Tenant string   `help:"Accept only this organization." placeholder:"ID"`
}

func (*cardVerify) Help() string {
	return `Without --trust, the issuer must be a stack that you are signed in to, or be on the card's own origin. The second proves little, and the output says so.

    a2agate card verify http://127.0.0.1:8080
    a2agate card verify https://bot.example.com --trust https://agents.example.com`
}

type verifiedCard struct {
	// Trust is why the issuer's keys were believed: flag, login or origin.
	Trust       string           `json:"trust"`
	Proves      string           `json:"proves"`
	KeyID       string           `json:"keyId"`
	Attestation card.Attestation `json:"attestation"`
	Card        jsontext.Value   `json:"card"`
}

func (c *cardVerify) Run(ctx context.Context, out *output) error {
	return showResult(out, func(v *verifiedCard) []field {
		a := v.Attestation
		return []field{
			{"agent", a.AgentName + " (" + a.AgentID + ")"}, {"organization", a.Organization + " (" + a.TenantID + ")"},
			{"issuer", a.Issuer}, {"key", v.KeyID}, {"model", a.Model}, {"delegable", yesNo(a.Delegable)},
			{"valid until", moment(a.ExpiresAt)}, {"proves", v.Proves},
		}
	})(c.verify(ctx))
}

func (c *cardVerify) verify(ctx context.Context) (*verifiedCard, error) {
	base, err := parseBase(c.URL)
	if err != nil {
		return nil, err
	}
	result, trusted := &verifiedCard{Trust: "flag", Proves: "An issuer that you named with --trust vouches for this card."}, c.Trust
	if len(trusted) == 0 {
		view, err := readCard(ctx, base.String())
		if err != nil {
			return nil, err
		}
		issuer := view.claimed("issuer")
		if issuer == "" {
			return nil, errors.New("the card has no attestation: nobody vouches for it")
		}
		if saved, _ := findLogin(issuer); saved != nil && saved.URL == issuer { // a malformed issuer is refused below
			result.Trust, result.Proves = "login", "A stack that you are signed in to vouches for this card."
		} else if sameOrigin(issuer, base.String()) {
			result.Trust, result.Proves = "origin", "Only that this origin signed its own card. Anybody can do that, under any name; name an issuer with --trust."
		} else {
			return nil, fmt.Errorf("the card's issuer is %q, which is not on its origin; if you trust that issuer, name it with --trust", issuer)
		}
		if own, err := parseBase(issuer); err == nil && sameOrigin(issuer, base.String()) {
			base.Host = own.Host // the verifier tells localhost from 127.0.0.1
		}
		trusted = []string{issuer}
	}
	sources := map[string]keys.Source{}
	for _, entry := range trusted {
		issuer, jwks, given := strings.Cut(entry, "=")
		// An issuer that the card named has no say in where its keys are.
		if !given || len(c.Trust) == 0 {
			issuer = strings.TrimSuffix(entry, "/")
			jwks = issuer + app.JWKSPath
		}
		sources[issuer] = keys.URL(jwks)
	}
	verifier, err := card.NewVerifier(card.VerifierOptions{TrustedIssuers: sources, Tenant: c.Tenant})
	if err != nil {
		return nil, &exit{exitUsage, err}
	}
	verified, err := verifier.Discover(ctx, base.String())
	if err != nil {
		return nil, err
	}
	result.KeyID, result.Attestation, result.Card = verified.KeyID, verified.Attestation, verified.Card
	return result, nil
}
