package main

import (
	"strings"
	"testing"
)

func TestTheStory(t *testing.T) {
	var out strings.Builder
	demo(t.Context(), &out)
	rest := out.String()
	for _, want := range []string{
		"card of Researcher, of Acme", "alice is told", "TASK_STATE_AUTH_REQUIRED", `{"title":"Heat pumps"}, asked by assistant > researcher`,
		`TASK_STATE_COMPLETED: Published "Heat pumps" for alice.`, "assistant may calendar:read for alice", "revoked too", "delegation to assistant is revoked",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", want, out.String())
		}
	}
}
