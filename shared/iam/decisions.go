package iam

import (
	"cmp"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

func showConfirmation(person string, asked *record[ask], status string) iamapi.Confirmation {
	a := &asked.v
	shown := iamapi.Confirmation{
		ID: a.id(), Status: status, Person: person, Chain: a.Chain, Agent: a.Agent, Skill: a.Skill, Action: a.Action,
		Params: a.Merged, Request: a.Request, Extensions: a.Extensions, CreatedAt: a.CreatedAt, ExpiresAt: asked.item.Expires.UTC(),
	}
	if event, err := a2a.ParseEvent(a2a.WithMember(nil, "message", a2a.Member(a.Request, "message"))); err == nil && a.Merged == nil {
		shown.Params = event.(*a2a.Message).Params()
	}
	return shown
}

func (x *request) listConfirmations(iamapi.None) (page iamapi.Page[iamapi.Confirmation], err error) {
	const perPage = 20 // as each may be large
	after, err := x.after()
	if err := cmp.Or(x.need(identity.Person), err); err != nil {
		return page, err
	}
	person := x.caller.Subject
	asks, err := x.query[ask](askKey(person, "").Partition, after, perPage)
	if len(asks) == perPage {
		page.Next = asks[perPage-1].item.Sort
	}
	var decisions []table.Key
	for _, asked := range asks {
		decisions = append(decisions, decisionKey(person, asked.v.id()))
	}
	if err := cmp.Or(err, x.fetch(decisions...)); err != nil {
		return page, err
	}
	for _, key := range decisions {
		if asked, status, err := x.confirmation(person, key.Sort); err != nil {
			return page, err
		} else if status == iamapi.Pending {
			page.Items = append(page.Items, showConfirmation(person, asked, status))
		}
	}
	slices.SortFunc(page.Items, func(a, b iamapi.Confirmation) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return page, nil
}

// ownConfirmation returns the confirmation in the path, for its person or the caller who asked.
func (x *request) ownConfirmation() (*record[ask], string, error) {
	asked, status, err := x.confirmation(x.caller.Subject, x.http.PathValue("confirmation"))
	inStack := *x.caller
	inStack.Tenant = "" // as the gate sees it
	if err != nil || asked == nil || x.caller.Kind != identity.Person && asked.v.Owner != inStack.Owner() {
		return nil, "", cmp.Or[error](err, notFound("confirmation"))
	}
	return asked, status, nil
}

func (x *request) getConfirmation(iamapi.None) (iamapi.Confirmation, error) {
	asked, status, err := x.ownConfirmation()
	if err != nil {
		return iamapi.Confirmation{}, err
	}
	return showConfirmation(x.caller.Subject, asked, status), nil
}

func (x *request) decide(approved bool) (iamapi.Confirmation, error) {
	if err := x.need(identity.Person); err != nil {
		return iamapi.Confirmation{}, err
	}
	asked, status, err := x.ownConfirmation()
	if err != nil {
		return iamapi.Confirmation{}, err
	}
	wanted := iamapi.Denied
	if approved {
		wanted = iamapi.Approved
	}
	switch {
	case status == iamapi.Pending:
		item := table.Item{Key: decisionKey(x.caller.Subject, asked.v.id()), Expires: x.until(confirmationLife, asked.item.Expires)}
		status, err = wanted, x.save(&record[decision]{item: item, v: decision{approved}})
	case (status == iamapi.Denied) == approved:
		err = conflict("the confirmation is %s already", status)
	}
	return showConfirmation(x.caller.Subject, asked, status), err
}
