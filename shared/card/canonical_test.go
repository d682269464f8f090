package card_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/keys"
)

// The pairs are those of github.com/cyberphone/json-canonicalization.
func TestCardsAreSignedAndVerifiedInTheFormOfRFC8785(t *testing.T) {
	const dir = "../../../shared/data/jcs"
	inputs := must(filepath.Glob(dir + "/input/*.json"))
	if len(inputs) == 0 {
		t.Skip("the RFC 8785 pairs are not beside the checkout")
	}
	signer := newSigner(t)
	verifier := must(card.NewVerifier(card.VerifierOptions{
		TrustedIssuers: map[string]keys.Source{base: keys.Set{must(signer.Public(t.Context()))}}, Now: start,
	}))
	for _, input := range inputs {
		t.Run(filepath.Base(input), func(t *testing.T) {
			member := func(file string) []byte { return append([]byte(`"x":`), must(os.ReadFile(file))...) }
			given, want := member(input), member(filepath.Join(dir, "output", filepath.Base(input)))

			unsigned := []byte(`{"url":"https://agent.example/a2a","capabilities":{},` + string(given) + "}")
			signed := must(card.Attest(t.Context(), signer, unsigned, registration(), start())).Card
			if !bytes.Contains(signed, want) {
				t.Fatalf("signed %s, which lacks %s", signed, want)
			}
			got, err := verifier.Verify(t.Context(), bytes.Replace(signed, want, given, 1))
			if err != nil || !bytes.Contains(got.Card, want) {
				t.Errorf("verified %v, %v; want %s", got, err, want)
			}
		})
	}
}
