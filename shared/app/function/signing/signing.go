// Package signing gives a function the stack's keys.
package signing

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/platform/kmssigner"
)

// Add puts the signing key on env's platform. It returns the other keys that the
// stack publishes: previous ones, or the next.
func Add(env *function.Env) (others []keys.Signer, err error) {
	if env.LocalDir != "" {
		env.Platform.Signer, err = keys.OpenLocal(filepath.Join(env.LocalDir, "signing.pem"))
		return nil, err
	}
	client := kms.NewFromConfig(env.AWS)
	env.Platform.Signer = watched{kmssigner.New(client, os.Getenv("SIGNING_KEY_ID")), env}
	for id := range strings.FieldsSeq(strings.ReplaceAll(os.Getenv("OTHER_KEY_IDS"), ",", " ")) {
		others = append(others, kmssigner.New(client, id))
	}
	return others, nil
}

// A watched signer counts its failures in the metric SigningFailures.
type watched struct {
	signer keys.Signer
	env    *function.Env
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
		w.env.Log.SigningFailure(w.env.Platform.Now())
	}
	return err
}
