package identity

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/config"
)

// An issuer applies one issuer's configuration to the tokens that it signed.
type issuer struct {
	config.Issuer
	key keySource
	// names counts the listed issuers that have each name, the empty one included.
	names map[string]int
}

func (i *issuer) caller(t *token, now time.Time) (*Caller, error) {
	c := t.claims
	expires, err := c.expiry(now)
	if err != nil {
		return nil, err
	}
	if err := i.admit(t); err != nil {
		return nil, err
	}
	caller := &Caller{Kind: Client, Issuer: i.URL, Scopes: c.scopes(i.ScopePrefix), Expires: expires}
	if issued, ok := c["iat"].(float64); ok && issued > 0 && issued < lastSecond {
		caller.Issued = time.Unix(int64(issued), 0).UTC()
	}
	if i.TenantClaim != "" {
		if caller.Tenant = c.text(i.TenantClaim); caller.Tenant == "" {
			return nil, invalid("the token has no " + i.TenantClaim + " claim to name its organization")
		}
	}
	// An act claim means that somebody else holds the token on the user's behalf.
	client, agreed := c.client()
	if agreed && listed(i.PersonClients, client) && !c.isApplication() && !c.has("act") {
		caller.Kind = Person
		caller.Subject, caller.Groups, err = i.person(c)
	} else {
		caller.ClientID = client
		caller.Subject, err = i.qualify(cmp.Or(c.text("sub"), client))
	}
	if err != nil {
		return nil, err
	}
	return caller, nil
}

// admit checks that the token is a bearer access token, and is meant for us.
func (i *issuer) admit(t *token) error {
	client, _ := t.claims.client()
	switch {
	case !t.isAccessToken():
		return invalid("the token looks like an ID token; send the access token, which names its client or its scopes")
	case t.claims.has("cnf"):
		return invalid("the token is bound to a key (cnf), and only bearer tokens are accepted")
	case i.Audience != "" && !t.claims.addressedTo(i.Audience):
		return invalid("the token is for another audience; ask for " + i.Audience)
	case (i.Audience == "" || len(i.Clients) > 0) && !listed(i.Clients, client) && !listed(i.PersonClients, client):
		return invalid("the token's OAuth client is not among its issuer's clients or personClients")
	}
	return nil
}

func listed(clients []string, client string) bool {
	return client != "" && slices.Contains(clients, client)
}

func (i *issuer) person(c claims) (subject string, groups []string, err error) {
	claim := cmp.Or(i.PersonClaim, "sub")
	if c.text(claim) == "" {
		return "", nil, invalid("the token has no " + claim + " claim to name the person")
	}
	if verified := c["email_verified"]; claim == "email" && (verified == false || verified == "false") {
		return "", nil, invalid("the person's email address is not verified")
	}
	if subject, err = i.qualify(c.text(claim)); err != nil {
		return "", nil, err
	}
	if groups, err = c.groups(i.GroupsClaim); err != nil {
		return "", nil, err
	}
	groups = slices.DeleteFunc(groups, func(group string) bool { return group == "" })
	for n, group := range groups {
		if groups[n], err = i.qualify(group); err != nil {
			return "", nil, err
		}
	}
	return subject, groups, nil
}

// qualify returns a subject or group as policies name it. Such a name belongs to
// the issuer named before its first colon, and failing that to the unnamed one.
func (i *issuer) qualify(name string) (string, error) {
	if name == "" {
		return "", invalid("the token has no sub claim")
	}
	if i.Name != "" {
		name = i.Name + ":" + name
	}
	owner, _, found := strings.Cut(name, ":")
	if !found || i.names[owner] == 0 {
		owner = ""
	}
	if owner != i.Name || i.names[owner] > 1 {
		return "", invalid("the token's subject or a group could pass as another issuer's; give each issuer its own name in gate.yaml")
	}
	return name, nil
}
