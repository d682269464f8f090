package identity

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
)

// A token is a JWT that has been read, and not yet verified. It is read here, not
// by the JWT library, so that duplicate members and bad UTF-8 are refused instead
// of being folded into some other subject.
type token struct {
	header struct {
		Algorithm string         `json:"alg"`
		KeyID     string         `json:"kid"`
		Type      string         `json:"typ"`
		Critical  jsontext.Value `json:"crit"`
	}
	claims    claims
	signed    string
	signature []byte
}

func parseToken(text string) (*token, error) {
	if len(text) > maxCredentialBytes {
		return nil, errTooLong
	}
	switch strings.Count(text, ".") {
	case 2:
	case 4:
		return nil, invalid("the token is encrypted, not signed; Auth0 issues such tokens when no audience is asked for, so ask for this API's audience")
	default:
		return nil, invalid("the token is not a JWT; issuers give opaque tokens when no audience is asked for, so ask for this API's audience")
	}
	segments := strings.Split(text, ".")
	t := &token{signed: text[:strings.LastIndexByte(text, '.')]}
	var err error
	t.signature, err = base64.RawURLEncoding.Strict().DecodeString(segments[2])
	// The base64 decoder skips line breaks, which would give a token many spellings.
	if err != nil || strings.ContainsAny(text, "\r\n") || !readSegment(segments[0], &t.header) || !readSegment(segments[1], &t.claims) {
		return nil, invalid("the token is not a well-formed JWT; check that it was copied whole, without quotes")
	}
	if t.header.Critical != nil {
		return nil, invalid("the token has a crit header, and no extension is supported")
	}
	if !slices.Contains([]string{"", "jwt", "at+jwt"}, t.mediaType()) {
		return nil, invalid("the token's typ is not that of an access token, which is JWT or at+jwt")
	}
	return t, nil
}

func readSegment(segment string, into any) bool {
	data, err := base64.RawURLEncoding.Strict().DecodeString(segment)
	return err == nil && json.Unmarshal(data, into) == nil
}

func (t *token) mediaType() string {
	return strings.TrimPrefix(strings.ToLower(t.header.Type), "application/")
}

// isAccessToken tells access tokens from ID and refresh tokens, which the same
// keys sign. Few issuers label either, so it goes on to their shape.
func (t *token) isAccessToken() bool {
	c := t.claims
	keycloakType := strings.ToLower(c.text("typ"))
	switch {
	case c.has("token_use") && c.text("token_use") != "access",
		slices.Contains([]string{"id", "refresh", "offline", "logout"}, keycloakType),
		c.has("at_hash"), c.has("c_hash"):
		return false
	case c.has("token_use"), keycloakType == "bearer", t.mediaType() == "at+jwt":
		return true
	case c.has("nonce"):
		return false
	case c.scoped():
		return true
	}
	// An ID token has no scope, and names its client only as, or also as, its audience.
	client, _ := c.client()
	return client != "" && (!c.addressedTo(client) || c.subjectIsClient())
}
