package keys

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
)

// A Signature is a JWS without its payload. Nothing in it can be believed until
// [Signature.Covers] says so.
type Signature struct {
	Header
	KeyID string

	algorithm, protected string
	value                []byte
}

// ParseSignature reads what [SignJWS] returns. It takes ES256 and EdDSA, and
// refuses crit and b64, which would change what the signature means.
func ParseSignature(protected, signature string) (Signature, error) {
	var header struct {
		Algorithm string         `json:"alg"`
		KeyID     string         `json:"kid"`
		Type      string         `json:"typ"`
		JKU       string         `json:"jku"`
		Critical  jsontext.Value `json:"crit"`
		Base64    jsontext.Value `json:"b64"`
	}
	if raw, ok := DecodeSegment(protected); !ok || json.Unmarshal(raw, &header) != nil {
		return Signature{}, errors.New("the JWS header is not a JSON object in base64url")
	}
	if header.Algorithm != ES256 && header.Algorithm != "EdDSA" {
		return Signature{}, errors.New("the JWS algorithm must be ES256 or EdDSA")
	}
	if header.Critical != nil || header.Base64 != nil {
		return Signature{}, errors.New("the JWS header must have neither crit nor b64")
	}
	value, ok := DecodeSegment(signature)
	if !ok {
		return Signature{}, errors.New("the JWS signature is not base64url")
	}
	return Signature{Header{header.Type, header.JKU}, header.KeyID, header.Algorithm, protected, value}, nil
}

// Covers reports whether key made the signature over payload.
func (s Signature) Covers(payload []byte, key Key) bool {
	return key.Verify(s.algorithm, s.protected+"."+encode(payload), s.value) == nil
}

// DecodeSegment decodes one part of a JWS. It takes only the one spelling that
// the bytes have in base64url: no padding, line breaks or stray bits.
func DecodeSegment(text string) ([]byte, bool) {
	data, err := base64.RawURLEncoding.Strict().DecodeString(text)
	return data, err == nil && !strings.ContainsAny(text, "\r\n")
}
