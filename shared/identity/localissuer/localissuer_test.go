package localissuer_test

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/keys"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func trusting(issuer *localissuer.Issuer) *identity.OIDC {
	c := issuer.Config()
	return identity.NewOIDC([]config.Issuer{c}, identity.OIDCOptions{Keys: map[string]keys.Set{c.URL: issuer.Keys()}})
}

func TestTokensBecomeTheCallersAskedFor(t *testing.T) {
	issuer := must(localissuer.Open(t.TempDir()))
	for token, want := range map[string]identity.Caller{
		must(issuer.Person("alice", []string{"support"}, time.Hour)):     {Kind: identity.Person, Subject: "alice", Groups: []string{"support"}},
		must(issuer.Client("app", "bob", []string{"a", "b"}, time.Hour)): {Kind: identity.Client, Subject: "bob", ClientID: "app", Scopes: []string{"a", "b"}},
		must(issuer.Client("app", "", nil, time.Hour)):                   {Kind: identity.Client, Subject: "app", ClientID: "app"},
	} {
		want.Issuer = issuer.Config().URL
		got := must(trusting(issuer).Verify(t.Context(), token))
		if diff := cmp.Diff(&want, got, cmpopts.IgnoreFields(want, "Issued", "Expires")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTokensWorkOnlyWithTheirOwnKey(t *testing.T) {
	dir := t.TempDir()
	mine := must(localissuer.Open(dir))
	for name, c := range map[string]struct {
		signer, trusted *localissuer.Issuer
		life            time.Duration
		want            error
	}{
		"same folder":       {must(localissuer.Open(dir)), mine, time.Hour, nil},
		"public at public":  {localissuer.Public(), localissuer.Public(), time.Hour, nil},
		"another folder":    {must(localissuer.Open(t.TempDir())), mine, time.Hour, identity.ErrInvalid},
		"public at private": {localissuer.Public(), mine, time.Hour, identity.ErrInvalid},
		"expired":           {mine, mine, -time.Second, identity.ErrInvalid},
	} {
		if _, err := trusting(c.trusted).Verify(t.Context(), must(c.signer.Person("alice", nil, c.life))); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestNamesThatWouldChangeTheKindAreRefused(t *testing.T) {
	issuer := localissuer.Public()
	for _, name := range []string{"", issuer.Config().PersonClients[0]} {
		_, person := issuer.Person(name, nil, time.Hour)
		_, client := issuer.Client(name, "alice", nil, time.Hour)
		if person == nil || client == nil {
			t.Errorf("%q: person %v, client %v", name, person, client)
		}
	}
}
