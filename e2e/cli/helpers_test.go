// Package cli_test runs the real a2agate binary, as a user does.
package cli_test

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	// The tests run these through the binary; the import makes `go test` notice a change.
	_ "github.com/a2agate/a2agate/cli"
)

const binaryVariable = "A2AGATE_TEST_BINARY"

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "a2agate")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "a2agate")
	if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/a2agate").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
	if err := os.Setenv(binaryVariable, binary); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user has a working folder and a home of their own.
type user struct {
	t                 *testing.T
	binary, dir, home string
	env               []string
}

func newUser(t *testing.T) *user {
	return &user{t: t, binary: os.Getenv(binaryVariable), dir: t.TempDir(), home: t.TempDir()}
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), u.binary, args...)
	cmd.Dir, cmd.Env = u.dir, append([]string{"HOME=" + u.home, "AWS_EC2_METADATA_DISABLED=true"}, u.env...)
	return cmd
}

type result struct {
	t              *testing.T
	stdout, stderr string
}

// run requires an exit code.
func (u *user) run(code int, args ...string) result {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(u.t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		u.t.Fatalf("%q exited with %d, want %d:\n%s%s", args, got, code, &stdout, &stderr)
	}
	return result{u.t, stdout.String(), stderr.String()}
}

// says requires each pattern in what was printed.
func (r result) says(patterns ...string) result {
	r.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(r.stdout + r.stderr) {
			r.t.Fatalf("want %q in:\n%s%s", pattern, r.stdout, r.stderr)
		}
	}
	return r
}

func (r result) word() string { return strings.TrimSpace(r.stdout) }

func (r result) id() string {
	r.t.Helper()
	var thing struct {
		ID string `json:"id"`
	}
	must(r.t, json.Unmarshal([]byte(r.stdout), &thing))
	return thing.ID
}

func (r result) find(pattern string) string {
	r.t.Helper()
	r.says(pattern)
	return regexp.MustCompile(pattern).FindStringSubmatch(r.stdout + r.stderr)[1]
}

// write replaces a file whole, as editors do.
func (u *user) write(name, content string) {
	path := filepath.Join(u.dir, name)
	must(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(u.t, os.WriteFile(path+".new", []byte(content), 0o600))
	must(u.t, os.Rename(path+".new", path))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

// copySample puts the sample's two files in agent/, each through edit.
func (u *user) copySample(edit func(string) string) {
	for _, name := range []string{"agent/gate.yaml", "agent/policy.cedar"} {
		u.write(name, edit(read(u.t, "../..", name)))
	}
}

// A process is a command that is still running.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	mu   sync.Mutex
	text strings.Builder
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(b)
}

func (u *user) start(args ...string) *process {
	p := &process{t: u.t, cmd: u.command(args...)}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	must(u.t, p.cmd.Start())
	u.t.Cleanup(func() { _ = p.cmd.Wait() }) // the test's context has ended it
	return p
}

// await returns the last group of a pattern, once that has been printed.
func (p *process) await(pattern string) string {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		p.mu.Lock()
		text := p.text.String()
		p.mu.Unlock()
		if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			return match[len(match)-1]
		} else if time.Now().After(deadline) || strings.Contains("\n"+text, "\na2agate: ") {
			p.t.Fatalf("want %q in:\n%s", pattern, text)
		}
	}
}

// dev starts the local server, and returns its URL too.
func (u *user) dev() (*process, string) {
	u.t.Helper()
	p := u.start("dev", "--listen", "127.0.0.1:0")
	return p, p.await(`Console +(\S+)/console`)
}

func asAlice(args ...string) []string {
	return append(args, "--as", "alice", "--group", "support", "--group", "admins")
}
