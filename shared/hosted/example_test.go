package hosted_test

import (
	"context"
	"fmt"
	"log"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/hosted"
)

func ExampleFunc() {
	type escalation struct {
		Ticket   string `json:"ticket" jsonschema:"the ticket's id"`
		Priority string `json:"priority,omitempty"`
	}
	escalate := func(_ context.Context, call *hosted.Call, in escalation) (string, error) {
		if in.Priority == "" {
			return "", hosted.NeedInput("Which priority?")
		}
		return call.Caller.Subject + " escalated " + in.Ticket, nil
	}
	skills := hosted.Skills{"tickets/escalate": hosted.Func(escalate)}

	// This is what the card publishes, and what parameters are checked against.
	schemas, err := skills.Schemas(&config.Agent{Skills: []config.Skill{{ID: "tickets/escalate"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(schemas["tickets/escalate"])
	// Output:
	// {"type":"object","properties":{"ticket":{"type":"string","description":"the ticket's id"},"priority":{"type":"string"}},"required":["ticket"],"additionalProperties":false}
}
