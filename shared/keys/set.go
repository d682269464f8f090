package keys

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// A Set is a list of keys. Its JSON form is a JWKS.
type Set []Key

// Find returns the key with the given ID. A signature may leave its ID out only
// when the set has one key.
func (s Set) Find(id string) (Key, bool) {
	for _, key := range s {
		if key.ID == id || id == "" && len(s) == 1 {
			return key, true
		}
	}
	return Key{}, false
}

// MarshalJSON writes the set as a JWKS.
func (s Set) MarshalJSON() ([]byte, error) {
	list := make([]jwk, len(s))
	for i, key := range s {
		var err error
		if list[i], err = key.jwk(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(map[string][]jwk{"keys": list})
}

// UnmarshalJSON reads a JWKS. As RFC 7517 asks, it skips the keys that it cannot
// use: those for encryption, of other types, damaged, or RSA under 2048 bits.
func (s *Set) UnmarshalJSON(data []byte) error {
	var document struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return fmt.Errorf("not a JWKS: %w", err)
	}
	if document.Keys == nil {
		return errors.New(`not a JWKS: it has no "keys" list`)
	}
	*s = Set{}
	for _, raw := range document.Keys {
		var j jwk
		if json.Unmarshal(raw, &j) != nil || !j.verifies() {
			continue
		}
		key := Key{ID: j.ID, Algorithm: j.Algorithm, Public: j.public()}
		if slices.ContainsFunc(key.algorithms(), key.accepts) {
			*s = append(*s, key)
		}
	}
	return nil
}

type jwk struct {
	Type       string   `json:"kty"`
	ID         string   `json:"kid,omitempty"`
	Use        string   `json:"use,omitempty"`
	Operations []string `json:"key_ops,omitempty"`
	Algorithm  string   `json:"alg,omitempty"`
	Curve      string   `json:"crv,omitempty"`
	X          string   `json:"x,omitempty"`
	Y          string   `json:"y,omitempty"`
	N          string   `json:"n,omitempty"`
	E          string   `json:"e,omitempty"`
}

func (k Key) jwk() (jwk, error) {
	j := jwk{ID: k.ID, Use: "sig", Algorithm: k.Algorithm}
	switch public := k.Public.(type) {
	case *ecdsa.PublicKey:
		point, err := public.Bytes()
		if err != nil {
			return jwk{}, fmt.Errorf("key %q: %w", k.ID, err)
		}
		xy := point[1:]
		j.Type, j.Curve, j.X, j.Y = "EC", public.Params().Name, encode(xy[:len(xy)/2]), encode(xy[len(xy)/2:])
	case *rsa.PublicKey:
		j.Type, j.N, j.E = "RSA", encode(public.N.Bytes()), encode(big.NewInt(int64(public.E)).Bytes())
	case ed25519.PublicKey:
		j.Type, j.Curve, j.X = "OKP", "Ed25519", encode(public)
	default:
		return jwk{}, fmt.Errorf("key %q is a %T, not an ECDSA, RSA or Ed25519 public key", k.ID, k.Public)
	}
	return j, nil
}

func (j *jwk) verifies() bool {
	return (j.Use == "" || j.Use == "sig") && (j.Operations == nil || slices.Contains(j.Operations, "verify"))
}

// public returns nil if j does not hold a key.
func (j *jwk) public() crypto.PublicKey {
	switch j.Type {
	case "EC":
		for _, curve := range []elliptic.Curve{elliptic.P256(), elliptic.P384(), elliptic.P521()} {
			if curve.Params().Name != j.Curve {
				continue
			}
			point := slices.Concat([]byte{4}, decode(j.X), decode(j.Y))
			if public, err := ecdsa.ParseUncompressedPublicKey(curve, point); err == nil {
				return public
			}
		}
	case "RSA":
		if e := new(big.Int).SetBytes(decode(j.E)); e.BitLen() > 1 && e.BitLen() < 32 {
			return &rsa.PublicKey{N: new(big.Int).SetBytes(decode(j.N)), E: int(e.Int64())}
		}
	case "OKP":
		if j.Curve == "Ed25519" {
			return ed25519.PublicKey(decode(j.X))
		}
	}
	return nil
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

// decode returns nil for bad base64url. Some issuers pad theirs.
func decode(text string) []byte {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return nil
	}
	return data
}
