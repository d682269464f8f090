// Package secrets reads secrets from AWS Secrets Manager.
package secrets

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// Reader returns a function that reads the current text of a secret, given its
// name or ARN. It caches nothing.
func Reader(client *secretsmanager.Client) func(ctx context.Context, reference string) (string, error) {
	return func(ctx context.Context, reference string) (string, error) {
		secret, err := client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &reference})
		if err != nil {
			return "", fmt.Errorf("%w; check that the secret exists and is in the stack's UpstreamSecretArns", err)
		}
		if secret.SecretString == nil {
			return "", fmt.Errorf("the secret %s is binary; store it as plain text", reference)
		}
		return *secret.SecretString, nil
	}
}
