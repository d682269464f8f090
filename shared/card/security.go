package card

import (
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/config"
)

const (
	bearerScheme = "bearer"
	// anyCredential stands where a requirement would have no scope: an empty
	// list does not survive every SDK's canonicalisation.
	anyCredential = "authenticated"
)

// A need is one way to pass a rule: a credential of a scheme, with all the scopes.
type need struct {
	scheme string
	scopes []string
}

// schemeOf names the scheme of an issuer's tokens. One that gives its JWKS URL
// is not known to have a discovery document.
func schemeOf(issuer config.Issuer) string {
	switch {
	case issuer.JWKSURL != "":
		return bearerScheme
	case issuer.Name == "":
		return "oidc"
	}
	return "oidc-" + issuer.Name
}

func (s Spec) schemes(legacy bool) map[string]scheme {
	bearer := scheme{HTTP: schemeDetails{
		Scheme: "Bearer",
		Description: "A bearer credential. A requirement lists the scopes that it must carry, or the action " +
			"that its holder must be allowed; '" + anyCredential + "' means that any valid credential will do.",
	}}
	if legacy {
		bearer.Type, bearer.schemeDetails = "http", bearer.HTTP
	}
	all := map[string]scheme{bearerScheme: bearer}
	for _, issuer := range s.Issuers {
		name := schemeOf(issuer)
		if name == bearerScheme {
			continue
		}
		oidc := scheme{OIDC: schemeDetails{DiscoveryURL: strings.TrimSuffix(issuer.URL, "/") + "/.well-known/openid-configuration"}}
		if legacy {
			oidc.Type, oidc.schemeDetails = "openIdConnect", oidc.OIDC
		}
		all[name] = oidc
	}
	return all
}

// needs lists the alternatives that pass rule, and the message rule too where
// every message must. There are none if anonymous callers pass, or nobody does.
func (s Spec) needs(rule config.Rule) []need {
	public, scopes, actions := rule.Public, rule.Scopes, actionsOf(rule)
	if first := s.Agent.Message; s.Agent.FreeText() && first != nil && !first.Public {
		if public {
			public, scopes, actions = false, first.Scopes, actionsOf(*first)
		} else {
			scopes, actions = both(first.Scopes, scopes), both(actionsOf(*first), actions)
		}
	}
	if public && s.Agent.Anonymous == config.Allow {
		return nil
	}
	var all []need
	for _, issuer := range s.Issuers {
		name := schemeOf(issuer)
		switch {
		case len(scopes) > 0:
			prefixed := make([]string, len(scopes))
			for i, scope := range scopes {
				prefixed[i] = issuer.ScopePrefix + scope
			}
			all = append(all, need{name, prefixed})
		case (public || len(actions) > 0) && name != bearerScheme && len(issuer.PersonClients) > 0:
			all = append(all, need{name, []string{"openid"}})
		}
	}
	if len(s.Issuers) == 0 && len(scopes) > 0 {
		all = append(all, need{bearerScheme, scopes})
	}
	if len(actions) > 0 {
		all = append(all, need{bearerScheme, actions})
	}
	if public {
		all = append(all, need{bearerScheme, []string{anyCredential}})
	}
	return all
}

func actionsOf(rule config.Rule) []string { return strings.Fields(rule.Action) }

// both returns what passes two rules, or nil if either says nothing of the kind.
func both(first, second []string) []string {
	if len(first) == 0 || len(second) == 0 {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(first, second))))
}

// agentNeeds lists every alternative that passes some rule. It does so even if
// anonymous callers may use a public skill, because clients send a credential
// only for a scheme that is required here.
func (s Spec) agentNeeds() []need {
	var all []need
	if s.Agent.Message != nil {
		all = s.needs(*s.Agent.Message)
	}
	for i := range s.Agent.Skills {
		all = append(all, s.needs(s.Agent.Skills[i].Rule)...)
	}
	return all
}

// securityOf puts needs on the wire, each once.
func securityOf(needs []need, legacy bool) security {
	var out security
	seen := map[[2]string]bool{}
	for _, n := range needs {
		key := [2]string{n.scheme, strings.Join(slices.Sorted(slices.Values(n.scopes)), " ")}
		if seen[key] {
			continue
		}
		seen[key] = true
		out.Requirements = append(out.Requirements, requirement{map[string]scopeList{n.scheme: {n.scopes}}})
		if legacy {
			out.Legacy = append(out.Legacy, map[string][]string{n.scheme: n.scopes})
		}
	}
	return out
}
