package iam

import (
	"context"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	// confirmationLife is the time to ask, decide and use. A denial stands as long.
	confirmationLife = time.Hour
	// maxConfirmBytes bounds what a person is asked to read.
	maxConfirmBytes  = 64 << 10
	maxConfirmations = 20 // unused, of one caller
)

// A confirmation is two items. The ask is written by the function that runs skills,
// so it grants nothing; the decision only the API can write. The id holds a digest
// of all that the person is shown, so a decision fits no other ask.
//
// An ask is kept under that digest, so asking again finds it. Once it is used or
// has expired, asking again starts a new round, with a new id.
type ask struct {
	Owner   identity.Owner `json:"owner"`
	Chain   []string       `json:"chain"`
	Agent   string         `json:"agent"`
	Skill   string         `json:"skill,omitempty"`
	Action  string         `json:"action"`
	Request jsontext.Value `json:"request"`
	// Merged and Extensions are what the skill gets besides the request.
	Merged     jsontext.Value `json:"merged,omitzero"`
	Extensions []string       `json:"extensions,omitempty"`
	Round      string         `json:"round"`
	CreatedAt  time.Time      `json:"createdAt"`
	// Unsent says that the person could not be notified.
	Unsent bool `json:"unsent,omitzero"`
	// UsedBy is the messageId that the approval admitted.
	UsedBy string `json:"usedBy,omitempty"`
}

type decision struct {
	Approved bool `json:"approved"`
}

func (a *ask) digest() string {
	sum := identity.Digest(slices.Concat([]string{string(a.Owner), a.Agent, a.Skill, a.Action, string(a.Request), string(a.Merged), strings.Join(a.Extensions, ",")}, a.Chain)...)
	return hex.EncodeToString(sum[:])
}

func (a *ask) id() string { return "cnf_" + a.digest() + "_" + a.Round }

func askKey(person, digest string) table.Key {
	return table.Key{Partition: "run#asks#" + personRef(person), Sort: digest}
}

func decisionKey(person, id string) table.Key {
	return table.Key{Partition: prefix + "decisions#" + personRef(person), Sort: id}
}

// confirmation returns a person's ask with that id and its status, or nil.
func (r *reading) confirmation(person, id string) (*record[ask], string, error) {
	digest, _, _ := strings.Cut(strings.TrimPrefix(id, "cnf_"), "_")
	if err := r.fetch(askKey(person, digest), decisionKey(person, id)); err != nil {
		return nil, "", err
	}
	asked, err := r.get[ask](askKey(person, digest))
	if err != nil || !asked.stored() || asked.v.id() != id {
		return nil, "", err
	}
	decided, err := r.get[decision](decisionKey(person, id))
	switch {
	case err != nil:
		return nil, "", err
	case !decided.stored():
		return asked, iamapi.Pending, nil
	case !decided.v.Approved:
		return asked, iamapi.Denied, nil
	case asked.v.UsedBy != "":
		return asked, iamapi.Used, nil
	default:
		return asked, iamapi.Approved, nil
	}
}

// A Held is a message that needs its person's approval.
type Held struct {
	Caller        *identity.Caller
	Agent         *config.Agent
	Skill, Action string
	Request       *a2a.Request
	// Merged is the parameters that a follow-up gives its skill, with the earlier turns'.
	Merged jsontext.Value
}

// Confirm admits a message that its person has approved, once. Otherwise it
// returns the [*a2a.Error] that says they have been asked, or have said no.
func (d *Directory) Confirm(ctx context.Context, held Held) error {
	content, err := contentOf(held.Request)
	if err != nil {
		return err
	}
	if len(content)+len(held.Merged)+len(strings.Join(held.Request.Extensions, ",")) > maxConfirmBytes {
		return a2a.Errorf(a2a.InvalidParams, "This message needs the person's confirmation, so it may be %d KiB at most", maxConfirmBytes>>10)
	}
	person, messageID := held.Caller.Subject, held.Request.Message.ID
	// A hosted agent runs a messageId once for as long as it keeps the task, so the
	// message that used an approval may be sent again to get that task. A held task
	// is as old as the ask, so half of its retention is safely within its life.
	deduplicated := held.Agent.Upstream == nil
	fresh := ask{
		Owner: held.Caller.Owner(), Chain: held.Caller.Chain, Agent: held.Agent.ID, Skill: held.Skill, Action: held.Action,
		Request: content, Merged: held.Merged, Extensions: union(held.Request.Extensions, nil),
	}
	_, err = d.retry(ctx, func(r *reading) (none struct{}, err error) {
		asked, err := r.get[ask](askKey(person, fresh.digest()))
		if err != nil {
			return none, err
		}
		repeated := deduplicated && asked.v.UsedBy == messageID && r.now.Before(asked.v.CreatedAt.Add(held.Agent.Retention/2))
		if asked.stored() && (asked.v.UsedBy == "" || repeated) {
			return none, r.redeem(person, asked.v.id(), messageID)
		}
		asked.v = fresh
		return none, r.askPerson(person, asked)
	})
	return err
}

// Redeem is Confirm for a stored message that waits for a confirmation.
func (d *Directory) Redeem(ctx context.Context, caller *identity.Caller, confirmationID, messageID string) error {
	_, err := d.retry(ctx, func(r *reading) (struct{}, error) {
		return struct{}{}, r.redeem(caller.Subject, confirmationID, messageID)
	})
	return err
}

// redeem admits again the message that used the approval: its callers know that it will not run again.
func (r *reading) redeem(person, id, messageID string) error {
	asked, status, err := r.confirmation(person, id)
	switch {
	case err != nil:
		return err
	case status == iamapi.Pending:
		return r.remind(person, asked)
	case status == iamapi.Approved:
		asked.v.UsedBy = messageID
		return r.save(asked)
	case status == iamapi.Used && asked.v.UsedBy == messageID:
		return nil
	case status == iamapi.Denied:
		return about(id, a2a.AccessDenied, "CONFIRMATION_DENIED", "Access denied: the person turned this request down")
	default:
		return about(id, a2a.AccessDenied, "CONFIRMATION_EXPIRED", "Access denied: the confirmation expired, or admitted another message")
	}
}

func (r *reading) askPerson(person string, asked *record[ask]) error {
	asked.v.Round, asked.v.CreatedAt, asked.item.Expires = newID(), r.second(), r.until(confirmationLife, time.Time{})
	err := r.saveUpTo(asked, maxConfirmations, func(other *ask) bool { return other.Owner == asked.v.Owner && other.UsedBy == "" })
	if errors.Is(err, errFull) {
		return a2a.Errorf(a2a.RateLimited, "You have %d requests that the person has not approved; wait for an answer, or an hour", maxConfirmations)
	} else if err != nil {
		return err
	}
	return r.tell(person, asked)
}

// remind notifies the person only if that failed before.
func (r *reading) remind(person string, asked *record[ask]) error {
	if !asked.v.Unsent {
		return waiting(asked)
	}
	asked.v.Unsent = false
	if err := r.save(asked); err != nil {
		return err
	}
	return r.tell(person, asked)
}

func (r *reading) tell(person string, asked *record[ask]) error {
	a := &asked.v
	acting := a.Chain[len(a.Chain)-1]
	text := fmt.Sprintf("The agent %s, acting for you, asks to do %s at the agent %s.", acting, a.Action, a.Agent)
	if !r.notify(r.ctx, Notice{Kind: "confirmation", ID: a.id(), Person: person, Agent: acting, Text: text}) {
		a.Unsent = true
		if err := r.save(asked); err != nil {
			return err
		}
	}
	return waiting(asked)
}

func waiting(asked *record[ask]) error {
	return about(asked.v.id(), a2a.ConfirmationRequested, "CONFIRMATION_REQUESTED", "The person has been asked to confirm this request")
}

func about(id string, code a2a.Code, reason, message string) error {
	return &a2a.Error{Code: code, Reason: reason, Message: message, Metadata: map[string]string{"confirmationId": id}}
}

// contentOf returns, in one spelling, all of a send that a backend could act on.
// It leaves out what differs between retries, and how the answer is wanted.
func contentOf(request *a2a.Request) (jsontext.Value, error) {
	message := *request.Message
	message.ID = ""
	bare := a2a.Request{Op: a2a.SendMessage, Message: &message, Metadata: request.Metadata, Extra: request.Extra, ConfigExtra: request.ConfigExtra}
	content := a2a.Member(bare.AppendRPC(nil, a2a.V1, ""), "params")
	content = a2a.WithMember(content, "message", a2a.WithMember(a2a.Member(content, "message"), "messageId", nil))
	if string(a2a.Member(content, "configuration")) == "{}" {
		content = a2a.WithMember(content, "configuration", nil)
	}
	if len(content) > 8*maxConfirmBytes {
		return content, nil // It is refused for its size, and sorting it would cost many times that.
	}
	return content, content.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
}
