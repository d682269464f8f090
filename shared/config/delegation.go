package config

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

func (c *Config) prepareDelegation(r *report) {
	c.GroupsMaxAge = cmp.Or(c.GroupsMaxAge, day)
	if c.GroupsMaxAge < 5*time.Minute || c.GroupsMaxAge > 30*day {
		r.at(&c.GroupsMaxAge, "groupsMaxAge is %v; choose from 5m to 30d", c.GroupsMaxAge)
	}
	for _, issuer := range slices.Sorted(maps.Keys(c.TrustedIssuers)) {
		u, err := url.Parse(c.TrustedIssuers[issuer])
		if issuer == "" || err != nil || !SecureURL(u) {
			r.at(&c.TrustedIssuers, "trustedIssuers has %+q; map each issuer to the https URL of its JWKS", issuer)
		}
	}
}

func (a *Agent) prepareDelegation(r *report) {
	if a.Key != "" {
		checkSecret(r, &a.Key)
		if strings.HasPrefix(a.Key, "a2ak_") {
			r.at(&a.Key, "key must name the secret that holds the key, not be the key; revoke this one")
		}
	}
	checkItems(r, a.Groups, "groups")
	if a.Boundary != nil && len(a.Boundary) == 0 {
		r.at(&a.Boundary, "boundary is empty; list action patterns, or leave it out for no boundary")
	}
	for i := range a.Boundary {
		checkWord(r, &a.Boundary[i], "boundary pattern")
	}
	for i := range a.TokenAudiences {
		checkWord(r, &a.TokenAudiences[i], "token audience")
	}
}

// SecureURL reports whether a URL is https, or http on loopback, and has no user name.
func SecureURL(u *url.URL) bool {
	return u.Hostname() != "" && u.User == nil && (u.Scheme == "https" || u.Scheme == "http" && loopback(u.Hostname()))
}

// ValidAgentID reports whether an id could be an agent's.
func ValidAgentID(id string) bool { return validID(id, agentIDSymbols) }
