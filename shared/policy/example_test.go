package policy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/policy"
)

func ExampleAuthorizer() {
	policies, err := policy.Parse("policy.cedar", []byte(
		`permit (principal in Group::"support", action == Action::"tickets:escalate", resource == queue::"support");`))
	if err != nil {
		log.Fatal(err)
	}
	authorizer := policy.NewAuthorizer(policy.Options{Policies: policies, Agent: &config.Agent{Skills: []config.Skill{
		{ID: "text/echo", Rule: config.Rule{Public: true}},
		{ID: "tickets/escalate", Rule: config.Rule{
			Action: "tickets:escalate", Resource: config.Resource{Type: "queue", ID: "support"}, Scopes: []string{"tickets"},
		}},
	}}})

	ctx := context.Background()
	for _, caller := range []*identity.Caller{
		{Kind: identity.Person, Subject: "alice", Groups: []string{"support"}},
		{Kind: identity.Person, Subject: "bob"},
		{Kind: identity.Client, Subject: "reports", Scopes: []string{"triage"}},
	} {
		fmt.Println(caller.Subject, authorizer.VisibleSkills(ctx, caller), authorizer.CanSend(ctx, caller, "tickets/escalate", nil).Refusal())
	}
	// Output:
	// alice [text/echo tickets/escalate] <nil>
	// bob [text/echo] Access denied: the action "tickets:escalate" is not allowed
	// reports [text/echo] Access denied: the token lacks the scope tickets
}
