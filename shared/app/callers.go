package app

import (
	"context"
	"errors"
	"net/http"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/console"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/policy"
)

// MountIAM serves the API that manages agents, keys, delegations and confirmations,
// and the console. People sign in as login says, or with nil at the configuration's issuer.
func (s *Stack) MountIAM(routes *Routes, login iam.LoginSource) error {
	policies, err := policy.Parse(s.Config.Policy, s.Config.PolicyText)
	if err != nil {
		return err
	}
	resolverFor, err := s.resolvers()
	if err != nil {
		return err
	}
	if login == nil {
		login = s.directory.IssuerLogin()
	}
	api := iam.NewAPI(s.directory, policies, resolverFor(nil), s.Platform.Signer)
	api.ServeLogin(login)
	routes.Handle(iamapi.Prefix+"/", api)
	pages := console.Handler(func(r *http.Request) string {
		found, _ := login(r) // the page asks for itself, and shows the failure
		return found.TokenURL
	})
	routes.Handle(console.Path, pages)
	routes.Handle(console.Path+"/", pages)
	return nil
}

// resolvers returns what turns credentials into callers at an agent, or with nil
// at the IAM API. They differ in the delegation tokens that they take.
func (s *Stack) resolvers() (func(*config.Agent) identity.Resolver, error) {
	accessToken, err := s.accessTokens()
	if err != nil {
		return nil, err
	}
	var foreign *identity.Delegations
	if len(s.Config.TrustedIssuers) > 0 {
		if foreign, err = identity.NewDelegations(s.Config.TrustedIssuers, s.Platform.Now); err != nil {
			return nil, err
		}
	}
	return func(agent *config.Agent) identity.Resolver {
		standard := func(r *http.Request) (*identity.Caller, error) {
			credential, err := identity.Credential(r)
			switch {
			case err != nil:
				return nil, err
			case iam.IsCredential(credential):
				return s.directory.Verify(r.Context(), credential)
			case foreign != nil && agent != nil && delegation.IsToken(credential):
				return foreign.Verify(r.Context(), credential, s.Platform.BaseURL+agent.Path())
			default:
				return accessToken(r.Context(), credential)
			}
		}
		if s.Project.Resolver != nil {
			return s.Project.Resolver(standard)
		}
		return standard
	}, nil
}

// accessTokens returns the verifier of the issuers' tokens.
func (s *Stack) accessTokens() (func(context.Context, string) (*identity.Caller, error), error) {
	listed, issuer := identity.NewOIDC(s.Config.Issuers, identity.OIDCOptions{Now: s.Platform.Now}), s.Platform.Local
	if issuer == nil {
		if len(s.Config.Issuers) == 0 && s.Project.Resolver == nil {
			return nil, errors.New("nobody could sign in: list issuers in gate.yaml, or deploy with UserPool=create")
		}
		return listed.Verify, nil
	}
	local := identity.NewOIDC([]config.Issuer{issuer.Config()}, identity.OIDCOptions{
		Now: s.Platform.Now, Keys: map[string]keys.Set{issuer.Config().URL: issuer.Keys()},
	})
	return func(ctx context.Context, token string) (*identity.Caller, error) {
		if caller, err := local.Verify(ctx, token); err == nil || len(s.Config.Issuers) == 0 {
			return caller, err
		}
		return listed.Verify(ctx, token)
	}, nil
}
