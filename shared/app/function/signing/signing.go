// Package signing gives a function the stack's keys.
package signing

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/kmssigner"
)

// Open returns the key that signs, and the others that the stack publishes:
// previous ones, or the next.
func Open(env *function.Env) (current keys.Signer, others []keys.Signer, err error) {
	if env.LocalDir != "" {
		current, err = keys.OpenLocal(filepath.Join(env.LocalDir, "signing.pem"))
		return current, nil, err
	}
	client := kms.NewFromConfig(env.AWS)
	for id := range strings.FieldsSeq(strings.ReplaceAll(os.Getenv("OTHER_KEY_IDS"), ",", " ")) {
		others = append(others, kmssigner.New(client, id))
	}
	return watched{kmssigner.New(client, os.Getenv("SIGNING_KEY_ID")), env.Log}, others, nil
}

// A watched signer counts its failures in the metric SigningFailures.
type watched struct {
	signer keys.Signer
	log    *audit.Log
}

func (w watched) Public(ctx context.Context) (keys.Key, error) {
	key, err := w.signer.Public(ctx)
	return key, w.count(err)
}

func (w watched) Sign(ctx context.Context, digest [32]byte) ([]byte, error) {
	signature, err := w.signer.Sign(ctx, digest)
	return signature, w.count(err)
}

func (w watched) count(err error) error {
	if err != nil && !errors.Is(err, context.Canceled) {
		w.log.SigningFailure(time.Now())
	}
	return err
}
