// Package signing gives a function the stack's keys.
package signing

import (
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
	env.Platform.Signer = kmssigner.New(client, os.Getenv("SIGNING_KEY_ID"))
	for id := range strings.FieldsSeq(strings.ReplaceAll(os.Getenv("OTHER_KEY_IDS"), ",", " ")) {
		others = append(others, kmssigner.New(client, id))
	}
	return others, nil
}
