// Package sigv4 signs HTTP requests with AWS Signature Version 4.
package sigv4

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// Signer returns a function that signs a request, its body and all its headers
// with cfg's credentials. An empty region is cfg's.
func Signer(cfg aws.Config, now func() time.Time) func(r *http.Request, body []byte, service, region string) error {
	signer := v4.NewSigner()
	return func(r *http.Request, body []byte, service, region string) error {
		credentials, err := cfg.Credentials.Retrieve(r.Context())
		if err != nil {
			return fmt.Errorf("getting AWS credentials: %w", err)
		}
		sum := sha256.Sum256(body)
		return signer.SignHTTP(r.Context(), credentials, r, hex.EncodeToString(sum[:]), service, cmp.Or(region, cfg.Region), now())
	}
}
