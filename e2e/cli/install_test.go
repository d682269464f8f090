//go:build integration

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// tool runs a program with the tester's own environment, and more.
func tool(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// serveOwnProject builds the project in the user's folder, and calls its own local server.
func (u *user) serveOwnProject(env []string) {
	bin := u.t.TempDir()
	tool(u.t, u.dir, env, "go", "build", "-o", bin, "./cmd/a2agate")
	u.binary = filepath.Join(bin, "a2agate")
	u.dev()
	u.run(0, asAlice("send", "Hello")...).says(`^Hello`)
}

func TestAProjectFromACheckoutBuildsAndServes(t *testing.T) {
	u, offline := newUser(t), []string{"GOPROXY=off"}
	u.run(0, "init", ".", "--module", "example.com/acme/desk")
	tool(t, u.dir, offline, "go", "vet", "./...")
	if plan := tool(t, u.dir, offline, "make", "-n", "build", "dev", "deploy"); !strings.Contains(plan, "sam deploy") {
		t.Errorf("make would run:\n%s", plan)
	}
	u.serveOwnProject(offline)
	u.copySample(strings.NewReplacer("text/count", "text/sum").Replace)
	u.run(1, "check").says(`text/sum, which has no code`)

	fronting := newUser(t)
	fronting.run(0, "init", ".", "--upstream", upstreamWith(t, `"url":"http://localhost/"`, ""))
	tool(t, fronting.dir, offline, "go", "vet", "./agent")
}

func TestInstalledFromALocalGitURL(t *testing.T) {
	root, err := filepath.Abs("../..")
	must(t, err)
	repository, bin, cache := t.TempDir(), t.TempDir(), t.TempDir()
	// The repository holds the working tree as it is now.
	git := []string{"git", "--git-dir", repository, "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	tool(t, repository, nil, "git", "init", "--bare", "--quiet")
	tool(t, root, nil, append(git, "add", ".")...)
	tool(t, root, nil, append(git, "commit", "--quiet", "--message", "test")...)

	// A module cache of its own keeps this version out of the real one, which serves the dependencies.
	tool(t, root, nil, "go", "mod", "download")
	env := []string{
		"GOMODCACHE=" + cache, "GOFLAGS=-modcacherw", "GOBIN=" + bin, "GOSUMDB=off", "GOPRIVATE=github.com/a2agate",
		"GOPROXY=file://" + tool(t, root, nil, "go", "env", "GOMODCACHE") + "/cache/download," + tool(t, root, nil, "go", "env", "GOPROXY"),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/a2agate/a2agate",
		"GIT_ALLOW_PROTOCOL=file",
	}
	tool(t, bin, env, "go", "install", "github.com/a2agate/a2agate/cmd/a2agate@latest")

	u := newUser(t)
	u.binary = filepath.Join(bin, "a2agate")
	u.dev()
	u.run(0, asAlice("send", "Hello")...).says(`^Hello`)

	u.dir = t.TempDir()
	u.run(0, "init", ".").says(`on a2agate v\d`)
	if strings.Contains(read(t, u.dir, "go.mod"), "replace") {
		t.Error("go.mod has a replace line")
	}
	u.serveOwnProject(env)
}
