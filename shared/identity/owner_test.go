package identity_test

import (
	"testing"

	"github.com/a2agate/a2agate/shared/identity"
)

func TestEachPartOfWhoACallerIsMakesAnotherOwner(t *testing.T) {
	seen := map[identity.Owner]identity.Caller{}
	for _, caller := range []identity.Caller{
		{Kind: identity.Person, Subject: "alice"},
		{Kind: identity.Client, Subject: "alice"},
		{Kind: identity.Client, Subject: "bob"},
		{Kind: identity.Client, Subject: "alice", Issuer: "x"},
		{Kind: identity.Client, Subject: "alice", ClientID: "x"},
		{Kind: identity.Client, Subject: "alic", ClientID: "ex"},
		{Kind: identity.Client, Subject: "alice", Tenant: "x"},
		{Kind: identity.Delegated, Subject: "alice", Chain: []string{"a", "b"}},
		{Kind: identity.Delegated, Subject: "alice", Chain: []string{"b", "a"}},
	} {
		if other, taken := seen[caller.Owner()]; taken {
			t.Errorf("%+v and %+v are one owner", caller, other)
		}
		seen[caller.Owner()] = caller
	}
}
