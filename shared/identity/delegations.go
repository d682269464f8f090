package identity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/keys"
)

// Delegations verifies the delegation tokens of trusted deployments.
type Delegations struct{ verifier *delegation.Verifier }

// NewDelegations takes each deployment's issuer and the URL of its JWKS.
func NewDelegations(trusted map[string]string, now func() time.Time) (*Delegations, error) {
	sources := map[string]keys.Source{}
	for issuer, jwksURL := range trusted {
		sources[issuer] = keys.URL(jwksURL)
	}
	verifier, err := delegation.NewVerifier(delegation.Options{TrustedIssuers: sources, Now: now})
	return &Delegations{verifier}, err
}

// Verify returns the [Foreign] caller that a token for the agent at agentURL
// proves. The token may spell that URL with a slash at its end.
func (d *Delegations) Verify(ctx context.Context, token, agentURL string) (*Caller, error) {
	t, err := d.verifier.Verify(ctx, token, agentURL+"/", agentURL)
	if refusal, ok := errors.AsType[*delegation.Error](err); ok && refusal.Reason != delegation.FetchFailed {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return &Caller{
		Kind: Foreign, Issuer: t.Issuer, Subject: t.Person, Tenant: t.Tenant, Issued: t.IssuedAt, Expires: t.ExpiresAt,
		Chain: t.Chain, Delegation: t.DelegationID, Limits: []Limit{{Source: "the token's scopes", Patterns: t.Scopes}},
	}, nil
}
