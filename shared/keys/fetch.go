package keys

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	maxDocumentBytes = 256 << 10
	fetchTimeout     = 5 * time.Second
)

// Fetch gets a JSON document on which trust rests, such as a JWKS or an issuer's
// metadata. It takes https, and http on loopback only. It follows no redirect,
// and stops at 256 KiB or 5 seconds. A nil client means [http.DefaultClient].
func Fetch(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	where := request.URL.Redacted()
	if !secure(request.URL) {
		return nil, fmt.Errorf("%q must be an https URL; http is for loopback only", where)
	}
	request.Header.Set("Accept", "application/json, application/jwk-set+json")

	if client == nil {
		client = http.DefaultClient
	}
	direct := *client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered HTTP %d; it must answer 200, with no redirect", where, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", where, err)
	}
	if len(body) > maxDocumentBytes {
		return nil, fmt.Errorf("%s is larger than %d KiB", where, maxDocumentBytes>>10)
	}
	return body, nil
}

func secure(u *url.URL) bool {
	ip, err := netip.ParseAddr(u.Hostname())
	loopback := u.Hostname() == "localhost" || err == nil && ip.IsLoopback()
	return u.Scheme == "https" || u.Scheme == "http" && loopback
}
