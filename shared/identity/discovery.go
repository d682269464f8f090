package identity

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/keys"
)

const endpointsLife = time.Hour

// Endpoints are where an issuer signs people in.
type Endpoints struct {
	Authorization string `json:"authorization_endpoint"`
	Token         string `json:"token_endpoint"`
}

// DiscoverEndpoints returns a function that finds an issuer's endpoints, and
// remembers them for an hour. It is safe for concurrent use.
func DiscoverEndpoints(issuerURL string, client *http.Client, now func() time.Time) func(context.Context) (Endpoints, error) {
	type found struct {
		Endpoints
		until time.Time
	}
	var last atomic.Pointer[found]
	return func(ctx context.Context) (Endpoints, error) {
		if known := last.Load(); known != nil && now().Before(known.until) {
			return known.Endpoints, nil
		}
		document, err := discover(ctx, client, issuerURL)
		if err != nil {
			return Endpoints{}, err
		} else if !document.usable(document.Authorization) || !document.usable(document.Token) {
			return Endpoints{}, errors.New("the discovery document lacks an https authorization_endpoint or token_endpoint")
		}
		last.Store(&found{document.Endpoints, now().Add(endpointsLife)})
		return document.Endpoints, nil
	}
}

// discoverKeys returns the URL of an issuer's key set.
func discoverKeys(ctx context.Context, client *http.Client, issuerURL string) (string, error) {
	document, err := discover(ctx, client, issuerURL)
	if err != nil {
		return "", err
	} else if !document.usable(document.JWKSURL) {
		return "", errors.New("the discovery document has no https jwks_uri")
	}
	return document.JWKSURL, nil
}

type discovery struct {
	Issuer  string `json:"issuer"`
	JWKSURL string `json:"jwks_uri"`
	Endpoints
}

// usable allows http only of an issuer that is on loopback itself.
func (d discovery) usable(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && strings.HasPrefix(d.Issuer, "http://"))
}

func discover(ctx context.Context, client *http.Client, issuerURL string) (document discovery, err error) {
	body, err := keys.Fetch(ctx, client, strings.TrimSuffix(issuerURL, "/")+"/.well-known/openid-configuration")
	if err != nil {
		return document, err
	} else if err := json.Unmarshal(body, &document); err != nil {
		return document, fmt.Errorf("read the discovery document: %w", err)
	} else if document.Issuer != issuerURL {
		return document, fmt.Errorf("the discovery document names the issuer %.200q; make that the issuer's url, or give jwksUrl", document.Issuer)
	}
	return document, nil
}
