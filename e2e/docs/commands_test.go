package docs_test

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	// The tests run these through the binary; the import makes `go test` notice a change.
	_ "github.com/a2agate/a2agate/cli"
)

// binVariable names the folder that holds the built command.
const binVariable = "A2AGATE_TEST_BIN"

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "a2agate-docs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if out, err := exec.Command("go", "build", "-o", dir, root+"/cmd/a2agate").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
	if err := os.Setenv(binVariable, dir); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func a2agate(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(os.Getenv(binVariable), "a2agate"), args...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	return cmd
}

func prebuilt(text string) string {
	return strings.ReplaceAll(text, "go run ./cmd/a2agate", "a2agate")
}

// recorders stand for every program that the manual may start. With nothing on
// the PATH, any other fails the test until it is listed here. A record is one
// write, because the programs of a pipeline run side by side.
const recorders = `PATH=/nonexistent
record() { printf '%s\036' "$(printf '%s\037' "$@")" >&3; }
for name in a2agate aws cd curl git go jq make pytest read sam sed; do eval "$name() { record $name \"\$@\"; }"; done
`

// commandsOf returns, for each block, the command lines that a shell makes of
// it after the blocks before it. It starts none of them.
func commandsOf(t *testing.T, blocks []block) [][][]string {
	t.Helper()
	script := recorders
	for _, b := range blocks {
		script += prebuilt(b.text) + "\nprintf '\\035' >&3\n"
	}
	var records, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", "exec 3>&1 >/dev/null\n"+script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.TempDir(), []string{}, &records, &stderr
	if err := cmd.Run(); err != nil || stderr.Len() > 0 {
		t.Fatalf("the commands of %v do not parse, or no rule covers one: %v\n%s", blocks, err, &stderr)
	}
	all := make([][][]string, len(blocks))
	for i, ofBlock := range terminated(records.String(), "\035") {
		for _, line := range terminated(ofBlock, "\036") {
			all[i] = append(all[i], terminated(line, "\037"))
		}
	}
	return all
}

func terminated(text, end string) []string {
	parts := strings.Split(text, end)
	return parts[:len(parts)-1]
}

// inlineCommands returns the commands that a page's sentences and tables quote.
func (p page) inlineCommands() (all []block) {
	command := regexp.MustCompile(`^(a2agate|make|sam|go test|go run) `)
	for _, span := range captures("`([^`]+)`", p.prose) {
		if command.MatchString(span) {
			all = append(all, block{page: p.name, text: strings.ReplaceAll(span, "\n", " ")})
		}
	}
	return all
}

func TestCommandsNameOnlyWhatExists(t *testing.T) {
	t.Parallel()
	if a2agate(t, "send", "--no-such-flag", "--help").Run() == nil {
		t.Fatal("--help hides a mistake, so it cannot check a command line")
	}
	for _, p := range pages(t) {
		t.Run(p.name, func(t *testing.T) {
			for _, line := range slices.Concat(commandsOf(t, slices.Concat(p.blocksIn("sh"), p.inlineCommands()))...) {
				checkCommand(t, line)
			}
		})
	}
}

func checkCommand(t *testing.T, line []string) {
	t.Helper()
	text := strings.Join(line, " ")
	among := func(known []string, names ...string) {
		t.Helper()
		for _, name := range names {
			if !slices.Contains(known, name) {
				t.Errorf("%s: there is no %s", text, name)
			}
		}
	}
	switch line[0] {
	case "a2agate":
		if out, err := a2agate(t, append(line[1:], "--help")...).CombinedOutput(); err != nil {
			t.Errorf("%s: %s", text, out)
		}
	case "make":
		among(captures(`(?m)^([a-z-]+):`, read(t, "Makefile")), captures(`^make ([a-z-]+)`, text)...)
	case "aws":
		among(templateKeys(t, "Outputs"), captures(`OutputKey=='(\w*)'`, text)...)
	case "sam":
		among(templateKeys(t, "Parameters"), captures(` (\w+)=`, text)...)
		among(templateKeys(t, "Resources"), captures(` (\w+Function)\b`, text)...)
		among(glob(t, "events/*/*"), captures(` -e (\S+)`, text)...)
		among(captures(`(?m)^\[(\w+)\.`, read(t, "samconfig.toml")), captures(`--config-env (\S+)`, text)...)
	case "go":
		for _, dir := range captures(` (\./[\w/]*)`, text) {
			if dir = path.Clean(dir); len(glob(t, path.Join(dir, "*.go"))) == 0 && !strings.Contains(text, dir+"/...") {
				t.Errorf("%s: there is no package %s", text, dir)
				continue
			}
			for _, pattern := range captures(`-run[ =]([^ /]+)`, text) {
				if pattern != "^$" && !slices.ContainsFunc(testsUnder(t, dir), regexp.MustCompile(pattern).MatchString) {
					t.Errorf("%s: no test matches", text)
				}
			}
		}
	}
}
