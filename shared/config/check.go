package config

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const (
	maxIDBytes     = 128
	agentIDSymbols = "._-"
)

func (c *Config) prepare(r *report) {
	org := &c.Organization
	checkID(r, &org.ID, "organization id", "._:-")
	org.Name = cmp.Or(org.Name, org.ID)

	urls, names := map[string]bool{}, map[string]bool{}
	for i := range c.Issuers {
		issuer := &c.Issuers[i]
		issuer.prepare(r)
		if issuer.URL != "" && repeated(urls, strings.TrimSuffix(issuer.URL, "/")) {
			r.at(&issuer.URL, "this issuer is listed twice; merge the two entries")
		}
		switch {
		case !repeated(names, issuer.Name):
		case issuer.Name == "":
			r.at(&issuer.Name, "only one issuer may go without a name; add a name, which keeps its people apart from the other's")
		default:
			r.at(&issuer.Name, "two issuers are named %q; rename one", issuer.Name)
		}
	}

	if len(c.Agents) == 0 {
		r.at(&c.Agents, "agents is required; list at least one agent")
	}
	ids, rootTaken := map[string]bool{}, false
	for i := range c.Agents {
		agent := &c.Agents[i]
		agent.prepare(r)
		if agent.ID != "" && repeated(ids, agent.ID) {
			r.at(&agent.ID, "two agents have the id %q; rename one", agent.ID)
		}
		if agent.Root && rootTaken {
			r.at(&agent.Root, "only one agent can be the root; remove root: true from the others")
		}
		rootTaken = rootTaken || agent.Root
	}

	c.prepareDelegation(r)
	for i, host := range c.Push.AllowHosts {
		if _, err := netip.ParseAddr(host); err != nil && !madeOf(host, "._-") {
			r.at(&c.Push.AllowHosts[i], "allowHosts has %q; give a host name alone, with no scheme, port or wildcard", host)
		}
	}
}

func (s *Issuer) prepare(r *report) {
	if s.Name != "" {
		checkID(r, &s.Name, "issuer name", "._-")
	}
	checkURL(r, &s.URL, "issuer url")
	if strings.ContainsAny(s.URL, "?#") {
		r.at(&s.URL, "issuer url has a query or fragment; give exactly the tokens' iss claim")
	}
	if s.JWKSURL != "" {
		checkURL(r, &s.JWKSURL, "jwksUrl")
	}
	if s.Audience == "" && len(s.Clients) == 0 {
		*r = append(*r, Problem{[]any{&s.Audience, &s.Clients},
			"an issuer needs audience or clients; add one, or tokens meant for other services would be accepted"})
	}
	checkItems(r, s.Clients, "clients")
	checkItems(r, s.PersonClients, "personClients")
	checkItems(r, s.LoginScopes, "loginScopes")
	if s.ScopePrefix != "" {
		checkWord(r, &s.ScopePrefix, "scopePrefix")
	}
	s.PersonClaim = cmp.Or(s.PersonClaim, "sub")
}

// repeated adds key to seen and reports whether it was there.
func repeated(seen map[string]bool, key string) bool {
	was := seen[key]
	seen[key] = true
	return was
}

// madeOf reports whether text is one or more ASCII letters, digits and symbols.
func madeOf(text, symbols string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune(symbols, c)
	})
}

func validID(id, symbols string) bool {
	return len(id) <= maxIDBytes && madeOf(id, symbols) && strings.Trim(id, ".") != ""
}

func checkID(r *report, id *string, what, symbols string) {
	switch {
	case *id == "":
		r.at(id, "%s is required; add it", what)
	case !validID(*id, symbols):
		r.at(id, "%s %+q is not valid; use up to %d letters, digits and any of %q, not dots alone", what, *id, maxIDBytes, symbols)
	}
}

// checkWord requires an OAuth scope token (RFC 6749, section 3.3). Actions are
// held to it too, because delegation tokens carry them as scopes.
func checkWord(r *report, word *string, what string) {
	if *word == "" || strings.ContainsFunc(*word, func(c rune) bool { return c <= ' ' || c > '~' || c == '"' || c == '\\' }) {
		r.at(word, "%s %+q is not valid; write one word of ASCII, with no spaces, quotes or backslashes", what, *word)
	}
}

func checkItems(r *report, items []string, key string) {
	for i, item := range items {
		if strings.TrimSpace(item) == "" {
			r.at(&items[i], "%s has an empty item; fill it in or remove it", key)
		}
	}
}

// checkURL does not repeat the URL, which may hold a password.
func checkURL(r *report, raw *string, what string) {
	u, err := url.Parse(*raw)
	switch {
	case *raw == "":
		r.at(raw, "%s is required; add it", what)
	case err != nil || u.Hostname() == "" || u.User != nil || strings.Contains(*raw, " "):
		r.at(raw, "%s is not valid; write it like https://example.com/path, with no spaces, user or password", what)
	case !SecureURL(u):
		r.at(raw, "%s must use https; http is accepted for loopback addresses only", what)
	}
}

func loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

// choose checks a choice, whose default is the first of allowed.
func choose[T ~string](r *report, choice *T, key string, allowed ...T) {
	*choice = cmp.Or(*choice, allowed[0])
	if !slices.Contains(allowed, *choice) {
		r.at(choice, "%s is %+q; choose one of %q", key, *choice, allowed)
	}
}
