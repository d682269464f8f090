package iam

import (
	"strings"
	"time"
	"unicode"

	"github.com/a2agate/a2agate/shared/a2a"
)

const (
	maxListItems = 50
	maxTextBytes = 256
)

// isWord reports whether text could be an OAuth scope, as an action must.
func isWord(text string) bool {
	return text != "" && len(text) <= maxTextBytes &&
		!strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' })
}

// checkText refuses what could disguise itself where a person reads it.
func checkText(member string, texts ...string) error {
	for _, text := range texts {
		if len(text) > maxTextBytes || strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			return invalid("%s must be one line of up to %d bytes", member, maxTextBytes)
		}
	}
	return nil
}

func checkWords(member string, words []string) error {
	if len(words) > maxListItems {
		return invalid("%s may have %d items", member, maxListItems)
	}
	for _, word := range words {
		if !isWord(word) {
			return invalid("%s has %s; each item must be one word of ASCII, up to %d bytes", member, a2a.Quote(word), maxTextBytes)
		}
	}
	return nil
}

// checkLimit is checkWords for a list that means "no limit" when it is left out.
func checkLimit(member string, patterns []string) error {
	if patterns != nil && len(patterns) == 0 {
		return invalid("%s is empty; list action patterns, or leave it out", member)
	}
	return checkWords(member, patterns)
}

func lifetime(seconds int64, usual, longest time.Duration) (time.Duration, error) {
	switch most := int64(longest / time.Second); {
	case seconds == 0:
		return min(usual, longest), nil
	case seconds < 0 || seconds > most:
		return 0, invalid("expiresInSeconds must be from 1 to %d", most)
	}
	return time.Duration(seconds) * time.Second, nil
}

// until returns the time, to the second, after life has passed or at limit if that is sooner.
func (r *reading) until(life time.Duration, limit time.Time) time.Time {
	end := r.second().Add(life)
	if !limit.IsZero() && limit.Before(end) {
		return limit.UTC()
	}
	return end
}

func (r *reading) second() time.Time { return r.now.UTC().Truncate(time.Second) }
