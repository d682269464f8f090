package iamapi

import "context"

// Login says how a person signs in. It needs no credential.
func (c *Client) Login(ctx context.Context) (Login, error) {
	return call(ctx, c, GetLogin, None{})
}

// Me says who is calling.
func (c *Client) Me(ctx context.Context) (Me, error) {
	return call(ctx, c, GetMe, None{})
}

// Person shows a person.
func (c *Client) Person(ctx context.Context, person string) (Person, error) {
	return call(ctx, c, GetPerson, None{}, person)
}

// DisablePerson stops a person, their delegations and the agents that they sponsor.
func (c *Client) DisablePerson(ctx context.Context, person string) (Person, error) {
	return call(ctx, c, DisablePerson, None{}, person)
}

// EnablePerson undoes DisablePerson.
func (c *Client) EnablePerson(ctx context.Context, person string) (Person, error) {
	return call(ctx, c, EnablePerson, None{}, person)
}

// RegisterAgent registers an agent.
func (c *Client) RegisterAgent(ctx context.Context, agent NewAgent) (Agent, error) {
	return call(ctx, c, RegisterAgent, agent)
}

// Agents lists the agents that the caller may see.
func (c *Client) Agents(ctx context.Context) ([]Agent, error) {
	return all(ctx, c, ListAgents)
}

// Agent shows an agent.
func (c *Client) Agent(ctx context.Context, agent string) (Agent, error) {
	return call(ctx, c, GetAgent, None{}, agent)
}

// UpdateAgent changes an agent.
func (c *Client) UpdateAgent(ctx context.Context, agent string, change AgentChange) (Agent, error) {
	return call(ctx, c, UpdateAgent, change, agent)
}

// DeleteAgent deletes an agent for good.
func (c *Client) DeleteAgent(ctx context.Context, agent string) error {
	_, err := call(ctx, c, DeleteAgent, None{}, agent)
	return err
}

// SuspendAgent stops an agent at once.
func (c *Client) SuspendAgent(ctx context.Context, agent string) (Agent, error) {
	return call(ctx, c, SuspendAgent, None{}, agent)
}

// ResumeAgent undoes a suspension.
func (c *Client) ResumeAgent(ctx context.Context, agent string) (Agent, error) {
	return call(ctx, c, ResumeAgent, None{}, agent)
}

// SuspendAll suspends every agent that the caller may suspend.
func (c *Client) SuspendAll(ctx context.Context) (Suspended, error) {
	return call(ctx, c, SuspendAll, None{})
}

// SignCard attests and signs an agent's card.
func (c *Client) SignCard(ctx context.Context, agent string, card Card) (Card, error) {
	return call(ctx, c, SignCard, card, agent)
}

// CreateKey makes a key, whose Secret is shown this once.
func (c *Client) CreateKey(ctx context.Context, agent string, key NewKey) (Key, error) {
	return call(ctx, c, CreateKey, key, agent)
}

// Keys lists an agent's keys.
func (c *Client) Keys(ctx context.Context, agent string) ([]Key, error) {
	return all(ctx, c, ListKeys, agent)
}

// RevokeKey ends a key, and what was made with it.
func (c *Client) RevokeKey(ctx context.Context, agent, key string) error {
	_, err := call(ctx, c, RevokeKey, None{}, agent, key)
	return err
}

// Grant lets an agent act for the calling person.
func (c *Client) Grant(ctx context.Context, grant Grant) (Delegation, error) {
	return call(ctx, c, GrantDelegation, grant)
}

// RequestDelegation asks a person to let the calling agent act for them.
func (c *Client) RequestDelegation(ctx context.Context, request DelegationRequest) (Delegation, error) {
	return call(ctx, c, RequestDelegation, request)
}

// Delegations lists the calling person's or agent's delegations.
func (c *Client) Delegations(ctx context.Context) ([]Delegation, error) {
	return all(ctx, c, ListDelegations)
}

// Delegation shows a delegation.
func (c *Client) Delegation(ctx context.Context, id string) (Delegation, error) {
	return call(ctx, c, GetDelegation, None{}, id)
}

// ApproveDelegation grants what an agent asked for, narrowed by terms.
func (c *Client) ApproveDelegation(ctx context.Context, id string, terms Terms) (Delegation, error) {
	return call(ctx, c, ApproveDelegation, terms, id)
}

// DenyDelegation turns down what an agent asked for.
func (c *Client) DenyDelegation(ctx context.Context, id string) (Delegation, error) {
	return call(ctx, c, DenyDelegation, None{}, id)
}

// RevokeDelegation ends a delegation and everything below it.
func (c *Client) RevokeDelegation(ctx context.Context, id string) (Delegation, error) {
	return call(ctx, c, RevokeDelegation, None{}, id)
}

// Assume opens a session under a delegation to the calling agent.
func (c *Client) Assume(ctx context.Context, delegation string, session NewSession) (Session, error) {
	return call(ctx, c, Assume, session, delegation)
}

// HandOff hands part of the calling session's delegation to another agent.
func (c *Client) HandOff(ctx context.Context, grant Grant) (Delegation, error) {
	return call(ctx, c, HandOff, grant)
}

// IssueToken gets a delegation token for another service.
func (c *Client) IssueToken(ctx context.Context, token NewToken) (Token, error) {
	return call(ctx, c, IssueToken, token)
}

// Confirmations lists the requests that wait for the calling person.
func (c *Client) Confirmations(ctx context.Context) ([]Confirmation, error) {
	return all(ctx, c, ListConfirmations)
}

// Confirmation shows a confirmation.
func (c *Client) Confirmation(ctx context.Context, id string) (Confirmation, error) {
	return call(ctx, c, GetConfirmation, None{}, id)
}

// ApproveConfirmation admits a held-back request, once.
func (c *Client) ApproveConfirmation(ctx context.Context, id string) (Confirmation, error) {
	return call(ctx, c, ApproveConfirmation, None{}, id)
}

// DenyConfirmation refuses a held-back request.
func (c *Client) DenyConfirmation(ctx context.Context, id string) (Confirmation, error) {
	return call(ctx, c, DenyConfirmation, None{}, id)
}
