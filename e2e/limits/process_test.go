//go:build integration

package limits_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/lambdatest"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
)

const (
	kib       = 1 << 10
	mib       = 1 << 20
	memoryCap = 128 * mib
)

// A process is a running binary, and alice's way to it.
type process struct {
	*testing.T
	url, token string
	transport  http.RoundTripper
}

func build(t *testing.T, pkg string) string {
	binary := filepath.Join(t.TempDir(), "binary")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "../../"+pkg).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return binary
}

// environment leaves a process no way to AWS.
func environment(dir string) []string {
	return []string{
		"HOME=" + dir, "TMPDIR=" + dir, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		"AWS_ENDPOINT_URL=http://127.0.0.1:9", "AWS_EC2_METADATA_DISABLED=true",
	}
}

func attach(t *testing.T, pid int, issuer *localissuer.Issuer, url string, transport http.RoundTripper) *process {
	watchMemory(t, pid)
	token, err := issuer.Person("alice", []string{"support", "admins"}, time.Hour)
	must(t, err)
	return &process{T: t, url: url, token: token, transport: transport}
}

// startDev runs the local server with the sample agent, and more YAML after it.
func startDev(t *testing.T, binary, more string, env ...string) *process {
	dir := t.TempDir()
	for name, suffix := range map[string]string{"gate.yaml": more, "policy.cedar": ""} {
		text, err := os.ReadFile("../../agent/" + name)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), append(text, suffix...), 0o600))
	}
	command := exec.CommandContext(t.Context(), binary, "dev", "--listen", "127.0.0.1:0", "--config", "gate.yaml", "--data", "data")
	command.Dir, command.Env, command.Stderr = dir, append(environment(dir), env...), t.Output()
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the test's context has ended it
	for range 2000 {
		if url, _ := os.ReadFile(filepath.Join(dir, "data", "url")); len(url) > 0 {
			issuer, err := localissuer.Open(filepath.Join(dir, "data"))
			must(t, err)
			return attach(t, command.Process.Pid, issuer, string(url), http.DefaultTransport)
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("the server did not start")
	return nil
}

// startFunction runs the rpc function as `sam local` does, on stores of its own.
func startFunction(t *testing.T, binary string) *process {
	function, err := lambdatest.Start(binary, append(environment(t.TempDir()), "AWS_SAM_LOCAL=true"), io.Discard)
	must(t, err)
	t.Cleanup(function.Kill)
	return attach(t, function.PID(), localissuer.Public(), "http://127.0.0.1", function)
}

// watchMemory fails the test if the process passes the cap. It samples anonymous
// memory, as the kernel can take back the pages of the binary and of bbolt's file.
func watchMemory(t *testing.T, pid int) {
	var (
		peak     int
		sampling sync.WaitGroup
	)
	sampling.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, rest, _ := strings.Cut(string(status), "RssAnon:")
			var size int
			if _, err := fmt.Sscan(rest, &size); err == nil {
				peak = max(peak, size*kib)
			}
		}
	})
	t.Cleanup(func() {
		sampling.Wait()
		if t.Logf("peak: %d MiB", peak/mib); peak == 0 || peak > memoryCap {
			t.Errorf("the peak must be measured, and within %d MiB", memoryCap/mib)
		}
	})
}

func (p *process) post(path, body string) gatetest.Answer {
	p.Helper()
	request, err := http.NewRequestWithContext(p.Context(), http.MethodPost, p.url+path, strings.NewReader(body))
	must(p.T, err)
	request.Header.Set("Authorization", "Bearer "+p.token)
	request.Header.Set("Expect", "100-continue")
	response, err := p.transport.RoundTrip(request)
	must(p.T, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(p.T, err)
	return gatetest.Answer{Status: response.StatusCode, Body: answer}
}

// expect posts a body, and fails unless the answer holds the words.
func (p *process) expect(path, body, words string) gatetest.Answer {
	p.Helper()
	answer := p.post(path, body)
	if !strings.Contains(string(answer.Body), words) {
		p.Fatalf("want %q, got HTTP %d %.400s", words, answer.Status, answer.Body)
	}
	return answer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
