package iam

import (
	"cmp"
	"errors"
	"time"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	maxKeys      = 20
	usualKeyLife = 90 * day
	maxKeyLife   = 730 * day
)

func (x *request) createKey(in iamapi.NewKey) (iamapi.Key, error) {
	a, err := x.managed(updateAgents)
	if err != nil {
		return iamapi.Key{}, err
	}
	life, err := lifetime(in.ExpiresInSeconds, usualKeyLife, maxKeyLife)
	if err := cmp.Or(err, checkText("name", in.Name), checkLimit("scopes", in.Scopes)); err != nil {
		return iamapi.Key{}, err
	}
	// Once an agent of gate.yaml can act, its id is its own for good: no agent of
	// the API may inherit its tasks and its place in policies, or come back under it.
	if a.Configured && (!a.record.stored() || a.record.v.Registration != nil) {
		a.record.v.Registration = nil
		if err := x.save(a.record); err != nil {
			return iamapi.Key{}, err
		}
	}
	key := &record[keyRecord]{
		item: table.Item{Key: keyKey(a.ID, newID()), Expires: x.until(life, time.Time{})},
		v:    keyRecord{Name: in.Name, Scopes: in.Scopes, CreatedBy: x.caller.Subject, CreatedAt: x.second(), Configured: a.Configured, BySponsor: x.sponsors(a)},
	}
	shown := showKey(key)
	shown.Secret, key.v.Hash = mint(keyLabel, key.item.Key, []table.Key{agentKey(a.ID), personKey(a.Sponsor)})
	err = x.saveUpTo(key, maxKeys, func(k *keyRecord) bool { return k.opens(a) })
	return shown, limited(err, maxKeys, "keys for one agent; revoke one first")
}

func showKey(key *record[keyRecord]) iamapi.Key {
	return iamapi.Key{
		ID: key.item.Sort, Name: key.v.Name, Scopes: key.v.Scopes,
		CreatedBy: key.v.CreatedBy, CreatedAt: key.v.CreatedAt, ExpiresAt: key.item.Expires.UTC(),
	}
}

func (x *request) listKeys(iamapi.None) (page iamapi.Page[iamapi.Key], err error) {
	a, err := x.managed(updateAgents)
	if err != nil {
		return page, err
	}
	keys, err := x.query[keyRecord](keyKey(a.ID, "").Partition, "", 0)
	for _, key := range keys {
		if key.v.opens(a) {
			page.Items = append(page.Items, showKey(key))
		}
	}
	return page, err
}

func (x *request) revokeKey(iamapi.None) (none iamapi.None, err error) {
	a, err := x.managed(updateAgents)
	if err != nil {
		return none, err
	}
	key, err := x.get[keyRecord](keyKey(a.ID, x.http.PathValue("key")))
	if err != nil || !key.stored() {
		return none, cmp.Or[error](err, notFound("key"))
	}
	return none, x.opts.Table.Delete(x.ctx, key.item.Key, table.AnyVersion)
}

func (x *request) signCard(in iamapi.Card) (iamapi.Card, error) {
	id := x.http.PathValue("agent")
	if x.is(identity.Agent, id) {
		if key, err := x.get[keyRecord](keyKey(id, x.caller.KeyID)); err != nil || !key.stored() || key.v.Scopes != nil {
			return iamapi.Card{}, cmp.Or(err, forbidden("an agent signs its card with an unscoped key"))
		}
	} else if _, err := x.managed(updateAgents); err != nil {
		return iamapi.Card{}, err
	}
	a, err := x.working(id)
	if err != nil {
		return iamapi.Card{}, standing(err)
	} else if a.URL == "" {
		return iamapi.Card{}, conflict("the agent is registered with no url, and its card may point only there")
	}
	organization := x.opts.Config.Organization
	registration := card.Registration{
		Issuer: x.opts.BaseURL, TenantID: organization.ID, Organization: organization.Name,
		AgentID: a.ID, AgentName: a.Name, URL: a.URL, Model: a.Model, Delegable: a.Delegable, Lifetime: time.Hour,
	}
	if configured := x.configured[id]; configured != nil {
		registration.Protocols, registration.Lifetime = configured.Protocols, configured.CardLifetime
	}
	signed, err := card.Attest(x.ctx, x.api.signer, in.Card, registration, x.now)
	if errors.Is(err, card.ErrInvalid) {
		err = invalid("%.500s", err.Error())
	}
	return iamapi.Card{Card: signed.Card}, err
}

// standing turns a lapse into the API's refusal.
func standing(err error) error {
	if reason, ok := errors.AsType[lapse](err); ok {
		return forbidden("%s", reason)
	}
	return err
}
