package identity_test

import (
	"crypto/rand"
	"crypto/rsa"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/a2agate/a2agate/shared/config"
)

type list = []string

func TestProvidersTokensBecomeTheRightCaller(t *testing.T) {
	p, private := newProvider(t), must(rsa.GenerateKey(rand.Reader, 2048))
	p.method, p.private, p.set[0].Public = jwt.SigningMethodRS256, private, private.Public()
	people := list{"console"}
	verifier := p.verifier(
		config.Issuer{URL: "pool", Clients: list{"robot"}, PersonClients: people, ScopePrefix: "gate/"},
		config.Issuer{URL: "v1", Name: "v1", Audience: "api://gate", PersonClients: people, PersonClaim: "oid", TenantClaim: "tid"},
		config.Issuer{URL: "v2.0", Name: "v2", Audience: "console", PersonClients: people},
		config.Issuer{URL: "okta", Name: "okta", Audience: "api", PersonClients: people},
		config.Issuer{Name: "auth0", Audience: "api", PersonClients: people, GroupsClaim: "https://a.test/groups"},
	)
	cognito := object{"iss": p.url + "pool", "sub": "u", "token_use": "access", "client_id": "console", "scope": "openid gate/a", "cognito:groups": list{"g"}}
	entra1 := object{"iss": p.url + "v1", "ver": "1.0", "aud": "api://gate", "sub": "u", "oid": "o", "tid": "t", "appid": "console", "scp": "a b", "roles": list{"r"}}
	entra2 := object{"iss": p.url + "v2.0", "ver": "2.0", "aud": "console", "sub": "u", "oid": "o", "tid": "t", "azp": "console", "scp": "a", "roles": list{"r"}, "groups": list{"g"}}
	okta := object{"iss": p.url + "okta", "ver": 1, "aud": "api", "sub": "u", "uid": "00u", "cid": "console", "scp": list{"b", "a"}, "groups": "g"}
	auth0 := object{"aud": list{"api", p.url + "userinfo"}, "sub": "db|u", "azp": "console", "scope": "a", "permissions": list{"p"}, "https://a.test/groups": list{"g"}}

	for _, c := range []struct {
		name          string
		base, changes object
		want          string
	}{
		{"Cognito person", cognito, nil, "person u groups=g scopes=a"},
		{"Cognito machine", cognito, object{"sub": "robot", "client_id": "robot", "scope": "gate/a other/b b"}, "client robot client=robot scopes=a"},
		{"Cognito machine on the people's client", cognito, object{"sub": "console"}, "client console client=console scopes=a"},
		{"Cognito unlisted client", cognito, object{"client_id": "other"}, "!not among"},
		{"Cognito ID token", cognito, object{"token_use": "id", "aud": "console"}, "!ID token"},
		{"Entra v1 person", entra1, nil, "person v1:o scopes=a,b tenant=t"},
		{"Entra v1 third party", entra1, object{"appid": "other"}, "client v1:u client=other scopes=a,b tenant=t"},
		{"Entra v1 application", entra1, object{"scp": nil}, "client v1:u client=console scopes=r tenant=t"},
		{"Entra v1 without tenant", entra1, object{"tid": nil}, "!no tid claim"},
		{"Entra v1 without the person claim", entra1, object{"oid": nil}, "!no oid claim"},
		{"Entra v2 person", entra2, nil, "person v2:u groups=v2:g scopes=a"},
		{"Entra v2 application by idtyp", entra2, object{"scp": nil, "idtyp": "app"}, "client v2:u client=console scopes=r"},
		{"Entra v2 application by oid", entra2, object{"scp": nil, "oid": "u"}, "client v2:u client=console scopes=r"},
		{"Entra v2 of doubtful kind", entra2, object{"oid": "u"}, "client v2:u client=console scopes=a"},
		{"Entra v2 ID token", entra2, object{"scp": nil, "azp": nil}, "!ID token"},
		{"Entra v2 ID token with azp", entra2, object{"scp": nil}, "!ID token"},
		{"Entra v2 groups left out", entra2, object{"groups": nil, "_claim_names": object{"groups": "src1"}}, "!more groups"},
		{"Entra v2 hasgroups", entra2, object{"groups": nil, "hasgroups": true}, "!more groups"},
		{"Okta person", okta, nil, "person okta:u groups=okta:g scopes=a,b"},
		{"Okta machine", okta, object{"uid": nil, "sub": "console"}, "client okta:console client=console scopes=a,b"},
		{"Okta machine with a custom subject", okta, object{"uid": nil}, "client okta:u client=console scopes=a,b"},
		{"Okta ID token", okta, object{"at_hash": "h"}, "!ID token"},
		{"Auth0 person", auth0, object{"gty": "password"}, "person auth0:db|u groups=auth0:g scopes=a"},
		{"Auth0 third party lacks the user's permissions", auth0, object{"azp": "other"}, "client auth0:db|u client=other scopes=a"},
		{"Auth0 machine by gty", auth0, object{"gty": "client-credentials"}, "client auth0:db|u client=console scopes=a,p"},
		{"Auth0 machine by subject", auth0, object{"sub": "console@clients"}, "client auth0:console@clients client=console scopes=a,p"},
		{"Auth0 ID token", auth0, object{"nonce": "n"}, "!ID token"},
		{"Auth0 without aud, beside an issuer that needs none", auth0, object{"aud": nil}, "!another audience"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, verifier, p.token(with(c.base, c.changes)), c.want) })
	}
}

func TestClaimsAreChecked(t *testing.T) {
	p := newProvider(t)
	const person, client = "person alice scopes=openid", "client alice client=console scopes=openid"
	both, byEmail := api(), api()
	both.Clients, byEmail.PersonClaim = list{"robot"}, "email"
	for _, c := range []struct {
		name    string
		issuer  config.Issuer
		changes object
		want    string
	}{
		{"no expiry", api(), object{"exp": nil}, "!exp"},
		{"expiry as text", api(), object{"exp": "1900000000"}, "!exp"},
		{"endless", api(), object{"exp": 1e300}, "!exp"},
		{"expired", api(), object{"exp": start}, "!expired"},
		{"a little early", api(), object{"nbf": start + 60}, person},
		{"early", api(), object{"nbf": start + 61}, "!not valid yet"},
		{"another audience", api(), object{"aud": list{"api2"}}, "!another audience"},
		{"audience without client", both, object{"client_id": "other"}, "!not among"},
		{"client without audience", both, object{"aud": "other"}, "!another audience"},
		{"person client counts as listed", both, nil, person},
		{"neither configured", config.Issuer{}, nil, "!not among"},
		{"nobody", api(), object{"sub": nil, "client_id": nil}, "!no sub"},
		{"client with no subject", api(), object{"sub": nil}, "client console client=console scopes=openid"},
		{"clients disagree", api(), object{"azp": "other"}, client},
		{"exchanged token", api(), object{"act": object{"sub": "robot"}}, client},
		{"bound to a key", api(), object{"cnf": object{"jkt": "k"}}, "!bound"},
		{"labelled access token with a nonce", api(), object{"typ": "Bearer", "nonce": "n"}, person},
		{"labelled refresh token", api(), object{"typ": "Refresh"}, "!access token"},
		{"unreadable group", api(), object{"groups": []any{"a", 1}}, "!list of strings"},
		{"unverified address", byEmail, object{"email": "a@a.test", "email_verified": false}, "!not verified"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, p.verifier(c.issuer), p.token(alice(c.changes)), c.want) })
	}
}

func TestNoIssuerProducesAnothersNames(t *testing.T) {
	p := newProvider(t)
	issuers := []config.Issuer{api()}
	for _, id := range [][2]string{{"corp", "corp"}, {"nested", "corp:eu"}, {"twin1", "twin"}, {"twin2", "twin"}} {
		issuer := api()
		issuer.URL, issuer.Name = id[0], id[1]
		issuers = append(issuers, issuer)
	}
	verifier := p.verifier(issuers...)
	for name, c := range map[string]struct {
		changes object
		want    string
	}{
		"named":             {object{"iss": p.url + "corp", "groups": list{"twin:g"}}, "person corp:alice groups=corp:twin:g scopes=openid"},
		"ordinary colons":   {object{"sub": "urn:corp:alice", "groups": list{"corp", ":g"}}, "person urn:corp:alice groups=corp,:g scopes=openid"},
		"borrowed subject":  {object{"sub": "corp:alice"}, "!another issuer's"},
		"borrowed client":   {object{"sub": "corp:alice", "client_id": "app"}, "!another issuer's"},
		"borrowed group":    {object{"groups": list{"corp:admins"}}, "!another issuer's"},
		"name with a colon": {object{"iss": p.url + "nested"}, "!another issuer's"},
		"name used twice":   {object{"iss": p.url + "twin1"}, "!another issuer's"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, verifier, p.token(alice(c.changes)), c.want) })
	}
}
