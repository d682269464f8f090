package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// authenticate adds the gate's own credentials, the signature last.
func (s *Server) authenticate(r *http.Request, body []byte) error {
	if header := s.config.Header; header != nil {
		value, err := s.secret.get(r.Context())
		if value == "" {
			return err
		}
		r.Header.Set(header.Name, value)
	}
	if s.config.OAuth != nil {
		token, err := s.token.get(r.Context())
		if err != nil {
			return err
		}
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if v4 := s.config.SigV4; v4 != nil {
		return s.reach.SignV4(r, body, v4.Service, v4.Region)
	}
	return nil
}

func (s *Server) readSecret(ctx context.Context, reference string) (string, error) {
	value, err := s.reach.Secret(ctx, reference)
	if value = strings.TrimSpace(value); err != nil || value == "" {
		return "", fmt.Errorf("reading the upstream's secret: %w", cmp.Or(err, errors.New("it is empty")))
	}
	return value, nil
}

func (s *Server) readHeaderSecret(ctx context.Context) (string, time.Duration, error) {
	value, err := s.readSecret(ctx, s.config.Header.Secret)
	return value, cacheLife, err
}

func (s *Server) fetchToken(ctx context.Context) (string, time.Duration, error) {
	client := s.config.OAuth
	secret, err := s.readSecret(ctx, client.Secret)
	if err != nil {
		return "", 0, err
	}
	grant := clientcredentials.Config{ClientID: client.ClientID, ClientSecret: secret, TokenURL: client.TokenURL, Scopes: client.Scopes}
	if client.Audience != "" {
		grant.EndpointParams = url.Values{"audience": {client.Audience}}
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, s.client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own text has the whole body, which may echo the secret.
		return "", 0, fmt.Errorf("the token endpoint answered HTTP %d %.40q", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return "", 0, fmt.Errorf("getting a token: %w", err)
	}
	if token.Expiry.IsZero() {
		return token.AccessToken, cacheLife, nil
	}
	return token.AccessToken, time.Until(token.Expiry) * 4 / 5, nil
}
