package iam

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// A key or a session's token is a label, the names of the items that checking it
// will read, a dot, and 260 random bits. Its own item is named first and holds the
// hash of it all. The other names only let everything be read in one round trip:
// what must be checked is decided by the items, never by the credential.
const (
	keyLabel     = "a2ak_"
	sessionLabel = "a2as_"
	maxNames     = 24
)

// IsCredential reports whether a bearer credential looks like a key or a session's token.
func IsCredential(credential string) bool {
	return strings.HasPrefix(credential, keyLabel) || strings.HasPrefix(credential, sessionLabel)
}

func mint(label string, own table.Key, others []table.Key) (credential string, hash []byte) {
	var names []string
	for _, key := range append([]table.Key{own}, others...) {
		if name := strings.TrimPrefix(key.Partition, prefix) + "/" + key.Sort; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	credential = label + base64.RawURLEncoding.EncodeToString([]byte(strings.Join(names, " "))) + "." + rand.Text() + rand.Text()
	sum := sha256.Sum256([]byte(credential))
	return credential, sum[:]
}

func namedItems(credential string) (keys []table.Key) {
	encoded, _, _ := strings.Cut(credential[len(keyLabel):], ".")
	names, _ := base64.RawURLEncoding.DecodeString(encoded)
	for name := range strings.FieldsSeq(string(names)) {
		if partition, sort, _ := strings.Cut(name, "/"); len(keys) < maxNames {
			keys = append(keys, table.Key{Partition: prefix + partition, Sort: sort})
		}
	}
	return keys
}

// Verify returns the caller that an agent's key or a session's token proves. Its
// errors are those of an [identity.Resolver].
func (d *Directory) Verify(ctx context.Context, credential string) (*identity.Caller, error) {
	caller, err := d.read(ctx).verify(credential)
	if reason, ok := errors.AsType[lapse](err); ok {
		return nil, fmt.Errorf("%w: %w", identity.ErrInvalid, reason)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", identity.ErrUnavailable, err)
	}
	return caller, nil
}

func (r *reading) verify(credential string) (*identity.Caller, error) {
	const unknown = lapse("the key or session is unknown, expired or revoked")
	if !IsCredential(credential) {
		return nil, unknown
	}
	named := namedItems(credential)
	if len(named) == 0 {
		return nil, unknown
	}
	own, sum := named[0], sha256.Sum256([]byte(credential))
	agentID, isKey := strings.CutPrefix(own.Partition, keyKey("", "").Partition)
	if !isKey && !strings.HasPrefix(own.Partition, sessionKey("", "").Partition) {
		return nil, unknown
	}
	if err := r.fetch(named...); err != nil {
		return nil, err
	}
	// A key's record reads as a session's with nothing but the hash.
	held, err := r.get[sessionRecord](own)
	switch {
	case err != nil:
		return nil, err
	case subtle.ConstantTimeCompare(held.v.Hash, sum[:]) != 1:
		return nil, unknown
	case isKey:
		return r.agentCaller(agentID, own.Sort)
	}
	caller, err := r.delegatedCaller(held.v.Delegation, held.v.Key)
	if err == nil && held.item.Expires.Before(caller.Expires) {
		caller.Expires = held.item.Expires
	}
	return caller, err
}
