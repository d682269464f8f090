package upstream

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
)

const maxCardBytes = 1 << 20

// A profile is how to call a server, and what it offers.
type profile struct {
	endpoint *url.URL
	version  a2a.Version
	tenant   string
	agent    *config.Agent
}

// A cardPlace is where a card may be. One that is above the configured URL may
// be another agent's.
type cardPlace struct {
	url   *url.URL
	above bool
}

func (s *Server) cardPlaces() (places []cardPlace) {
	if s.reach.NoCard {
		return nil
	}
	if given, err := url.Parse(s.config.CardURL); err == nil && s.config.CardURL != "" {
		return []cardPlace{{url: given}}
	}
	own := strings.TrimRight(s.url.EscapedPath(), "/")
	for path := own; ; path = path[:strings.LastIndexByte(path, '/')] {
		for _, name := range []string{"agent-card.json", "agent.json"} {
			places = append(places, cardPlace{s.at(path + "/.well-known/" + name), path != own})
		}
		if path == "" || s.config.AgentCore() {
			return places
		}
	}
}

// at returns the configured URL with another path. Nothing else is ever called.
func (s *Server) at(escapedPath string) *url.URL {
	address := *s.url
	address.Path, _ = url.PathUnescape(escapedPath) // it comes from a parsed URL
	address.RawPath = escapedPath
	return &address
}

func (s *Server) discover(ctx context.Context) (*profile, time.Duration, error) {
	var problems []string
	for _, place := range s.cardPlaces() {
		card, problem, err := s.fetchCard(ctx, place.url)
		if err != nil {
			return nil, 0, fmt.Errorf("reading the upstream's card: %w", err)
		}
		if card != nil {
			if p := s.profileOf(card, place); p != nil {
				return p, cacheLife, nil
			}
			problem = "no JSON-RPC interface of A2A 1.0 or 0.3 at upstream.url"
		}
		problems = append(problems, place.url.Path+": "+problem)
	}
	if s.config.Protocol == "" || s.config.CardURL != "" {
		return nil, 0, fmt.Errorf("the upstream has no usable card (%s); check its credentials, or give upstream.cardUrl, "+
			"or give upstream.protocol with its endpoint as url", strings.Join(problems, "; "))
	}
	return s.newProfile(new(offer), endpoint{}, s.url), cacheLife, nil
}

// fetchCard returns a card, or why there is none at address, or an error if
// that cannot be told just now.
func (s *Server) fetchCard(ctx context.Context, address *url.URL) (card *offer, problem string, err error) {
	header := http.Header{"Accept": {"application/json"}, versionHeader: {cmp.Or(s.config.Protocol, string(a2a.V1))}}
	s.setSession(header, "")
	response, err := s.do(ctx, http.MethodGet, address, header, nil)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if busy(response.StatusCode) {
		return nil, "", fmt.Errorf("HTTP %d", response.StatusCode)
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Sprintf("HTTP %d", response.StatusCode), nil
	}
	body, err := readAll(response.Body, maxCardBytes)
	if err != nil {
		return nil, "", err
	}
	if json.Unmarshal(body, &card, json.MatchCaseInsensitiveNames(true)) != nil || card == nil || card.Name == "" {
		return nil, "not an agent card", nil
	}
	return card, "", nil
}

// profileOf picks the card's best interface. Only its path is taken: cards often
// name localhost, 0.0.0.0 or a public address in front of the server.
func (s *Server) profileOf(card *offer, place cardPlace) *profile {
	own := strings.TrimRight(s.url.EscapedPath(), "/")
	for _, version := range []a2a.Version{a2a.V1, a2a.V03} {
		for _, e := range card.endpoints() {
			named, err := url.Parse(e.URL)
			if err != nil || !strings.EqualFold(e.Binding, "JSONRPC") || e.version() != version ||
				s.config.Protocol != "" && s.config.Protocol != string(version) {
				continue
			}
			path := "/" + strings.TrimLeft(named.EscapedPath(), "/")
			bare := strings.TrimRight(path, "/")
			switch {
			case bare == own:
			case s.config.AgentCore(), bare != "" && strings.HasSuffix(own, bare):
				path = s.url.EscapedPath() // behind a proxy's prefix
			case place.above:
				continue
			case bare == "" && s.config.CardURL != "":
				path = s.url.EscapedPath()
			case named.Host != s.url.Host && !strings.HasPrefix(path, own+"/") || bare == "":
				path = own + path
			}
			return s.newProfile(card, e, s.at(path))
		}
	}
	if s.config.Protocol != "" && !place.above {
		return s.newProfile(card, endpoint{}, s.url)
	}
	return nil
}

func (s *Server) newProfile(card *offer, e endpoint, address *url.URL) *profile {
	p := &profile{endpoint: address, version: e.version(), tenant: cmp.Or(s.config.Tenant, e.Tenant)}
	if s.config.Protocol != "" {
		p.endpoint, p.version = s.url, a2a.Version(s.config.Protocol)
	}
	p.agent = s.agent.Adopt(card.agent(s.url))
	return p
}
