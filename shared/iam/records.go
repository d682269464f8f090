package iam

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	prefix          = "iam#"
	agentsPartition = prefix + "agents"
)

func agentKey(id string) table.Key { return table.Key{Partition: agentsPartition, Sort: id} }

func personKey(person string) table.Key {
	return table.Key{Partition: prefix + "person#" + personRef(person), Sort: "-"}
}

func keyKey(agent, id string) table.Key {
	return table.Key{Partition: prefix + "keys#" + agent, Sort: id}
}

func sessionKey(delegation, id string) table.Key {
	return table.Key{Partition: prefix + "sessions#" + delegation, Sort: id}
}

func delegationsPartition(ref string) string { return prefix + "delegations#" + ref }

// A delegation's id is its person's reference and its own, so that it leads to its item.
func newDelegationID(person string) string { return "dlg_" + personRef(person) + "_" + newID() }

func delegationKey(id string) table.Key {
	rest, ok := strings.CutPrefix(id, "dlg_")
	if ref, own, _ := strings.Cut(rest, "_"); ok {
		return table.Key{Partition: delegationsPartition(ref), Sort: own}
	}
	return table.Key{}
}

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

const idLength = 20

// An agentRecord is an agent's registration and state. An agent of gate.yaml has
// only state, and no item until it first gets a key or is suspended.
type agentRecord struct {
	Registration *iamapi.Registration `json:"registration,omitzero"`
	Suspended    bool                 `json:"suspended,omitzero"`
	// ByAdmin keeps the sponsor from undoing the suspension.
	ByAdmin bool `json:"byAdmin,omitzero"`
	// Deleted keeps the id from passing, with its tasks and its place in policies, to another agent.
	Deleted bool `json:"deleted,omitzero"`
}

// A personRecord exists once a person has called the API, or been disabled.
type personRecord struct {
	Disabled bool     `json:"disabled,omitzero"`
	Groups   []string `json:"groups,omitempty"`
	// AsOf is when the token that showed the groups was issued.
	AsOf time.Time `json:"asOf,omitzero"`
}

type keyRecord struct {
	Hash      []byte    `json:"hash"`
	Name      string    `json:"name,omitempty"`
	Scopes    []string  `json:"scopes,omitempty"`
	CreatedBy string    `json:"createdBy"`
	CreatedAt time.Time `json:"createdAt"`
	// Configured, here and in a delegation, says which agent of that id it was
	// made for: gate.yaml may later take over an id that the API registered.
	Configured bool `json:"configured,omitzero"`
	// BySponsor says that CreatedBy was the sponsor, so the key ends if another takes over.
	BySponsor bool `json:"bySponsor,omitzero"`
}

// opens reports whether a key that is stored is still one of the agent's.
func (k *keyRecord) opens(a *agent) bool {
	return k.Configured == a.Configured && (!k.BySponsor || k.CreatedBy == a.Sponsor)
}

type sessionRecord struct {
	Hash       []byte `json:"hash"`
	Delegation string `json:"delegation"`
	Key        string `json:"key"`
}

type delegationRecord struct {
	iamapi.Delegation
	Configured bool `json:"configured,omitzero"`
	// Above is the delegations that it was handed down from, the person's own first.
	Above []link `json:"above,omitempty"`
	// Asked marks one that began as an agent's request.
	Asked bool `json:"asked,omitzero"`
}

// chain returns the links down to this delegation, whose agent acts with the key.
func (d *delegationRecord) chain(keyID string) []link {
	return append(slices.Clip(d.Above), link{d.ID, d.Agent, keyID})
}

// A link is one agent's part in a chain: its delegation, and the key it acted with.
type link struct {
	Delegation string `json:"delegation"`
	Agent      string `json:"agent"`
	Key        string `json:"key"`
}

// An agent is one that exists, with its registration from wherever it is kept.
type agent struct {
	iamapi.Agent
	record *record[agentRecord]
}

// agent returns the agent with the id, or nil.
func (r *reading) agent(id string) (*agent, error) {
	rec, err := r.get[agentRecord](agentKey(id))
	if err != nil {
		return nil, err
	}
	a := &agent{ID: id, Suspended: rec.v.Suspended, record: rec}
	switch c := r.configured[id]; {
	case c != nil:
		a.Configured, a.Registration = true, iamapi.Registration{
			Name: c.Name, Sponsor: c.Sponsor, URL: r.opts.BaseURL + c.Path() + "/", Model: c.Model,
			Groups: c.Groups, Boundary: c.Boundary, Delegable: c.Delegable, TokenAudiences: c.TokenAudiences,
		}
	case rec.v.Registration != nil && !rec.v.Deleted:
		a.Registration = *rec.v.Registration
	default:
		return nil, nil
	}
	return a, nil
}
