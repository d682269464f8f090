package blob

import (
	"fmt"
	"strings"
	"time"
)

// MaxLife is the furthest ahead that a blob's expiry may lie.
const MaxLife = 366 * 24 * time.Hour

const maxNameSize = 512

// Check reports whether the key is well formed.
func (k Key) Check() error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_/", r)
	}
	if k.Name == "" || len(k.Name) > maxNameSize || strings.ContainsFunc(k.Name, foreign) {
		return fmt.Errorf("blob: a name must be 1 to %d ASCII letters, digits, '-', '_' and '/'", maxNameSize)
	}
	if k.Expires.Unix() <= 0 {
		return fmt.Errorf("blob: %s has no expiry; set Key.Expires", k.Name)
	}
	return nil
}

// CheckPut reports whether a blob may be stored under the key at now.
func (k Key) CheckPut(now time.Time) error {
	if k.Expires.Sub(now) > MaxLife {
		return fmt.Errorf("blob: the expiry %s is more than 366 days away; shorten the retention", k.Expires.UTC().Format(time.DateOnly))
	}
	return k.Check()
}
