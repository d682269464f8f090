package iam

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	usualDelegationLife = day
	maxDelegationLife   = 90 * day
	// requestLife is how long a request waits for its person, and afterlife how long
	// a delegation that has ended stays in lists.
	requestLife = day
	afterlife   = day

	maxGrants          = 200 // by one person
	maxRequests        = 5   // by one agent to one person, pending or turned down
	maxRequestsPerHour = 100 // by one agent
)

func agentDelegations(agent string) string { return prefix + "delegated#" + agent }

// newDelegation starts a delegation from a person to an agent that can take one.
func (x *request) newDelegation(person, agentID string) (*record[delegationRecord], error) {
	a, err := x.agent(agentID)
	if err != nil || a == nil || !a.Delegable {
		return nil, cmp.Or[error](err, notFound("agent that people may delegate to"))
	} else if _, err := x.working(agentID); err != nil {
		return nil, standing(err)
	}
	id := newDelegationID(person)
	return &record[delegationRecord]{
		item: table.Item{Key: delegationKey(id), Index: table.Key{Partition: agentDelegations(agentID), Sort: id}},
		v: delegationRecord{Configured: a.Configured, Delegation: iamapi.Delegation{
			ID: id, Person: person, Agent: agentID, Status: iamapi.Active, CreatedAt: x.second(),
		}},
	}, nil
}

func setEnd(d *record[delegationRecord], end time.Time) {
	if d.v.ExpiresAt, d.item.Expires = end, end; d.v.Parent == "" && d.v.Status == iamapi.Active {
		d.item.Expires = end.Add(afterlife)
	}
}

func (x *request) grant(in iamapi.Grant) (iamapi.Delegation, error) {
	life, err := lifetime(in.ExpiresInSeconds, usualDelegationLife, maxDelegationLife)
	if err := cmp.Or(x.need(identity.Person), err); err != nil {
		return iamapi.Delegation{}, err
	}
	d, err := x.newDelegation(x.caller.Subject, in.Agent)
	if err != nil {
		return iamapi.Delegation{}, err
	} else if err := x.setTerms(&d.v.Delegation, in.Terms); err != nil {
		return iamapi.Delegation{}, err
	}
	setEnd(d, x.until(life, time.Time{}))
	err = x.saveUpTo(d, maxGrants, func(other *delegationRecord) bool { return other.Parent == "" && !other.Asked })
	return d.v.Delegation, limited(err, maxGrants, "delegations by one person, counting those that ended in the last day")
}

func (x *request) requestDelegation(in iamapi.DelegationRequest) (iamapi.Delegation, error) {
	life, err := lifetime(in.ExpiresInSeconds, usualDelegationLife, maxDelegationLife)
	if err := cmp.Or(x.need(identity.Agent), err, checkText("person", in.Person), checkText("reason", in.Reason)); err != nil {
		return iamapi.Delegation{}, err
	} else if in.Person == "" {
		return iamapi.Delegation{}, invalid("person is required")
	}
	d, err := x.newDelegation(in.Person, x.caller.Subject)
	if err != nil {
		return iamapi.Delegation{}, err
	} else if err := x.setTerms(&d.v.Delegation, in.Terms); err != nil {
		return iamapi.Delegation{}, err
	}
	d.v.Status, d.v.Asked, d.v.Reason, d.v.Seconds = iamapi.Pending, true, in.Reason, int64(life/time.Second)
	setEnd(d, x.until(requestLife, time.Time{}))

	if pending, err := x.samePending(d); err != nil || pending != nil {
		return cmp.Or(pending, d).v.Delegation, err
	}
	hour := x.now.Truncate(time.Hour)
	counter := table.Key{Partition: prefix + "asked#" + d.v.Agent, Sort: hour.UTC().Format(time.RFC3339)}
	if asked, err := x.opts.Table.Add(x.ctx, counter, 1, hour.Add(time.Hour)); err != nil || asked > maxRequestsPerHour {
		return iamapi.Delegation{}, limited(cmp.Or(err, errFull), maxRequestsPerHour, "requests by one agent in an hour")
	}
	// Seconds is set for as long as a request has not been granted.
	err = x.saveUpTo(d, maxRequests, func(other *delegationRecord) bool { return other.Agent == d.v.Agent && other.Seconds != 0 })
	if err == nil {
		x.notify(x.ctx, Notice{
			Kind: "delegation", ID: d.v.ID, Person: in.Person, Agent: d.v.Agent,
			Text: fmt.Sprintf("The agent %s asks to act for you.", d.v.Agent),
		})
	}
	return d.v.Delegation, limited(err, maxRequests, "unanswered or denied requests by one agent to one person in a day")
}

// samePending returns the pending request that d repeats, if there is one.
func (x *request) samePending(d *record[delegationRecord]) (*record[delegationRecord], error) {
	others, err := x.query[delegationRecord](d.item.Partition, "", 0)
	for _, other := range others {
		o := other.v
		if x.ownStatus(other) == iamapi.Pending && o.Agent == d.v.Agent && o.Seconds == d.v.Seconds &&
			slices.Equal(o.Scopes, d.v.Scopes) && slices.Equal(o.Confirm, d.v.Confirm) && reflect.DeepEqual(o.Handoff, d.v.Handoff) {
			return other, nil
		}
	}
	return nil, err
}

// delegation returns the delegation in the path, for its person, an agent of its
// chain, or a holder of action.
func (x *request) delegation(action string) (*record[delegationRecord], error) {
	d, err := x.get[delegationRecord](delegationKey(x.http.PathValue("delegation")))
	if err != nil {
		return nil, err
	}
	inChain := slices.ContainsFunc(d.v.chain(""), func(l link) bool {
		return x.is(identity.Agent, l.Agent) || x.caller.Kind == identity.Delegated && x.caller.Delegation == l.Delegation
	})
	if d.stored() && (inChain || x.is(identity.Person, d.v.Person) || action != "" && x.may(action, "Delegation", d.v.ID)) {
		return d, nil
	}
	return nil, notFound("delegation")
}

// present gives delegations their statuses, which end with any above them.
func (x *request) present(records ...*record[delegationRecord]) ([]iamapi.Delegation, error) {
	var above []table.Key
	for _, d := range records {
		for _, l := range d.v.Above {
			above = append(above, delegationKey(l.Delegation))
		}
	}
	if err := x.fetch(above...); err != nil {
		return nil, err
	}
	shown := make([]iamapi.Delegation, len(records))
	for i, d := range records {
		shown[i] = d.v.Delegation
		shown[i].Status = x.ownStatus(d)
		for _, l := range d.v.Above {
			parent, err := x.get[delegationRecord](delegationKey(l.Delegation))
			if err != nil {
				return nil, err
			} else if shown[i].Status == iamapi.Active {
				shown[i].Status = x.ownStatus(parent)
			}
		}
	}
	return shown, nil
}

func (x *request) getDelegation(iamapi.None) (iamapi.Delegation, error) {
	d, err := x.delegation("iam:delegations:read")
	if err != nil {
		return iamapi.Delegation{}, err
	}
	shown, err := x.present(d)
	if err != nil {
		return iamapi.Delegation{}, err
	}
	return shown[0], nil
}

func (x *request) listDelegations(iamapi.None) (page iamapi.Page[iamapi.Delegation], err error) {
	after, err := x.after()
	if err != nil {
		return page, err
	}
	var records []*record[delegationRecord]
	if x.caller.Kind == identity.Agent {
		records, page.Next, err = x.delegatedTo(x.caller.Subject, after)
	} else if err = x.need(identity.Person); err == nil {
		records, err = x.query[delegationRecord](delegationsPartition(personRef(x.caller.Subject)), after, pageSize)
		if len(records) == pageSize {
			page.Next = records[pageSize-1].item.Sort
		}
	}
	if err == nil {
		page.Items, err = x.present(records...)
	}
	return page, err
}

// delegatedTo reads a page of an agent's delegations, found through the index.
func (x *request) delegatedTo(agent, after string) (records []*record[delegationRecord], next string, err error) {
	var keys []table.Key
	for item, err := range x.opts.Table.Query(x.ctx, table.Query{Partition: agentDelegations(agent), Index: true, From: after + "\x00", PageSize: pageSize}) {
		if err != nil {
			return nil, "", err
		}
		// A role's limits apply to an item's own key, so a skill could plant an entry here.
		if item.Key != delegationKey(item.Index.Sort) {
			continue
		}
		if keys = append(keys, item.Key); len(keys) == pageSize {
			next = item.Index.Sort
			break
		}
	}
	if err := x.fetch(keys...); err != nil {
		return nil, "", err
	}
	for _, key := range keys {
		if d, err := x.get[delegationRecord](key); err != nil {
			return nil, "", err
		} else if d.v.Agent == agent {
			records = append(records, d)
		}
	}
	return records, next, nil
}

// pending returns the request in the path, for its person to answer.
func (x *request) pending() (*record[delegationRecord], error) {
	d, err := x.delegation("")
	if err := cmp.Or(err, x.need(identity.Person)); err != nil {
		return nil, err
	} else if status := x.ownStatus(d); status != iamapi.Pending {
		return nil, conflict("the delegation is %s, not pending", status)
	}
	return d, nil
}

func (x *request) approveDelegation(in iamapi.Terms) (iamapi.Delegation, error) {
	d, err := x.pending()
	if err != nil {
		return iamapi.Delegation{}, err
	}
	asked := time.Duration(d.v.Seconds) * time.Second
	life, err := lifetime(in.ExpiresInSeconds, asked, asked)
	if err := cmp.Or(err, x.narrow(&d.v.Delegation, in)); err != nil {
		return iamapi.Delegation{}, err
	}
	d.v.Status, d.v.Seconds = iamapi.Active, 0
	setEnd(d, x.until(life, time.Time{}))
	return d.v.Delegation, x.save(d)
}

func (x *request) denyDelegation(iamapi.None) (iamapi.Delegation, error) {
	d, err := x.pending()
	if err != nil {
		return iamapi.Delegation{}, err
	}
	d.v.Status = iamapi.Denied
	return d.v.Delegation, x.save(d)
}

// revokeDelegation writes one item. What is below ends with it, as every use reads the whole chain.
func (x *request) revokeDelegation(iamapi.None) (iamapi.Delegation, error) {
	d, err := x.delegation("iam:delegations:revoke")
	if err != nil {
		return iamapi.Delegation{}, err
	}
	if d.v.Status = x.ownStatus(d); d.v.Status != iamapi.Active && d.v.Status != iamapi.Pending {
		return d.v.Delegation, nil
	}
	d.v.Status, d.item.Expires = iamapi.Revoked, x.until(afterlife, d.item.Expires)
	return d.v.Delegation, x.save(d)
}
