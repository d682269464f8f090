package delegation

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/a2agate/a2agate/shared/keys"
)

const (
	idPattern  = "[A-Za-z0-9._:-]{1,128}"
	maxIDBytes = 128

	encodedPrefix = "b64."
	hashedPrefix  = "sha256."
)

func isID(id string) bool {
	return id != "" && len(id) <= maxIDBytes && !strings.ContainsFunc(id, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("._:-", c)
	})
}

// EncodeSubject returns the form that a subject has in a token. One that matches
// [A-Za-z0-9._:-]{1,128} stays as it is, unless it starts with "b64." or
// "sha256.". Any other becomes "b64." and its base64url, or beyond 93 bytes
// "sha256." and the base64url of its hash. No two subjects share a form. The
// empty subject stays empty, and no token takes it.
func EncodeSubject(subject string) string {
	if subject == "" || isID(subject) && !strings.HasPrefix(subject, encodedPrefix) && !strings.HasPrefix(subject, hashedPrefix) {
		return subject
	}
	if encoded := encodedPrefix + base64.RawURLEncoding.EncodeToString([]byte(subject)); len(encoded) <= maxIDBytes {
		return encoded
	}
	sum := sha256.Sum256([]byte(subject))
	return hashedPrefix + base64.RawURLEncoding.EncodeToString(sum[:])
}

// DecodeSubject undoes [EncodeSubject]. It reports false for a hash, and for
// anything that EncodeSubject does not return.
func DecodeSubject(encoded string) (string, bool) {
	subject := encoded
	if rest, ok := strings.CutPrefix(encoded, encodedPrefix); ok {
		raw, _ := keys.DecodeSegment(rest) // bad base64url fails the comparison below
		subject = string(raw)
	}
	if EncodeSubject(subject) != encoded {
		return "", false
	}
	return subject, true
}
