package policy

import (
	"slices"
	"strings"
)

// Covers reports whether one of the patterns matches action. In a pattern, *
// stands for any text, as in "tickets:*".
//
// The action may be a pattern too. Only a * can then match its *, so it is
// covered only if everything that it matches is.
func Covers(patterns []string, action string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, action) })
}

func matches(pattern, text string) bool {
	literal, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, literal)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		if literal, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(text, literal)
		}
		if _, text, ok = strings.Cut(text, literal); !ok {
			return false
		}
	}
}
