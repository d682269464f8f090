package identity

import (
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// earlyTolerance allows for an issuer whose clock is ahead. Expiry gets none.
	earlyTolerance = time.Minute
	// lastSecond ends the year 9999, after which a time has no JSON form.
	lastSecond = 253402300799
)

// claims is a token's payload. Its methods know how each provider spells things.
type claims map[string]any

func (c claims) has(name string) bool { return c[name] != nil }

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// list reads a claim that is absent, one string, or an array of strings.
func (c claims) list(name string) (list []string, ok bool) {
	switch value := c[name].(type) {
	case nil:
		return nil, true
	case string:
		return []string{value}, true
	case []any:
		for _, item := range value {
			text, ok := item.(string)
			if !ok {
				return nil, false
			}
			list = append(list, text)
		}
		return list, true
	}
	return nil, false
}

// expiry returns when the token ends, if it holds now.
func (c claims) expiry(now time.Time) (time.Time, error) {
	exp, ok := c["exp"].(float64)
	if !ok || exp < 0 || exp > lastSecond {
		return time.Time{}, invalid("the token has no usable exp claim")
	}
	expires := time.Unix(int64(exp), 0).UTC()
	if !now.Before(expires) {
		return time.Time{}, invalid("the token has expired; get a new one")
	}
	if nbf, ok := c["nbf"].(float64); c.has("nbf") && (!ok || nbf > float64(now.Add(earlyTolerance).Unix())) {
		return time.Time{}, invalid("the token is not valid yet, by its nbf claim")
	}
	return expires, nil
}

func (c claims) addressedTo(audience string) bool {
	audiences, err := jwt.MapClaims(c).GetAudience()
	return err == nil && slices.Contains(audiences, audience)
}

// client returns the OAuth client, and whether every claim that can name it agrees.
func (c claims) client() (id string, agreed bool) {
	for _, name := range []string{"client_id", "azp", "appid", "cid"} {
		switch text := c.text(name); {
		case id == "":
			id = text
		case text != "" && text != id:
			return id, false
		}
	}
	return id, true
}

func (c claims) scoped() bool { return c.has("scope") || c.has("scp") }

// subjectIsClient reports whether the token says that no user stands behind it.
func (c claims) subjectIsClient() bool {
	subject := c.text("sub")
	client, _ := c.client()
	return subject == "" || subject == client || // RFC 9068, Cognito, Okta
		strings.ReplaceAll(c.text("gty"), "-", "_") == "client_credentials" || strings.HasSuffix(subject, "@clients") || // Auth0
		c.text("idtyp") == "app" || subject == c.text("oid") || // Entra
		c.has("clientHost") // Keycloak
}

// isApplication reports whether an access token came from the client-credentials grant.
func (c claims) isApplication() bool {
	return c.subjectIsClient() ||
		c.has("tid") && (c.has("oid") || c.has("ver")) && !c.scoped() || // Entra gives every user's token an scp
		c.has("cid") && c.has("ver") && !c.has("uid") // and Okta a uid
}

// scopes returns what the client was granted under prefix, sorted. A claim that
// cannot be read grants nothing.
func (c claims) scopes(prefix string) []string {
	var granted []string
	for _, name := range []string{"scope", "scp"} {
		list, _ := c.list(name)
		granted = append(granted, strings.Split(strings.Join(list, " "), " ")...)
	}
	// In a user's token these two hold all that the user may do, not the part
	// that the user let this client do. At Entra, an scp may mean a user even
	// where oid is the subject.
	maybeUser := c.has("oid") && c.has("scp")
	if c.isApplication() && !maybeUser {
		roles, _ := c.list("roles")
		permissions, _ := c.list("permissions")
		granted = slices.Concat(granted, roles, permissions)
	}
	var scopes []string
	for _, scope := range granted {
		if scope, ok := strings.CutPrefix(scope, prefix); ok && scope != "" {
			scopes = append(scopes, scope)
		}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// groups returns all of a person's groups or fails, since a missing group could
// defeat a policy that forbids it.
func (c claims) groups(name string) ([]string, error) {
	if name == "" {
		name = "groups"
		if c.has("cognito:groups") {
			name = "cognito:groups"
		}
	}
	elsewhere, _ := c["_claim_names"].(map[string]any)
	if elsewhere[name] != nil || name == "groups" && c.has("hasgroups") {
		return nil, invalid("the person has more groups than the issuer puts in a token; have it send only the groups assigned to this application")
	}
	groups, ok := c.list(name)
	if !ok {
		return nil, invalid("the token's " + name + " claim is not a list of strings")
	}
	return groups, nil
}
