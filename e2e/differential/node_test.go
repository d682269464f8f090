//go:build integration

package differential_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
)

func TestTheJavaScriptServerReadsWhatTheGateRead(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	node := exec.CommandContext(t.Context(), "node", "witness.mjs")
	node.Dir, node.Stderr = "../peers", t.Output()
	_, err := node.StdinPipe()
	must(err)
	out, err := node.StdoutPipe()
	must(err)
	must(node.Start())
	t.Cleanup(func() { _ = node.Wait() }) // the test's context has ended it
	var url string
	if _, err := fmt.Fscan(out, &url); err != nil {
		t.Fatal("the server did not start; run make integration, or npm ci in e2e/peers")
	}
	peer{a2a.V1, func(body []byte) (string, []byte) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
		must(err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "A2a-Version": {"1.0"}}
		response, err := http.DefaultClient.Do(request)
		must(err)
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body) // so that the connection is kept
		handler, encoded, _ := strings.Cut(response.Header.Get("Seen"), " ")
		params, err := base64.StdEncoding.DecodeString(encoded)
		must(err)
		return handler, params
	}}.agrees(t)
}
