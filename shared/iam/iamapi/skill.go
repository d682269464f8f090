package iamapi

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A Skill is the call of a hosted skill: a *hosted.Call.
type Skill interface {
	// Self returns the stack's base URL and the key of the skill's own agent.
	Self(ctx context.Context) (baseURL, key string, err error)
	// Handoff returns the hand-off that came with the message, and says whether
	// the message's caller is the one who made a hand-off.
	Handoff() (id string, madeBy func(parent, agent string) bool)
}

// ErrNoHandoff means that a message came with no hand-off of its caller's.
var ErrNoHandoff = errors.New("the message carries no hand-off from its caller")

// ActFor assumes the hand-off that a hosted skill received, with its agent's key.
// It returns a client whose Credential acts for the person, at this stack's agents
// too. Only the agent that made the hand-off can use it this way, so somebody who
// learns its id cannot have the skill work for them.
func ActFor(ctx context.Context, skill Skill) (*Client, error) {
	id, madeBy := skill.Handoff()
	if id == "" {
		return nil, ErrNoHandoff
	}
	baseURL, key, err := skill.Self(ctx)
	if err != nil {
		return nil, err
	}
	self := NewClient(baseURL, key)
	// Looking comes first, or a stranger could use up the hand-off's sessions.
	handoff, err := self.Delegation(ctx, id)
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status == http.StatusNotFound {
		return nil, ErrNoHandoff
	} else if err != nil {
		return nil, err
	} else if handoff.Parent == "" || !madeBy(handoff.Parent, handoff.From) {
		return nil, ErrNoHandoff
	}
	session, err := self.Assume(ctx, id, NewSession{})
	if err != nil {
		return nil, err
	}
	return self.With(session.Token), nil
}

// Send sends a message to an agent of the client's own stack, and waits for its
// answer. The agent's path is "/agents/{id}", or "" for the root agent. A message
// without an ID gets a new one. A refusal is an [*a2a.Error].
func (c *Client) Send(ctx context.Context, agentPath string, message a2a.Message) (a2a.Event, error) {
	if agentPath != "" && !strings.HasPrefix(agentPath, "/") {
		return nil, fmt.Errorf("%q is not a path; a credential is good only at its own stack", agentPath)
	}
	if message.Role = a2a.RoleUser; message.ID == "" {
		message.ID = rand.Text()
	}
	request := a2a.Request{Op: a2a.SendMessage, Message: &message}
	response, err := c.do(ctx, http.MethodPost, strings.TrimSuffix(agentPath, "/")+"/a2a", request.AppendRPC(nil, a2a.V1, ""))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 8*maxAnswerBytes))
	if err != nil {
		return nil, err
	}
	result, refusal, err := a2a.ParseAnswer(body, request.Op, a2a.V1)
	if err != nil {
		return nil, fmt.Errorf("the agent answered %s: %v", response.Status, err) //nolint:errorlint // it is no refusal
	} else if refusal != nil {
		return nil, refusal
	}
	return result.(a2a.Event), nil
}
