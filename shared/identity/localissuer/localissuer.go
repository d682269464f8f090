// Package localissuer issues access tokens for local use. They are verified as
// any issuer's are, with no network:
//
//	identity.NewOIDC([]config.Issuer{issuer.Config()}, identity.OIDCOptions{
//		Keys: map[string]keys.Set{issuer.Config().URL: issuer.Keys()},
//	})
//
// Trust it only where the store, the keys and the queue are local too.
package localissuer

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/keys"
)

const (
	// Names under .invalid never resolve (RFC 2606).
	privateURL = "https://local.a2agate.invalid"
	publicURL  = "https://public.a2agate.invalid"

	audience     = "a2agate-local"
	personClient = "a2agate-sign-in"
	// Changing publicSeed voids the tokens in the committed events.
	publicSeed = "a2agate: everybody knows this key"
)

// An Issuer signs tokens for whomever it is asked to.
type Issuer struct {
	url    string
	signer keys.Signer
	key    keys.Key
}

// Open returns the issuer whose random key is in dataDir, making the key on first
// use. Several processes may have it open at once.
func Open(dataDir string) (*Issuer, error) {
	signer, err := keys.OpenLocal(filepath.Join(dataDir, "issuer.pem"))
	if err != nil {
		return nil, err
	}
	return newIssuer(privateURL, signer)
}

// Public returns an issuer whose private key is no secret, so that committed
// events can carry a token. Anybody can forge its tokens: trust it under
// `sam local invoke` and nowhere else. Its URL differs from [Open]'s.
func Public() *Issuer {
	scalar := sha256.Sum256([]byte(publicSeed))
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:])
	if err != nil {
		panic(err) // the seed is a constant
	}
	issuer, err := newIssuer(publicURL, keys.NewLocal(private))
	if err != nil {
		panic(err) // and so is the curve
	}
	return issuer
}

func newIssuer(url string, signer keys.Signer) (*Issuer, error) {
	key, err := signer.Public(context.Background())
	if err != nil {
		return nil, err
	}
	return &Issuer{url: url, signer: signer, key: key}, nil
}

// Config returns the unnamed issuer entry that accepts these tokens.
func (i *Issuer) Config() config.Issuer {
	return config.Issuer{URL: i.url, Audience: audience, PersonClients: []string{personClient}}
}

// Keys returns the key set that verifies these tokens.
func (i *Issuer) Keys() keys.Set { return keys.Set{i.key} }

// Person returns the token of a person's own sign-in, which expires after life.
func (i *Issuer) Person(name string, groups []string, life time.Duration) (string, error) {
	if name == "" || name == personClient || strings.HasSuffix(name, "@clients") {
		return "", fmt.Errorf("%q cannot name a person; use a name such as alice", name)
	}
	return i.sign(claims{Subject: name, ClientID: personClient, Groups: groups}, life)
}

// Client returns the token of the OAuth client id, which expires after life. With
// no subject, the client acts for itself.
func (i *Issuer) Client(id, subject string, scopes []string, life time.Duration) (string, error) {
	switch id {
	case "":
		return "", errors.New("an OAuth client needs an id")
	case personClient:
		return "", fmt.Errorf("the client id %q is kept for people; choose another", id)
	}
	return i.sign(claims{Subject: cmp.Or(subject, id), ClientID: id, Scope: strings.Join(scopes, " ")}, life)
}

// claims follow RFC 9068.
type claims struct {
	Issuer   string   `json:"iss"`
	Audience string   `json:"aud"`
	Subject  string   `json:"sub"`
	ClientID string   `json:"client_id"`
	Groups   []string `json:"groups,omitempty"`
	Scope    string   `json:"scope,omitempty"`
	IssuedAt int64    `json:"iat"`
	Expires  int64    `json:"exp"`
	ID       string   `json:"jti"`
}

func (i *Issuer) sign(c claims, life time.Duration) (string, error) {
	now := time.Now()
	c.Issuer, c.Audience, c.ID = i.url, audience, rand.Text()
	c.IssuedAt, c.Expires = now.Unix(), now.Add(life).Unix()
	payload, err := json.Marshal(c)
	if err != nil {
		return "", fmt.Errorf("write the token's claims: %w", err)
	}
	protected, signature, err := keys.SignJWS(context.Background(), i.signer, keys.Header{Type: "at+jwt"}, payload)
	if err != nil {
		return "", err
	}
	return protected + "." + base64.RawURLEncoding.EncodeToString(payload) + "." + signature, nil
}
