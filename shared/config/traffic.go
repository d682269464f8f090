package config

import (
	"cmp"
	"net/url"
	"strings"
	"time"
)

// anonymousRequests is what one source address may send in a minute, by default.
const anonymousRequests = 300

// A RateLimit is how many calls one caller may make in each period.
type RateLimit struct {
	Requests int64 `yaml:"requests"`
	// Per is the period; a minute by default.
	Per time.Duration `yaml:"per"`
}

// CORS says which web pages may call an agent from a browser.
type CORS struct {
	// Origins are exact, as in https://app.example.com, or "*" alone.
	Origins []string `yaml:"origins"`
}

func (a *Agent) prepareTraffic(r *report) {
	if a.AnonymousRateLimit == nil {
		a.AnonymousRateLimit = &RateLimit{Requests: anonymousRequests}
	}
	a.RateLimit.prepare(r, "rateLimit")
	a.AnonymousRateLimit.prepare(r, "anonymousRateLimit")
	for i, origin := range a.CORS.Origins {
		switch {
		case origin == "*" && len(a.CORS.Origins) > 1:
			r.at(&a.CORS.Origins[i], `origins has "*", which admits every page; remove it, or the others`)
		case origin != "*" && !isOrigin(origin):
			r.at(&a.CORS.Origins[i], "origins has %+q; write it as a browser sends it, like https://app.example.com: "+
				"in lower case, with no path, wildcard or default port, and http for loopback addresses only", origin)
		}
	}
}

func (l *RateLimit) prepare(r *report, key string) {
	if l == nil {
		return
	}
	if l.Requests < 1 {
		r.at(&l.Requests, "%s needs requests; write it like {requests: 60, per: 1m}", key)
	}
	if l.Per = cmp.Or(l.Per, time.Minute); l.Per < time.Second || l.Per > day {
		r.at(&l.Per, "%s: per is %v; choose from 1s to 1d", key, l.Per)
	}
}

func isOrigin(text string) bool {
	u, err := url.Parse(text)
	if err != nil || !SecureURL(u) || u.Hostname() == "" || !madeOf(u.Host, "._-:[]") || strings.HasSuffix(text, ":") {
		return false
	}
	return text == strings.ToLower(u.Scheme+"://"+u.Host) && u.Scheme+u.Port() != "https443" && u.Scheme+u.Port() != "http80"
}
