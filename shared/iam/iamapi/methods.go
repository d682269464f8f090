package iamapi

import "context"

// Login says how a person signs in. It needs no credential.
func (c *Client) Login(ctx context.Context) (Login, error) {
	return c.call(ctx, GetLogin, None{})
}

// Me says who is calling.
func (c *Client) Me(ctx context.Context) (Me, error) {
	return c.call(ctx, GetMe, None{})
}

// Person shows a person.
func (c *Client) Person(ctx context.Context, person string) (Person, error) {
	return c.call(ctx, GetPerson, None{}, person)
}

// DisablePerson stops a person, their delegations and the agents that they sponsor.
func (c *Client) DisablePerson(ctx context.Context, person string) (Person, error) {
	return c.call(ctx, DisablePerson, None{}, person)
}

// EnablePerson undoes DisablePerson.
func (c *Client) EnablePerson(ctx context.Context, person string) (Person, error) {
	return c.call(ctx, EnablePerson, None{}, person)
}

// RegisterAgent registers an agent.
func (c *Client) RegisterAgent(ctx context.Context, agent NewAgent) (Agent, error) {
	return c.call(ctx, RegisterAgent, agent)
}

// Agents lists the agents that the caller may see.
func (c *Client) Agents(ctx context.Context) ([]Agent, error) {
	return c.all(ctx, ListAgents)
}

// Agent shows an agent.
func (c *Client) Agent(ctx context.Context, agent string) (Agent, error) {
	return c.call(ctx, GetAgent, None{}, agent)
}

// UpdateAgent changes an agent.
func (c *Client) UpdateAgent(ctx context.Context, agent string, change AgentChange) (Agent, error) {
	return c.call(ctx, UpdateAgent, change, agent)
}

// DeleteAgent deletes an agent for good.
func (c *Client) DeleteAgent(ctx context.Context, agent string) error {
	_, err := c.call(ctx, DeleteAgent, None{}, agent)
	return err
}

// SuspendAgent stops an agent at once.
func (c *Client) SuspendAgent(ctx context.Context, agent string) (Agent, error) {
	return c.call(ctx, SuspendAgent, None{}, agent)
}

// ResumeAgent undoes a suspension.
func (c *Client) ResumeAgent(ctx context.Context, agent string) (Agent, error) {
	return c.call(ctx, ResumeAgent, None{}, agent)
}

// SuspendAll suspends every agent that the caller may suspend.
func (c *Client) SuspendAll(ctx context.Context) (Suspended, error) {
	return c.call(ctx, SuspendAll, None{})
}

// SignCard attests and signs an agent's card.
func (c *Client) SignCard(ctx context.Context, agent string, card Card) (Card, error) {
	return c.call(ctx, SignCard, card, agent)
}

// CreateKey makes a key, whose Secret is shown this once.
func (c *Client) CreateKey(ctx context.Context, agent string, key NewKey) (Key, error) {
	return c.call(ctx, CreateKey, key, agent)
}

// Keys lists an agent's keys.
func (c *Client) Keys(ctx context.Context, agent string) ([]Key, error) {
	return c.all(ctx, ListKeys, agent)
}

// RevokeKey ends a key, and what was made with it.
func (c *Client) RevokeKey(ctx context.Context, agent, key string) error {
	_, err := c.call(ctx, RevokeKey, None{}, agent, key)
	return err
}

// Grant lets an agent act for the calling person.
func (c *Client) Grant(ctx context.Context, grant Grant) (Delegation, error) {
	return c.call(ctx, GrantDelegation, grant)
}

// RequestDelegation asks a person to let the calling agent act for them.
func (c *Client) RequestDelegation(ctx context.Context, request DelegationRequest) (Delegation, error) {
	return c.call(ctx, RequestDelegation, request)
}

// Delegations lists the calling person's or agent's delegations.
func (c *Client) Delegations(ctx context.Context) ([]Delegation, error) {
	return c.all(ctx, ListDelegations)
}

// Delegation shows a delegation.
func (c *Client) Delegation(ctx context.Context, id string) (Delegation, error) {
	return c.call(ctx, GetDelegation, None{}, id)
}

// ApproveDelegation grants what an agent asked for, narrowed by terms.
func (c *Client) ApproveDelegation(ctx context.Context, id string, terms Terms) (Delegation, error) {
	return c.call(ctx, ApproveDelegation, terms, id)
}

// DenyDelegation turns down what an agent asked for.
func (c *Client) DenyDelegation(ctx context.Context, id string) (Delegation, error) {
	return c.call(ctx, DenyDelegation, None{}, id)
}

// RevokeDelegation ends a delegation and everything below it.
func (c *Client) RevokeDelegation(ctx context.Context, id string) (Delegation, error) {
	return c.call(ctx, RevokeDelegation, None{}, id)
}

// Assume opens a session under a delegation to the calling agent.
func (c *Client) Assume(ctx context.Context, delegation string, session NewSession) (Session, error) {
	return c.call(ctx, Assume, session, delegation)
}

// HandOff hands part of the calling session's delegation to another agent.
func (c *Client) HandOff(ctx context.Context, grant Grant) (Delegation, error) {
	return c.call(ctx, HandOff, grant)
}

// IssueToken gets a delegation token for another service.
func (c *Client) IssueToken(ctx context.Context, token NewToken) (Token, error) {
	return c.call(ctx, IssueToken, token)
}

// Confirmations lists the requests that wait for the calling person.
func (c *Client) Confirmations(ctx context.Context) ([]Confirmation, error) {
	return c.all(ctx, ListConfirmations)
}

// Confirmation shows a confirmation.
func (c *Client) Confirmation(ctx context.Context, id string) (Confirmation, error) {
	return c.call(ctx, GetConfirmation, None{}, id)
}

// ApproveConfirmation admits a held-back request, once.
func (c *Client) ApproveConfirmation(ctx context.Context, id string) (Confirmation, error) {
	return c.call(ctx, ApproveConfirmation, None{}, id)
}

// DenyConfirmation refuses a held-back request.
func (c *Client) DenyConfirmation(ctx context.Context, id string) (Confirmation, error) {
	return c.call(ctx, DenyConfirmation, None{}, id)
}
