//go:build integration

package upstream_test

import (
	"bufio"
	"encoding/json"
	"iter"
	"os"
	"os/exec"
	"testing"
)

func init() {
	servers["js"] = serveJS
	clients["js"] = func(t *testing.T, url, token string) client { return dialJS(t, url, token, "JSONRPC") }
	clients["js-rest"] = func(t *testing.T, url, token string) client { return dialJS(t, url, token, "HTTP+JSON") }
}

// node runs a script of e2e/peers until the test ends, and returns its output.
func node(t *testing.T, token string, args ...string) *bufio.Scanner {
	if _, err := os.Stat("../peers/node_modules"); err != nil {
		t.Fatal("the JavaScript SDK is not installed; run make integration, or npm ci in e2e/peers")
	}
	command := exec.CommandContext(t.Context(), "node", args...)
	command.Dir, command.Env, command.Stderr = "../peers", append(os.Environ(), "TOKEN="+token), t.Output()
	if _, err := command.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() }) // the test's context has ended it
	return bufio.NewScanner(out)
}

func serveJS(t *testing.T) string {
	lines := node(t, "", "server.mjs")
	if !lines.Scan() {
		t.Fatal("the server did not start")
	}
	return lines.Text()
}

func dialJS(t *testing.T, url, token, binding string) client {
	return func(operation, task, text string) iter.Seq[sight] {
		return func(yield func(sight) bool) {
			for lines := node(t, token, "client.mjs", url, binding, operation, task, text); lines.Scan(); {
				var s sight
				if err := json.Unmarshal(lines.Bytes(), &s); err != nil {
					t.Fatalf("%v: %s", err, lines.Bytes())
				}
				if !yield(s) {
					return
				}
			}
		}
	}
}
