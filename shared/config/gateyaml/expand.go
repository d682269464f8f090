package gateyaml

import (
	"errors"
	"fmt"
	"strings"
)

const nameSymbols = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

// expand replaces ${NAME} and ${NAME:-default}; $${ is a literal ${. What the
// environment supplies is not expanded again.
func expand(text string, getenv func(string) (string, bool)) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = rest
			continue
		}
		reference, after, closed := strings.Cut(rest, "}")
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		if !closed || name == "" || strings.Trim(name, nameSymbols) != "" || strings.Contains(fallback, "${") {
			return "", errors.New("malformed variable; write ${NAME} or ${NAME:-default}, or $${ for a literal ${")
		}
		value, set := getenv(name)
		switch {
		case hasFallback && value == "":
			value = fallback
		case !set:
			return "", fmt.Errorf("the environment variable %s is not set; set it, or write ${%s:-default}", name, name)
		}
		out.WriteString(value)
		text = after
	}
}
