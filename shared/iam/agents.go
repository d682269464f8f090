package iam

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/policy"
)

const updateAgents = "iam:agents:update"

func (x *request) administers(agentID string) bool { return x.may(updateAgents, "Agent", agentID) }

func (x *request) sponsors(a *agent) bool { return x.is(identity.Person, a.Sponsor) }

// show returns what the caller may see of an agent, if anything.
func (x *request) show(a *agent) (shown iamapi.Agent, ok bool) {
	if x.sponsors(a) || x.is(identity.Agent, a.ID) || x.may("iam:agents:read", "Agent", a.ID) || x.administers(a.ID) {
		return a.Agent, true
	}
	shown = a.Agent
	shown.Groups = nil
	return shown, a.Delegable && x.caller.Kind == identity.Person
}

// managed returns the agent in the path, for its sponsor or a holder of action.
func (x *request) managed(action string) (*agent, error) {
	a, err := x.agent(x.http.PathValue("agent"))
	if err != nil || a == nil {
		return nil, cmp.Or[error](err, notFound("agent"))
	}
	if x.sponsors(a) || x.may(action, "Agent", a.ID) {
		return a, nil
	} else if _, visible := x.show(a); visible {
		return nil, forbidden("this is for the agent's sponsor, or needs the action %s", action)
	}
	return nil, notFound("agent")
}

func (x *request) registerAgent(in iamapi.NewAgent) (iamapi.Agent, error) {
	if !x.may("iam:agents:create", "Agent", in.ID) {
		return iamapi.Agent{}, forbidden("this needs the action iam:agents:create")
	}
	if in.Name = cmp.Or(in.Name, in.ID); in.Sponsor == "" && x.caller.Kind == identity.Person {
		in.Sponsor = x.caller.Subject
	}
	if !config.ValidAgentID(in.ID) {
		return iamapi.Agent{}, invalid("id must be up to 128 letters, digits, '.', '_' and '-'")
	} else if err := checkRegistration(in.Registration); err != nil {
		return iamapi.Agent{}, err
	}
	// Not even the caller's own groups: the agent would have them without what forbids the caller, and for longer.
	if (!x.is(identity.Person, in.Sponsor) || len(in.Groups) > 0) && !x.administers(in.ID) {
		return iamapi.Agent{}, forbidden("another sponsor, or any group, needs the action %s", updateAgents)
	}
	rec, err := x.get[agentRecord](agentKey(in.ID))
	if err != nil {
		return iamapi.Agent{}, err
	} else if rec.stored() || x.configured[in.ID] != nil {
		return iamapi.Agent{}, conflict("the id %s is taken; ids are never reused", in.ID)
	}
	rec.v.Registration = &in.Registration
	return iamapi.Agent{ID: in.ID, Registration: in.Registration}, x.save(rec)
}

func checkRegistration(r iamapi.Registration) error {
	if r.Name == "" || strings.TrimSpace(r.Sponsor) == "" {
		return invalid("name and sponsor must not be empty")
	}
	if u, err := url.Parse(r.URL); r.URL != "" && (err != nil || !isWord(r.URL) || !config.SecureURL(u)) {
		return invalid("url must be https, or http on loopback, with no user name, and up to %d bytes", maxTextBytes)
	}
	if len(r.Groups) > maxListItems {
		return invalid("groups may have %d items", maxListItems)
	}
	return cmp.Or(checkText("name", r.Name), checkText("sponsor", r.Sponsor), checkText("model", r.Model), checkText("each of groups", r.Groups...),
		checkLimit("boundary", r.Boundary), checkWords("tokenAudiences", r.TokenAudiences))
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// within reports whether patterns match nothing that limit does not.
func within(patterns, limit []string) bool {
	return !slices.ContainsFunc(patterns, func(p string) bool { return !policy.Covers(limit, p) })
}

func (x *request) getAgent(iamapi.None) (iamapi.Agent, error) {
	a, err := x.agent(x.http.PathValue("agent"))
	if err == nil && a != nil {
		if shown, ok := x.show(a); ok {
			return shown, nil
		}
	}
	return iamapi.Agent{}, cmp.Or[error](err, notFound("agent"))
}

// agents returns the agents after an id, from both the table and gate.yaml. If
// limit is not 0 it reads that many items, and says where to go on.
func (x *request) agents(after string, limit int) (agents []*agent, next string, err error) {
	records, err := x.query[agentRecord](agentsPartition, after, limit)
	if err != nil {
		return nil, "", err
	}
	if limit > 0 && len(records) == limit {
		next = records[limit-1].item.Sort
	}
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(x.configured)), func(id string) bool { return id <= after || next != "" && id > next })
	for _, id := range ids {
		if _, read := x.items[agentKey(id)]; !read {
			x.items[agentKey(id)] = nil // the query would have found it
		}
	}
	for _, rec := range records {
		ids = append(ids, rec.item.Sort)
	}
	for _, id := range union(ids, nil) {
		if a, err := x.agent(id); err != nil {
			return nil, "", err
		} else if a != nil {
			agents = append(agents, a)
		}
	}
	return agents, next, nil
}

func (x *request) listAgents(iamapi.None) (page iamapi.Page[iamapi.Agent], err error) {
	after, err := x.after()
	if err != nil {
		return page, err
	}
	agents, next, err := x.agents(after, pageSize)
	for _, a := range agents {
		if shown, ok := x.show(a); ok {
			page.Items = append(page.Items, shown)
		}
	}
	page.Next = next
	return page, err
}

func (x *request) updateAgent(in iamapi.AgentChange) (iamapi.Agent, error) {
	a, err := x.managed(updateAgents)
	if err != nil {
		return iamapi.Agent{}, err
	} else if a.Configured {
		return iamapi.Agent{}, conflict("gate.yaml describes this agent; change it there")
	}
	old, r := a.Registration, &a.Registration
	set(&r.Name, in.Name)
	set(&r.Sponsor, in.Sponsor)
	set(&r.URL, in.URL)
	set(&r.Model, in.Model)
	set(&r.Groups, in.Groups)
	set(&r.Boundary, in.Boundary)
	set(&r.Delegable, in.Delegable)
	set(&r.TokenAudiences, in.TokenAudiences)
	if err := checkRegistration(*r); err != nil {
		return iamapi.Agent{}, err
	}
	// Leaving a group can widen too, as a policy may forbid by group.
	narrows := r.Sponsor == old.Sponsor && r.URL == old.URL && subset(r.Groups, old.Groups) && subset(old.Groups, r.Groups) &&
		(old.Boundary == nil || r.Boundary != nil && within(r.Boundary, old.Boundary)) &&
		(old.Delegable || !r.Delegable) && subset(r.TokenAudiences, old.TokenAudiences)
	if !narrows && !x.administers(a.ID) {
		return iamapi.Agent{}, forbidden("a sponsor may change name and model, and narrow boundary, delegable and tokenAudiences; the rest needs the action %s", updateAgents)
	}
	a.record.v.Registration = r
	return a.Agent, x.save(a.record)
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (x *request) deleteAgent(iamapi.None) (iamapi.None, error) {
	a, err := x.managed("iam:agents:delete")
	if err != nil {
		return iamapi.None{}, err
	} else if a.Configured {
		return iamapi.None{}, conflict("gate.yaml describes this agent; remove it there, or suspend it")
	}
	a.record.v = agentRecord{Deleted: true}
	return iamapi.None{}, x.save(a.record)
}

func (x *request) suspendAgent(iamapi.None) (iamapi.Agent, error) {
	a, err := x.managed(updateAgents)
	if err != nil {
		return iamapi.Agent{}, err
	}
	err = x.suspend(a)
	return a.Agent, err
}

func (x *request) suspend(a *agent) error {
	state, byAdmin := &a.record.v, x.administers(a.ID)
	if state.Suspended && (state.ByAdmin || !byAdmin) {
		return nil
	}
	a.Suspended, state.Suspended, state.ByAdmin = true, true, byAdmin
	return x.save(a.record)
}

func (x *request) resumeAgent(iamapi.None) (iamapi.Agent, error) {
	a, err := x.managed(updateAgents)
	if err != nil {
		return iamapi.Agent{}, err
	} else if a.record.v.ByAdmin && !x.administers(a.ID) {
		return iamapi.Agent{}, forbidden("an administrator suspended this agent, so resuming it needs the action %s", updateAgents)
	}
	a.Suspended, a.record.v.Suspended, a.record.v.ByAdmin = false, false, false
	return a.Agent, x.save(a.record)
}

func (x *request) suspendAll(iamapi.None) (out iamapi.Suspended, err error) {
	agents, _, err := x.agents("", 0)
	if err != nil {
		return out, err
	}
	agents = slices.DeleteFunc(agents, func(a *agent) bool { return !x.sponsors(a) && !x.administers(a.ID) })
	if len(agents) == 0 {
		return out, forbidden("you sponsor no agent, and lack the action %s", updateAgents)
	}
	// One failure must not leave the others running.
	for _, a := range agents {
		out.Agents, err = append(out.Agents, a.ID), cmp.Or(err, x.suspend(a))
	}
	return out, err
}
