// Package keys signs with a deployment's key, publishes its public half, and
// fetches the keys of others. It needs no AWS.
//
// To sign, pass a [Signer] to [SignJWS]; [OpenLocal] gives one that lives in a
// file. [Handler] serves signers' public keys as a JWKS. To verify, find a [Key]
// in a [Set] or a [Remote], and call [Key.Verify]. A [Ring] finds a signature's key
// among those of several trusted issuers.
package keys

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/golang-jwt/jwt/v5"
)

// ES256 is the algorithm of every [Signer].
const ES256 = "ES256"

// Sizes of RSA modulus. The upper bound keeps verification cheap.
const (
	minRSABits = 2048
	maxRSABits = 8192
)

// A Key is a public key that verifies signatures.
type Key struct {
	// ID is the JWK's kid.
	ID string
	// Algorithm is the JWK's alg. When it is empty, any algorithm that is made
	// for the key's type and curve is accepted.
	Algorithm string
	// Public is an *ecdsa.PublicKey, an *rsa.PublicKey or an ed25519.PublicKey.
	Public crypto.PublicKey
}

// NewKey returns the ES256 key whose ID is the RFC 7638 thumbprint of public,
// which must be on P-256.
func NewKey(public *ecdsa.PublicKey) (Key, error) {
	if public.Curve != elliptic.P256() {
		return Key{}, errors.New("a signing key must be on the curve P-256")
	}
	key := Key{Algorithm: ES256, Public: public}
	j, err := key.jwk()
	if err != nil {
		return Key{}, err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, `{"crv":%q,"kty":%q,"x":%q,"y":%q}`, j.Curve, j.Type, j.X, j.Y))
	key.ID = encode(sum[:])
	return key, nil
}

// Verify checks a JWS signature over input, which is the encoded header and the
// encoded payload with a dot between them. The header's algorithm must be one
// that the key is for, so "none" and the HMACs never pass.
func (k Key) Verify(algorithm, input string, signature []byte) error {
	if !k.accepts(algorithm) {
		return errors.New("the signature's algorithm is not one that its key is for")
	}
	return jwt.GetSigningMethod(algorithm).Verify(input, signature, k.Public)
}

func (k Key) accepts(algorithm string) bool {
	return (k.Algorithm == "" || k.Algorithm == algorithm) && slices.Contains(k.algorithms(), algorithm)
}

// algorithms lists what the key's material is fit for.
func (k Key) algorithms() []string {
	switch public := k.Public.(type) {
	case *ecdsa.PublicKey:
		switch public.Curve {
		case elliptic.P256():
			return []string{ES256}
		case elliptic.P384():
			return []string{"ES384"}
		case elliptic.P521():
			return []string{"ES512"}
		}
	case *rsa.PublicKey:
		if bits := public.N.BitLen(); bits >= minRSABits && bits <= maxRSABits {
			return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
		}
	case ed25519.PublicKey:
		if len(public) == ed25519.PublicKeySize {
			return []string{"EdDSA"}
		}
	}
	return nil
}
