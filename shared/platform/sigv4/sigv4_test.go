package sigv4_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/internal/awstest"
	"github.com/a2agate/a2agate/shared/platform/sigv4"
)

func TestTheSignatureCoversTheBodyAndTheCaller(t *testing.T) {
	cfg := awstest.Serve(t, http.NotFoundHandler())
	sign := sigv4.Signer(cfg, func() time.Time { return time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC) })
	seen := map[string]bool{}
	for _, c := range []struct{ body, owner, region, scope string }{
		{"{}", "alice", "", "us-east-1"}, {"[]", "alice", "", "us-east-1"}, {"{}", "bob", "", "us-east-1"}, {"{}", "alice", "eu-west-1", "eu-west-1"},
	} {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, *cfg.BaseEndpoint, strings.NewReader(c.body))
		if err != nil {
			t.Fatal(err)
		}
		r.Header.Set("A2agate-Owner", c.owner)
		err = sign(r, []byte(c.body), "lambda", c.region)
		got := r.Header.Get("Authorization")
		if err != nil || seen[got] || !strings.Contains(got, "Credential=test/20270102/"+c.scope+"/lambda/aws4_request") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
		seen[got] = true
	}
}
