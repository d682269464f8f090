package iamapi

// Prefix is where the API lives below a stack's base URL.
const Prefix = "/iam/v1"

// An Endpoint is one operation, with the types of its request and its answer.
// The server, the client and the OpenAPI description are all made from these.
type Endpoint[In, Out any] struct {
	Name, Method, Path string
	// Summary says what it does, and who may.
	Summary string
}

// The endpoints.
var (
	GetLogin = Endpoint[None, Login]{"getLogin", "GET", "/login", "Say how a person signs in. Needs no credential."}

	GetMe = Endpoint[None, Me]{"getMe", "GET", "/me", "Say who is calling. For a person, this also refreshes their groups."}

	GetPerson     = Endpoint[None, Person]{"getPerson", "GET", "/people/{person}", "Show a person. Needs iam:people:read."}
	DisablePerson = Endpoint[None, Person]{"disablePerson", "POST", "/people/{person}/disable", "Stop a person, their delegations and the agents that they sponsor. Needs iam:people:update."}
	EnablePerson  = Endpoint[None, Person]{"enablePerson", "POST", "/people/{person}/enable", "Undo disablePerson. Needs iam:people:update."}

	RegisterAgent = Endpoint[NewAgent, Agent]{"registerAgent", "POST", "/agents", "Register an agent. Needs iam:agents:create; another sponsor, or any group, needs iam:agents:update too."}
	ListAgents    = Endpoint[None, Page[Agent]]{"listAgents", "GET", "/agents", "List the agents that the caller sponsors, could delegate to, or has iam:agents:read on."}
	GetAgent      = Endpoint[None, Agent]{"getAgent", "GET", "/agents/{agent}", "Show an agent that listAgents would list."}
	UpdateAgent   = Endpoint[AgentChange, Agent]{"updateAgent", "PATCH", "/agents/{agent}", "Change an agent. Needs iam:agents:update; its sponsor may rename it and narrow its rights."}
	DeleteAgent   = Endpoint[None, None]{"deleteAgent", "DELETE", "/agents/{agent}", "Delete an agent for good. For its sponsor, or iam:agents:delete."}
	SuspendAgent  = Endpoint[None, Agent]{"suspendAgent", "POST", "/agents/{agent}/suspend", "Stop an agent at once. For its sponsor, or iam:agents:update."}
	ResumeAgent   = Endpoint[None, Agent]{"resumeAgent", "POST", "/agents/{agent}/resume", "Undo a suspension. Needs iam:agents:update; a sponsor may undo their own."}
	SuspendAll    = Endpoint[None, Suspended]{"suspendAll", "POST", "/suspend-all", "Suspend every agent that the caller may suspend."}
	SignCard      = Endpoint[Card, Card]{"signCard", "POST", "/agents/{agent}/sign-card", "Attest and sign a card. For the agent's own unscoped key, its sponsor, or iam:agents:update."}

	CreateKey = Endpoint[NewKey, Key]{"createKey", "POST", "/agents/{agent}/keys", "Make a key, which is shown this once. For the sponsor, or iam:agents:update."}
	ListKeys  = Endpoint[None, Page[Key]]{"listKeys", "GET", "/agents/{agent}/keys", "List an agent's keys. For the sponsor, or iam:agents:update."}
	RevokeKey = Endpoint[None, None]{"revokeKey", "DELETE", "/agents/{agent}/keys/{key}", "End a key, and the sessions and hand-offs made with it. For the sponsor, or iam:agents:update."}

	GrantDelegation   = Endpoint[Grant, Delegation]{"grantDelegation", "POST", "/delegations", "Let an agent act for the calling person."}
	RequestDelegation = Endpoint[DelegationRequest, Delegation]{"requestDelegation", "POST", "/delegation-requests", "Ask a person for a delegation, with an agent's key."}
	ListDelegations   = Endpoint[None, Page[Delegation]]{"listDelegations", "GET", "/delegations", "List a person's delegations and their hand-offs, or those to the calling agent."}
	GetDelegation     = Endpoint[None, Delegation]{"getDelegation", "GET", "/delegations/{delegation}", "Show a delegation to its person, the agents of its chain, or iam:delegations:read."}
	ApproveDelegation = Endpoint[Terms, Delegation]{"approveDelegation", "POST", "/delegations/{delegation}/approve", "Grant what an agent asked of the calling person, or less."}
	DenyDelegation    = Endpoint[None, Delegation]{"denyDelegation", "POST", "/delegations/{delegation}/deny", "Turn down what an agent asked of the calling person."}
	RevokeDelegation  = Endpoint[None, Delegation]{"revokeDelegation", "POST", "/delegations/{delegation}/revoke", "End a delegation and everything below it. For its person, the agents of its chain, or iam:delegations:revoke."}
	Assume            = Endpoint[NewSession, Session]{"assume", "POST", "/delegations/{delegation}/assume", "Open a session under a delegation, with the key of the agent that it names."}
	HandOff           = Endpoint[Grant, Delegation]{"handOff", "POST", "/handoffs", "Hand part of the calling session's delegation on to another agent."}
	IssueToken        = Endpoint[NewToken, Token]{"issueToken", "POST", "/tokens", "Get a delegation token for another service, in a session."}

	ListConfirmations   = Endpoint[None, Page[Confirmation]]{"listConfirmations", "GET", "/confirmations", "List the requests that wait for the calling person."}
	GetConfirmation     = Endpoint[None, Confirmation]{"getConfirmation", "GET", "/confirmations/{confirmation}", "Show a confirmation to its person, or to the caller who is waiting for it."}
	ApproveConfirmation = Endpoint[None, Confirmation]{"approveConfirmation", "POST", "/confirmations/{confirmation}/approve", "Admit a request, once. Only with its person's own sign-in."}
	DenyConfirmation    = Endpoint[None, Confirmation]{"denyConfirmation", "POST", "/confirmations/{confirmation}/deny", "Refuse a request. Only with its person's own sign-in."}
)
