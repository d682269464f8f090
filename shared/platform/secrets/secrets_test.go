package secrets_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/a2agate/a2agate/shared/platform/internal/awstest"
	"github.com/a2agate/a2agate/shared/platform/secrets"
)

func TestASecretIsItsText(t *testing.T) {
	read := secrets.Reader(secretsmanager.NewFromConfig(awstest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); string(body) {
		case `{"SecretId":"text"}`:
			fmt.Fprint(w, `{"SecretString":"value"}`)
		case `{"SecretId":"bytes"}`:
			fmt.Fprint(w, `{"SecretBinary":"AA=="}`)
		default:
			http.Error(w, `{"__type":"ResourceNotFoundException"}`, http.StatusBadRequest)
		}
	}))))
	for reference, want := range map[string]string{"text": "value <nil>", "bytes": "store it as plain text", "missing": "UpstreamSecretArns"} {
		if got := fmt.Sprintln(read(t.Context(), reference)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", reference, got, want)
		}
	}
}
