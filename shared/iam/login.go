package iam

import (
	"context"
	"fmt"
	"net/http"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
)

// A LoginSource says how the person behind a request can sign in.
type LoginSource func(*http.Request) (iamapi.Login, error)

// ServeLogin adds the endpoint that is called before there is a credential.
func (a *API) ServeLogin(source LoginSource) {
	a.operations = append(a.operations, operationOf(iamapi.GetLogin))
	a.mux.HandleFunc(iamapi.GetLogin.Method+" "+iamapi.Prefix+iamapi.GetLogin.Path, func(w http.ResponseWriter, r *http.Request) {
		login, err := source(r)
		a.answer(w, r, login, err)
	})
}

// IssuerLogin signs people in with the first of the personClients of the first
// issuer that has any.
func (d *Directory) IssuerLogin() LoginSource {
	for _, issuer := range d.opts.Config.Issuers {
		if len(issuer.PersonClients) == 0 {
			continue
		}
		scopes := issuer.LoginScopes
		if len(scopes) == 0 {
			scopes = []string{"openid"}
		}
		discover := identity.DiscoverEndpoints(issuer.URL, nil, d.opts.Now)
		return func(r *http.Request) (iamapi.Login, error) {
			at, err := discover(r.Context())
			if err != nil {
				d.opts.OnError(context.WithoutCancel(r.Context()), fmt.Errorf("find where %s signs people in: %w", issuer.URL, err))
				return iamapi.Login{}, refusal(http.StatusServiceUnavailable, "INTERNAL", "the issuer's discovery document cannot be used just now; the stack's log says why")
			}
			return iamapi.Login{
				AuthorizationURL: at.Authorization, TokenURL: at.Token, ClientID: issuer.PersonClients[0], Scopes: scopes, Audience: issuer.Audience,
			}, nil
		}
	}
	return func(*http.Request) (iamapi.Login, error) {
		return iamapi.Login{}, refusal(http.StatusNotFound, "NOT_FOUND", "people cannot sign in here: give an issuer personClients in gate.yaml")
	}
}
