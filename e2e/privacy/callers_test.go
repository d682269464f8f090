package privacy_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/keys"
)

// A caller is a credential, at one agent.
type caller struct{ name, agent, credential string }

// pairs gives each kind of stranger the owner whom it is most like.
var pairs = []struct{ stranger, owner string }{
	{"bob", "alice"},
	{"alice of another issuer", "alice"},
	{"alice's client", "alice"},
	{"alice's other client", "alice's client"},
	{"alice, the agent", "alice"},
	{"alice's delegate", "alice"},
	{"alice's longer chain", "alice's delegate"},
	{"alice's foreign delegate", "alice's delegate"},
	{"anonymous", "alice"},
	{"alice at another agent", "alice"},
	{"globex's administrator", "alice"},
}

func tenantOf(_ context.Context, c *identity.Caller) string {
	if c.Subject == "carol" || c.Subject == "dave" {
		return "globex"
	}
	return "acme"
}

// cast gets every caller a real credential. The partner is both another issuer
// and another deployment.
func (w *world) cast(issuer *localissuer.Issuer, partner string, partnerKey keys.Signer) {
	ctx, now := w.Context(), time.Now()
	person := func(name string, groups ...string) string { return must(issuer.Person(name, groups, time.Hour)) }
	post := func(credential, path, body, member string) string {
		answer := w.serve(iamapi.Prefix, credential, request{method: http.MethodPost, path: path, body: body})
		if answer.Get(member) == "" {
			w.Fatalf("POST %s: %v", path, answer)
		}
		return answer.Get(member)
	}
	alice := person("alice")
	register := func(id string) (key string) {
		post(alice, "/agents", `{"id":"`+id+`","delegable":true}`, "id")
		return post(alice, "/agents/"+id+"/keys", `{}`, "secret")
	}
	assume := func(key, delegation string) string {
		return post(key, "/delegations/"+delegation+"/assume", `{}`, "token")
	}
	assistant, helper := register("assistant"), register("helper")
	delegate := assume(assistant, post(alice, "/delegations", `{"agent":"assistant","scopes":["*"],"confirm":["risk"],"handoff":{"agents":["*"],"depth":1}}`, "id"))

	claims := fmt.Appendf(nil, `{"iss":%q,"aud":"gate","sub":"alice","client_id":"console","exp":%d}`, partner, now.Add(time.Hour).Unix())
	header, signature, err := keys.SignJWS(ctx, partnerKey, keys.Header{Type: "at+jwt"}, claims)

	w.callers = map[string]*caller{}
	for name, credential := range map[string]string{
		"alice":                   alice,
		"alice at another agent":  alice,
		"alice of another issuer": header + "." + base64.RawURLEncoding.EncodeToString(claims) + "." + must(signature, err),
		"alice's client":          must(issuer.Client("mail", "alice", []string{"operate"}, time.Hour)),
		"alice's other client":    must(issuer.Client("calendar", "alice", nil, time.Hour)),
		"alice, the agent":        register("alice"),
		"assistant":               assistant,
		"alice's delegate":        delegate,
		"alice's other delegate":  assume(helper, post(alice, "/delegations", `{"agent":"helper","scopes":["*"]}`, "id")),
		"alice's longer chain":    assume(helper, post(delegate, "/handoffs", `{"agent":"helper","scopes":["*"]}`, "id")),
		"alice's foreign delegate": must(delegation.Sign(ctx, partnerKey, delegation.Token{
			Issuer: partner, Person: "alice", Chain: []string{"assistant"}, Audience: baseURL + "/agents/main", Tenant: "acme",
			DelegationID: "d", Scopes: []string{"risk"}, IssuedAt: now, ExpiresAt: now.Add(time.Hour),
		})),
		"bob":                    person("bob"),
		"acme's administrator":   person("erin", "operators"),
		"globex's administrator": person("carol", "operators"),
		"globex's dave":          person("dave"),
		"anonymous":              "",
	} {
		w.callers[name] = &caller{name, "main", credential}
	}
	w.callers["alice at another agent"].agent = "other"
}
