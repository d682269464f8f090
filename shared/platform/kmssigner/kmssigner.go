// Package kmssigner is a [keys.Signer] whose private key stays in AWS KMS.
//
// Public needs kms:GetPublicKey. Sign needs that and kms:Sign.
package kmssigner

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"

	"github.com/a2agate/a2agate/shared/keys"
)

// New returns a signer for an ECC_NIST_P256 signing key, named by id, ARN or
// alias. It reads the public key on first use, and keeps it.
func New(client *kms.Client, keyID string) keys.Signer {
	return &signer{client: client, keyID: keyID}
}

type signer struct {
	client *kms.Client
	keyID  string
	cached atomic.Pointer[described]
}

type described struct {
	key keys.Key
	// arn is what signs, so that moving an alias cannot part signatures from their kid.
	arn *string
}

func (s *signer) Public(ctx context.Context) (keys.Key, error) {
	d, err := s.describe(ctx)
	if err != nil {
		return keys.Key{}, err
	}
	return d.key, nil
}

func (s *signer) Sign(ctx context.Context, digest [32]byte) ([]byte, error) {
	d, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	out, err := s.client.Sign(ctx, &kms.SignInput{
		KeyId:            d.arn,
		Message:          digest[:],
		MessageType:      types.MessageTypeDigest,
		SigningAlgorithm: types.SigningAlgorithmSpecEcdsaSha256,
	})
	if err != nil {
		return nil, s.failed(err)
	}
	signature, err := keys.SignatureFromDER(out.Signature)
	if err != nil {
		return nil, s.failed(err)
	}
	return signature, nil
}

func (s *signer) describe(ctx context.Context) (*described, error) {
	if d := s.cached.Load(); d != nil {
		return d, nil
	}
	out, err := s.client.GetPublicKey(ctx, &kms.GetPublicKeyInput{KeyId: &s.keyID})
	if err != nil {
		return nil, s.failed(err)
	}
	if out.KeySpec != types.KeySpecEccNistP256 || out.KeyUsage != types.KeyUsageTypeSignVerify {
		return nil, s.failed(fmt.Errorf("it is %s for %s; use a key that is ECC_NIST_P256 for SIGN_VERIFY", out.KeySpec, out.KeyUsage))
	}
	parsed, err := x509.ParsePKIXPublicKey(out.PublicKey)
	if err != nil {
		return nil, s.failed(err)
	}
	public, ok := parsed.(*ecdsa.PublicKey)
	if !ok {
		return nil, s.failed(fmt.Errorf("its public key is a %T, not ECDSA", parsed))
	}
	key, err := keys.NewKey(public)
	if err != nil {
		return nil, s.failed(err)
	}
	s.cached.CompareAndSwap(nil, &described{key: key, arn: out.KeyId})
	return s.cached.Load(), nil
}

func (s *signer) failed(err error) error { return fmt.Errorf("KMS key %s: %w", s.keyID, err) }
