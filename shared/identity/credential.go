package identity

import (
	"fmt"
	"net/http"
	"strings"
)

const maxCredentialBytes = 16 << 10

var errTooLong = invalid("it is longer than 16 KiB")

// Credential returns the request's one credential, from "Authorization: Bearer"
// or X-API-Key, without checking it. It fails as a [Resolver] does.
func Credential(r *http.Request) (string, error) {
	bearers, apiKeys := r.Header.Values("Authorization"), r.Header.Values("X-Api-Key")
	var credential string
	switch {
	case len(bearers)+len(apiKeys) == 0:
		return "", ErrNoCredential
	case len(bearers)+len(apiKeys) > 1:
		return "", invalid("the request has more than one; send one Authorization or X-API-Key header")
	case len(apiKeys) == 1:
		credential = apiKeys[0]
	default:
		scheme, rest, _ := strings.Cut(bearers[0], " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return "", invalid("the Authorization header must be the word Bearer, a space and the token")
		}
		credential = rest
	}
	switch credential = strings.Trim(credential, " \t"); {
	case credential == "":
		return "", invalid("it is empty; send a token, or leave the header out")
	case len(credential) > maxCredentialBytes:
		return "", errTooLong
	}
	return credential, nil
}

// invalid's reason is shown to the caller, so nothing in it comes from the credential.
func invalid(reason string) error { return fmt.Errorf("%w: %s", ErrInvalid, reason) }
