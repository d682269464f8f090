package iamapi

import (
	"context"
	"net/url"
	"time"
)

// ListActivity lists what was done in a person's name.
var ListActivity = Endpoint[None, Page[Activity]]{"listActivity", "GET", "/activity", "List what agents did under the calling person's delegations, newest first."}

// An Activity is one call that an agent made for a person.
type Activity struct {
	Time       time.Time `json:"time"`
	Chain      []string  `json:"chain" jsonschema:"the agents acting for the person, the calling one last"`
	Delegation string    `json:"delegation"`
	Agent      string    `json:"agent" jsonschema:"the agent that was called"`
	Skill      string    `json:"skill,omitempty"`
	Method     string    `json:"method"`
	Verdict    string    `json:"verdict" jsonschema:"allowed, refused or error"`
	Reason     string    `json:"reason,omitempty"`
	Task       string    `json:"task,omitempty"`
}

// Activity lists what agents did for the calling person, newest first. It returns
// one page: after is empty, or the Next of the page before.
func (c *Client) Activity(ctx context.Context, after string) (Page[Activity], error) {
	endpoint := ListActivity
	endpoint.Path += "?after=" + url.QueryEscape(after)
	return c.call(ctx, endpoint, None{})
}
