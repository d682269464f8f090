package kmssigner_test

import (
	"bytes"
	"crypto/sha256"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/kmssigner"
	"github.com/a2agate/a2agate/shared/platform/kmssigner/kmstest"
)

func TestSignaturesVerifyWithThePublicKeyReadOnce(t *testing.T) {
	server := kmstest.New(t)
	signer := kmssigner.New(server.Client(), "card")
	key, err := signer.Public(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{"a.b", strings.Repeat("a", 5000)} {
		signature, err := signer.Sign(t.Context(), sha256.Sum256([]byte(input)))
		if err != nil {
			t.Fatal(err)
		}
		if err := key.Verify(keys.ES256, input, signature); err != nil {
			t.Error(err)
		}
	}
	if n := server.Calls("GetPublicKey"); n != 1 {
		t.Errorf("read the public key %d times", n)
	}
}

func TestShortAndSignPaddedHalvesBecome32Bytes(t *testing.T) {
	short, long := []byte{2, 1, 7}, append([]byte{2, 33, 0}, bytes.Repeat([]byte{0xee}, 32)...)
	seven := append(make([]byte, 31), 7)
	for name, c := range map[string]struct{ r, s, wantR, wantS []byte }{
		"short r": {short, long, seven, long[3:]},
		"short s": {long, short, long[3:], seven},
	} {
		server := kmstest.New(t)
		server.Answer("Sign", map[string]any{"Signature": bytes.Join([][]byte{{0x30, 38}, c.r, c.s}, nil)})
		got, err := kmssigner.New(server.Client(), "card").Sign(t.Context(), [32]byte{})
		if err != nil || !bytes.Equal(got, bytes.Join([][]byte{c.wantR, c.wantS}, nil)) {
			t.Errorf("%s: got %x, %v", name, got, err)
		}
	}
}

func TestFailuresNameTheKeyAndAreNotRemembered(t *testing.T) {
	type members = map[string]any
	for _, c := range []struct {
		operation string
		answer    members
		want      string
	}{
		{"GetPublicKey", nil, "NotFoundException"},
		{"Sign", nil, "DisabledException"},
		{"GetPublicKey", members{"KeySpec": "RSA_2048", "KeyUsage": "SIGN_VERIFY"}, "RSA_2048"},
		{"GetPublicKey", members{"KeySpec": "ECC_NIST_P256", "KeyUsage": "KEY_AGREEMENT"}, "KEY_AGREEMENT"},
		{"GetPublicKey", members{"KeySpec": "ECC_NIST_P256", "KeyUsage": "SIGN_VERIFY"}, "asn1"},
		{"Sign", members{"Signature": []byte("junk")}, "DER"},
		{"Sign", members{"Signature": append([]byte{0x30, 38, 2, 1, 7, 2, 33, 1}, make([]byte, 32)...)}, "out of range"},
	} {
		t.Run(c.want, func(t *testing.T) {
			server := kmstest.New(t)
			if c.answer == nil {
				server.Fail(c.operation, c.want)
			} else {
				server.Answer(c.operation, c.answer)
			}
			signer := kmssigner.New(server.Client(), "card")
			_, err := signer.Sign(t.Context(), [32]byte{})
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "KMS key card") {
				t.Errorf("error = %v", err)
			}
			server.Restore()
			if _, err := signer.Sign(t.Context(), [32]byte{}); err != nil {
				t.Errorf("after recovery: %v", err)
			}
		})
	}
}
