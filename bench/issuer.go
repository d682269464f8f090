package main

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json/v2"
	"encoding/pem"
	"path/filepath"
	"time"

	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/keys"
)

const issuerFile = "issuer.pem"

// An issuer signs the ES256 tokens that every rival is sent.
type issuer struct {
	*localissuer.Issuer
	file   string
	signer keys.Signer
}

func newIssuer(dir string) *issuer {
	file := filepath.Join(dir, issuerFile)
	return &issuer{Issuer: must(localissuer.Open(dir)), file: file, signer: must(keys.OpenLocal(file))}
}

// person returns a new token for a local server.
func (i *issuer) person(name string) string {
	return must(i.Person(name, []string{"support", "admins"}, time.Hour))
}

// pooled returns alice's token as a user pool at url would write it.
func (i *issuer) pooled(url string) string {
	local := i.Config()
	payload := must(json.Marshal(map[string]any{
		"iss": url, "aud": local.Audience, "client_id": local.PersonClients[0], "token_use": "access", "jti": rand.Text(),
		"sub": "alice", "username": "alice", "cognito:groups": []string{"support"}, "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(),
	}))
	protected, signature, err := keys.SignJWS(context.Background(), i.signer, keys.Header{Type: "at+jwt"}, payload)
	check(err)
	return protected + "." + base64.RawURLEncoding.EncodeToString(payload) + "." + signature
}

// trust is the environment that makes a peer accept the tokens issued as url.
func (i *issuer) trust(url string) []string {
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(i.Keys()[0].Public))})
	return []string{"PUBLIC_KEY=" + string(public), "ISSUER=" + url, "AUDIENCE=" + i.Config().Audience}
}
