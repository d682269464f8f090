// Package iamapi is the API under /iam/v1: its types, its endpoints and a typed
// [Client]. It needs no AWS.
//
//	agent := iamapi.NewClient(baseURL, agentKey)
//	session, err := agent.Assume(ctx, delegationID, iamapi.NewSession{})
//	// session.Token now acts for the person, within the delegation.
//
// A hosted skill acts on a hand-off with [ActFor].
package iamapi

import (
	"encoding/json/jsontext"
	"fmt"
	"time"
)

// None is the body of a request or an answer that has none.
type None struct{}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" jsonschema:"pass as the after parameter for the next page; absent on the last"`
}

// An Error is a refusal by the API.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"code" jsonschema:"INVALID, UNAUTHENTICATED, FORBIDDEN, NOT_FOUND, CONFLICT, LIMIT or INTERNAL"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Code) }

// A Failure is the body of every answer but a 200.
type Failure struct {
	Error Error `json:"error"`
}

// Me is who a credential proves to be calling.
type Me struct {
	Kind      string    `json:"kind" jsonschema:"person, agent or delegated"`
	Subject   string    `json:"subject" jsonschema:"the person, or for an agent's key the agent"`
	Groups    []string  `json:"groups,omitempty"`
	Chain     []string  `json:"chain,omitempty" jsonschema:"the agents acting for the person, the calling one last"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Login says how a person signs in: by OAuth's authorization code grant, with PKCE.
type Login struct {
	AuthorizationURL string   `json:"authorizationUrl"`
	TokenURL         string   `json:"tokenUrl"`
	ClientID         string   `json:"clientId"`
	Scopes           []string `json:"scopes"`
	Audience         string   `json:"audience,omitempty" jsonschema:"sent as the audience parameter, if present"`
}

// A Person is what the stack knows of somebody from the issuer.
type Person struct {
	ID         string    `json:"id"`
	Disabled   bool      `json:"disabled"`
	Groups     []string  `json:"groups,omitempty"`
	GroupsAsOf time.Time `json:"groupsAsOf,omitzero" jsonschema:"when the token that showed these groups was issued"`
}

// A Registration describes an agent.
type Registration struct {
	Name           string   `json:"name,omitempty" jsonschema:"the id by default"`
	Sponsor        string   `json:"sponsor,omitempty" jsonschema:"the person who answers for the agent; the caller by default"`
	URL            string   `json:"url,omitempty" jsonschema:"where it is served; its cards may point only to this origin"`
	Model          string   `json:"model,omitempty"`
	Groups         []string `json:"groups,omitempty" jsonschema:"its groups in policies"`
	Boundary       []string `json:"boundary,omitzero" jsonschema:"patterns of all the actions it may ever do; absent for no boundary"`
	Delegable      bool     `json:"delegable,omitempty" jsonschema:"whether people may delegate to it"`
	TokenAudiences []string `json:"tokenAudiences,omitempty" jsonschema:"the services it may get delegation tokens for"`
}

// A NewAgent registers an agent.
type NewAgent struct {
	ID string `json:"id" jsonschema:"up to 128 letters, digits, '.', '_' and '-'; never reused"`
	Registration
}

// An AgentChange replaces the members that it has.
type AgentChange struct {
	Name           *string   `json:"name,omitzero"`
	Sponsor        *string   `json:"sponsor,omitzero"`
	URL            *string   `json:"url,omitzero"`
	Model          *string   `json:"model,omitzero"`
	Groups         *[]string `json:"groups,omitzero"`
	Boundary       *[]string `json:"boundary,omitzero" jsonschema:"[\"*\"] lifts the boundary"`
	Delegable      *bool     `json:"delegable,omitzero"`
	TokenAudiences *[]string `json:"tokenAudiences,omitzero"`
}

// An Agent is a registered agent.
type Agent struct {
	ID string `json:"id"`
	Registration
	Configured bool `json:"configured" jsonschema:"whether gate.yaml, rather than this API, describes it"`
	Suspended  bool `json:"suspended"`
}

// Suspended lists the agents that one call suspended.
type Suspended struct {
	Agents []string `json:"agents"`
}

// A NewKey asks for an agent key.
type NewKey struct {
	Name             string   `json:"name,omitempty"`
	Scopes           []string `json:"scopes,omitzero" jsonschema:"action patterns that cap the key; absent for an unscoped key"`
	ExpiresInSeconds int64    `json:"expiresInSeconds,omitzero" jsonschema:"90 days by default, 2 years at most"`
}

// A Key is an agent's credential.
type Key struct {
	ID        string    `json:"id"`
	Name      string    `json:"name,omitempty"`
	Scopes    []string  `json:"scopes,omitempty"`
	CreatedBy string    `json:"createdBy"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	Secret    string    `json:"secret,omitempty" jsonschema:"the key itself, shown only when it is made"`
}

// A Card is an Agent Card, to be signed or signed.
type Card struct {
	Card jsontext.Value `json:"card"`
}

// Terms are the limits of a delegation. In an approval or a hand-off, what is
// left out stays as it was, and what is given may only narrow.
type Terms struct {
	Scopes           []string      `json:"scopes,omitzero" jsonschema:"patterns of the actions allowed, such as tickets:*"`
	Confirm          []string      `json:"confirm,omitempty" jsonschema:"patterns of the actions that the person must approve each time"`
	Handoff          *HandoffLimit `json:"handoff,omitzero" jsonschema:"absent if the agent may not hand work on"`
	ExpiresInSeconds int64         `json:"expiresInSeconds,omitzero" jsonschema:"a day by default and 90 at most; for a hand-off, an hour and a day"`
}

// A HandoffLimit says to whom work may be handed on, and how many times.
type HandoffLimit struct {
	Agents []string `json:"agents,omitempty" jsonschema:"agent ids, or patterns of them"`
	Depth  int      `json:"depth" jsonschema:"1 to 3; 0 takes hand-offs away"`
}

// A Grant lets an agent act for a person: the caller, or the one whom the caller acts for.
type Grant struct {
	Agent string `json:"agent"`
	Terms
}

// A DelegationRequest is an agent's request to act for a person.
type DelegationRequest struct {
	Person string `json:"person"`
	Reason string `json:"reason,omitempty"`
	Terms
}

// The statuses of delegations and confirmations.
const (
	Pending  = "pending"
	Active   = "active"
	Denied   = "denied"
	Revoked  = "revoked"
	Expired  = "expired"
	Approved = "approved"
	Used     = "used"
)

// A Delegation lets an agent act for a person.
type Delegation struct {
	ID        string        `json:"id"`
	Person    string        `json:"person"`
	Agent     string        `json:"agent"`
	Status    string        `json:"status" jsonschema:"pending, active, denied, revoked or expired"`
	Parent    string        `json:"parent,omitempty" jsonschema:"the delegation that it was handed off from"`
	From      string        `json:"from,omitempty" jsonschema:"the agent that handed it off"`
	Scopes    []string      `json:"scopes"`
	Confirm   []string      `json:"confirm,omitempty"`
	Handoff   *HandoffLimit `json:"handoff,omitzero"`
	Reason    string        `json:"reason,omitempty" jsonschema:"why the agent asked, in its words"`
	CreatedAt time.Time     `json:"createdAt"`
	ExpiresAt time.Time     `json:"expiresAt" jsonschema:"its end; while it is pending, the end of the request"`
	// Seconds is how long a pending delegation would last.
	Seconds int64 `json:"requestedSeconds,omitzero" jsonschema:"how long it would last once approved"`
}

// A NewSession assumes a delegation.
type NewSession struct {
	ExpiresInSeconds int64 `json:"expiresInSeconds,omitzero" jsonschema:"15 minutes by default, an hour at most"`
}

// A Session is the credential of an agent acting for a person.
type Session struct {
	Token      string    `json:"token"`
	Person     string    `json:"person"`
	Chain      []string  `json:"chain"`
	Delegation string    `json:"delegation"`
	ExpiresAt  time.Time `json:"expiresAt"`
}

// A NewToken asks for a delegation token.
type NewToken struct {
	Audience         string   `json:"audience" jsonschema:"one of the calling agent's tokenAudiences"`
	Scopes           []string `json:"scopes,omitempty" jsonschema:"actions, not patterns"`
	ExpiresInSeconds int64    `json:"expiresInSeconds,omitzero" jsonschema:"5 minutes by default, from 30 seconds to an hour; never past the session's end"`
}

// A Token shows another service, offline, that an agent acts for a person.
type Token struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// A Confirmation is a request that waits for its person's word.
type Confirmation struct {
	ID         string         `json:"id"`
	Status     string         `json:"status" jsonschema:"pending, approved, denied or used"`
	Person     string         `json:"person"`
	Chain      []string       `json:"chain" jsonschema:"the agents acting for the person, the one asking last"`
	Agent      string         `json:"agent" jsonschema:"the agent that is being called"`
	Skill      string         `json:"skill,omitempty"`
	Action     string         `json:"action"`
	Params     jsontext.Value `json:"params,omitzero" jsonschema:"the skill's parameters; for a hosted follow-up, with those of the earlier turns"`
	Request    jsontext.Value `json:"request" jsonschema:"all that an approval admits: the message without its messageId, and the request's metadata"`
	Extensions []string       `json:"extensions,omitempty" jsonschema:"the extensions that the request asks for, which an approval binds too"`
	CreatedAt  time.Time      `json:"createdAt"`
	ExpiresAt  time.Time      `json:"expiresAt"`
}
