package keys

import (
	"context"
	"crypto/sha256"
	"encoding/asn1"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math/big"
)

// A Signer holds one ES256 private key. It is safe for concurrent use.
type Signer interface {
	// Public returns the public half, as [NewKey] makes it. It never changes.
	Public(ctx context.Context) (Key, error)
	// Sign signs a SHA-256 digest, and returns r and s in 32 bytes each.
	Sign(ctx context.Context, digest [32]byte) ([]byte, error)
}

// A Header holds the members of a JWS header that do not come from the key.
type Header struct {
	// Type is typ. It keeps one kind of signed thing from passing as another.
	Type string
	// JKU is the URL of the JWKS that lists the key.
	JKU string
}

// SignJWS signs payload, and returns the header and the signature in base64url.
// The two are a detached signature as they are. A compact token has the payload,
// in base64url, between them, with dots as separators.
func SignJWS(ctx context.Context, signer Signer, header Header, payload []byte) (protected, signature string, err error) {
	key, err := signer.Public(ctx)
	if err != nil {
		return "", "", err
	}
	members, err := json.Marshal(struct {
		Algorithm string `json:"alg"`
		ID        string `json:"kid"`
		Type      string `json:"typ,omitempty"`
		JKU       string `json:"jku,omitempty"`
	}{key.Algorithm, key.ID, header.Type, header.JKU})
	if err != nil {
		return "", "", fmt.Errorf("write the JWS header: %w", err)
	}
	protected = encode(members)
	raw, err := signer.Sign(ctx, sha256.Sum256([]byte(protected+"."+encode(payload))))
	if err != nil {
		return "", "", err
	}
	return protected, encode(raw), nil
}

// SignatureFromDER turns an ASN.1 P-256 signature, which is what key stores give,
// into the form that [Signer.Sign] returns.
func SignatureFromDER(der []byte) ([]byte, error) {
	var pair struct{ R, S *big.Int }
	if rest, err := asn1.Unmarshal(der, &pair); err != nil || len(rest) > 0 {
		return nil, errors.New("the signature is not ECDSA in DER")
	}
	signature := make([]byte, 64)
	for i, n := range []*big.Int{pair.R, pair.S} {
		if n.Sign() <= 0 || n.BitLen() > 256 {
			return nil, errors.New("the signature is out of range for P-256")
		}
		n.FillBytes(signature[32*i : 32*(i+1)])
	}
	return signature, nil
}
