package app

import (
	"errors"
	"net/http"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/keys"
)

// resolver returns what turns the stack's credentials into callers.
func (s *Stack) resolver() (identity.Resolver, error) {
	listed := identity.NewOIDC(s.Config.Issuers, identity.OIDCOptions{Now: s.Platform.Now})
	resolve := identity.Resolver(listed.Resolve)
	if issuer := s.Platform.Local; issuer != nil {
		local := identity.NewOIDC([]config.Issuer{issuer.Config()}, identity.OIDCOptions{
			Now: s.Platform.Now, Keys: map[string]keys.Set{issuer.Config().URL: issuer.Keys()},
		})
		resolve = func(r *http.Request) (*identity.Caller, error) {
			if caller, err := local.Resolve(r); err == nil || len(s.Config.Issuers) == 0 {
				return caller, err
			}
			return listed.Resolve(r)
		}
	} else if len(s.Config.Issuers) == 0 && s.Project.Resolver == nil {
		return nil, errors.New("nobody could sign in: list issuers in gate.yaml, or deploy with UserPool=create")
	}
	if s.Project.Resolver != nil {
		resolve = s.Project.Resolver(resolve)
	}
	return resolve, nil
}
