package config

import (
	"cmp"
	"mime"
	"net/url"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// maxBodyBytes is what fits, as base64, in a Lambda event.
	maxBodyBytes = 4 << 20
)

func (a *Agent) prepare(r *report) {
	checkID(r, &a.ID, "agent id", agentIDSymbols)
	a.Name = cmp.Or(a.Name, a.ID)
	a.Description = cmp.Or(a.Description, a.Name)
	a.Version = cmp.Or(a.Version, "1.0.0")
	if strings.TrimSpace(a.Sponsor) == "" {
		r.at(&a.Sponsor, "sponsor is required; name the person who answers for this agent")
	}
	if a.DocumentationURL != "" {
		checkURL(r, &a.DocumentationURL, "documentationUrl")
	}
	if a.IconURL != "" {
		checkURL(r, &a.IconURL, "iconUrl")
	}
	choose(r, &a.UnlistedSkills, "unlistedSkills", UnlistedDeny, UnlistedMessage)
	choose(r, &a.Anonymous, "anonymous", Deny, Allow)
	choose(r, &a.Refusals, "refusals", RefuseWithError, RefuseWithTask)
	choose(r, &a.Contexts, "contexts", ServerContexts, ClientContexts)
	a.prepareRules(r)
	a.prepareDelegation(r)
	a.prepareUpstream(r)
	a.prepareWire(r)
	a.prepareLimits(r)
	a.prepareTraffic(r)
}

func (a *Agent) prepareRules(r *report) {
	if a.TaskAdminAction != "" {
		checkWord(r, &a.TaskAdminAction, "taskAdminAction")
	}
	ids := make(map[string]bool, len(a.Skills))
	for i := range a.Skills {
		skill := &a.Skills[i]
		skill.prepare(r)
		if skill.ID != "" && repeated(ids, skill.ID) {
			r.at(&skill.ID, "two skills have the id %q; rename one", skill.ID)
		}
	}
	if a.DefaultSkill != "" && !ids[a.DefaultSkill] {
		r.at(&a.DefaultSkill, "defaultSkill %+q is not under skills; list it, or name one that is", a.DefaultSkill)
	}
	if a.Message != nil {
		a.Message.prepare(r, "message", Resource{Type: "a2a-agent", ID: "agent"})
		return
	}
	const advice = "needs a message rule; add one, such as message: {public: true}"
	if a.DefaultSkill != "" {
		r.at(&a.DefaultSkill, "defaultSkill %s", advice)
	}
	if a.UnlistedSkills == UnlistedMessage {
		r.at(&a.UnlistedSkills, "unlistedSkills: message %s", advice)
	}
}

func (a *Agent) prepareWire(r *report) {
	for _, modes := range []*[]string{&a.InputModes, &a.OutputModes} {
		if len(*modes) == 0 {
			*modes = anyMode()
		}
		checkModes(r, *modes)
	}

	if a.Protocols == nil {
		a.Protocols = []string{"1.0", "0.3"}
	}
	if len(a.Protocols) == 0 {
		r.at(&a.Protocols, "protocols is empty; list 1.0, 0.3 or both")
	}
	versions := map[string]bool{}
	for i, version := range a.Protocols {
		if version != "1.0" && version != "0.3" || repeated(versions, version) {
			r.at(&a.Protocols[i], "protocols has %+q; list 1.0, 0.3 or both, once each", version)
		}
	}

	uris := map[string]bool{}
	for i := range a.Extensions {
		uri := &a.Extensions[i].URI
		// The A2A-Extensions header separates URIs with commas.
		if u, err := url.Parse(*uri); err != nil || !u.IsAbs() || strings.ContainsAny(*uri, ", ") {
			r.at(uri, "extension uri %+q is not valid; give an absolute URI with no commas or spaces", *uri)
		} else if repeated(uris, *uri) {
			r.at(uri, "extension %q is listed twice; keep one", *uri)
		}
	}
}

func (a *Agent) prepareLimits(r *report) {
	a.MaxBodyBytes = cmp.Or(a.MaxBodyBytes, maxBodyBytes)
	if a.MaxBodyBytes < 1 || a.MaxBodyBytes > maxBodyBytes {
		r.at(&a.MaxBodyBytes, "maxBodyBytes is %d; choose from 1 to %d", a.MaxBodyBytes, maxBodyBytes)
	}
	a.Retention = cmp.Or(a.Retention, 7*day)
	if a.Retention < time.Minute || a.Retention > 365*day {
		r.at(&a.Retention, "retention is %v; choose from 1m to 365d", a.Retention)
	}
	a.CardLifetime = cmp.Or(a.CardLifetime, time.Hour)
	if a.CardLifetime < 5*time.Minute || a.CardLifetime > 7*day {
		r.at(&a.CardLifetime, "cardLifetime is %v; choose from 5m to 7d", a.CardLifetime)
	}
}

func (s *Skill) prepare(r *report) {
	checkID(r, &s.ID, "skill id", "._:/-")
	s.Name = cmp.Or(s.Name, s.ID)
	s.Description = cmp.Or(s.Description, s.Name)
	checkItems(r, s.Tags, "tags")
	if len(s.Tags) == 0 {
		tag, _, _ := strings.Cut(s.ID, "/")
		s.Tags = []string{cmp.Or(tag, s.ID)}
	}
	checkItems(r, s.Examples, "examples")
	checkModes(r, s.InputModes)
	checkModes(r, s.OutputModes)
	s.RateLimit.prepare(r, "rateLimit")
	s.Rule.prepare(r, "skill "+s.ID, Resource{Type: "a2a-skill", ID: s.ID})
}

func (u *Rule) prepare(r *report, owner string, fallback Resource) {
	if u.Public && (u.Action != "" || len(u.Scopes) > 0) {
		r.at(&u.Public, "%s: public admits everyone, which contradicts action and scopes; remove one or the other", owner)
	}
	if u.Action != "" {
		checkWord(r, &u.Action, "action")
	}
	for i := range u.Scopes {
		checkWord(r, &u.Scopes[i], "scope")
	}
	switch {
	case u.Resource == Resource{}:
		if u.Action != "" {
			u.Resource = fallback
		}
	case u.Resource.Type == "" || u.Resource.ID == "":
		r.at(&u.Resource, "%s: resource needs both type and id; add the missing one", owner)
	case u.Action == "":
		r.at(&u.Resource, "%s: resource has no effect without an action; add one, or remove the resource", owner)
	}
}

// anyMode names the common types too, for clients that compare literally.
func anyMode() []string { return []string{"text/plain", "application/json", "*/*"} }

func checkModes(r *report, modes []string) {
	for i, mode := range modes {
		if mediaType, _, err := mime.ParseMediaType(mode); err != nil || !strings.Contains(mediaType, "/") {
			r.at(&modes[i], "mode %+q is not a media type; write it like text/plain or image/*", mode)
		}
	}
}
