package iam

import (
	"slices"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
)

// signIn keeps a person's groups for the agents that act while they are away. An
// older token never brings back groups that a newer one has dropped.
func (r *reading) signIn(caller *identity.Caller) error {
	person, err := r.get[personRecord](personKey(caller.Subject))
	if err != nil {
		return err
	} else if person.v.Disabled {
		return forbidden("an administrator has disabled you")
	}
	asOf := caller.Issued
	if asOf.IsZero() || asOf.After(r.now) {
		asOf = r.second()
	}
	if asOf.Before(person.v.AsOf) || asOf.Equal(person.v.AsOf) && slices.Equal(caller.Groups, person.v.Groups) {
		return nil
	}
	person.v.Groups, person.v.AsOf = caller.Groups, asOf
	return r.save(person)
}

func (x *request) me(iamapi.None) (iamapi.Me, error) {
	c := x.caller
	me := iamapi.Me{Kind: string(c.Kind), Subject: c.Subject, Chain: c.Chain, ExpiresAt: c.Expires}
	if c.Kind != identity.Delegated {
		me.Groups = c.Groups
	}
	return me, nil
}

func (x *request) person(action string) (string, *record[personRecord], error) {
	id := x.http.PathValue("person")
	if !x.may(action, "Person", id) {
		return "", nil, forbidden("this needs the action %s", action)
	} else if err := checkText("the person's id", id); err != nil {
		return "", nil, err
	}
	person, err := x.get[personRecord](personKey(id))
	return id, person, err
}

func (x *request) getPerson(iamapi.None) (iamapi.Person, error) {
	id, person, err := x.person("iam:people:read")
	if err != nil {
		return iamapi.Person{}, err
	}
	return person.v.show(id), nil
}

func (x *request) setDisabled(disabled bool) (iamapi.Person, error) {
	id, person, err := x.person("iam:people:update")
	if err != nil {
		return iamapi.Person{}, err
	} else if disabled && x.is(identity.Person, id) {
		return iamapi.Person{}, conflict("you could not undo disabling yourself; ask another administrator")
	}
	person.v.Disabled = disabled
	return person.v.show(id), x.save(person)
}

func (p personRecord) show(id string) iamapi.Person {
	return iamapi.Person{ID: id, Disabled: p.Disabled, Groups: p.Groups, GroupsAsOf: p.AsOf}
}
