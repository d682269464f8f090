package identity_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/identity"
)

func TestARequestHasOneCredential(t *testing.T) {
	const auth, apiKey = "Authorization", "X-Api-Key"
	longest := strings.Repeat("a", 16<<10)
	for name, c := range map[string]struct {
		header http.Header
		want   string
		err    error
	}{
		"none":           {nil, "", identity.ErrNoCredential},
		"bearer":         {http.Header{auth: {"bEARER  abc"}}, "abc", nil},
		"API key":        {http.Header{apiKey: {longest}}, longest, nil},
		"too long":       {http.Header{apiKey: {longest + "a"}}, "", identity.ErrInvalid},
		"both":           {http.Header{auth: {"Bearer a"}, apiKey: {"a"}}, "", identity.ErrInvalid},
		"two bearers":    {http.Header{auth: {"Bearer a", "Bearer b"}}, "", identity.ErrInvalid},
		"another scheme": {http.Header{auth: {"Basic abc"}}, "", identity.ErrInvalid},
		"empty bearer":   {http.Header{auth: {"Bearer "}}, "", identity.ErrInvalid},
		"empty key":      {http.Header{apiKey: {""}}, "", identity.ErrInvalid},
	} {
		if got, err := identity.Credential(&http.Request{Header: c.header}); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %.20q, %v", name, got, err)
		}
	}
}
