package docs_test

import (
	"bufio"
	"context"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// The manual's addresses, which a walk replaces with its own.
const (
	usualServer   = "http://127.0.0.1:8080"
	usualUpstream = "http://localhost:9000"
)

func TestLocalCommandsWork(t *testing.T) {
	t.Parallel()
	walkPages(t, false)
}

// walkPages runs, page by page, the blocks that need only a local server: either
// of the pages that use curl, or of the rest.
func walkPages(t *testing.T, withCurl bool) {
	walked := 0
	for _, p := range pages(t) {
		script, curl := "", false
		blocks := p.blocksIn("sh")
		for i, lines := range commandsOf(t, blocks) {
			if !slices.ContainsFunc(lines, needsMore) {
				script += blocks[i].text
				curl = curl || slices.ContainsFunc(lines, func(line []string) bool { return line[0] == "curl" })
			}
		}
		if script != "" && curl == withCurl {
			walked++
			t.Run(p.name, func(t *testing.T) { walk(t, prebuilt(script)) })
		}
	}
	if walked == 0 {
		t.Error("no page has commands to run")
	}
}

// needsMore reports whether a command needs more than a local server.
func needsMore(line []string) bool {
	local := func(word string) bool { return strings.HasPrefix(word+"/", usualServer+"/") || word == usualUpstream }
	switch line[0] {
	case "curl":
		return !slices.ContainsFunc(line, local)
	case "a2agate":
		elsewhere := func(word string) bool { return strings.Contains(word, "://") && !local(word) }
		return slices.ContainsFunc(line, elsewhere) || slices.Contains(line, "login") || len(line) > 2 && line[1] == "dev"
	}
	return line[0] != "cd" && line[0] != "sed"
}

// walk starts the local server where the script does, or else before it.
func walk(t *testing.T, script string) {
	script = strings.ReplaceAll(script, usualUpstream, startUpstream(t))
	dir := t.TempDir()
	if before, after, found := strings.Cut("\n"+script, "\na2agate dev\n"); found {
		dir, script = captures(`(.*)\n$`, shell(t, dir, before+"\npwd"))[0], after
	}
	shell(t, dir, strings.ReplaceAll(script, usualServer, startDev(t, dir)))
}

// assertions makes a line's comment its test. After "| field NAME" the comment is
// what the line prints, and with none it must print something. A comment that
// ends in "exit N" gives the line's exit code; any other line must succeed.
func assertions(script string) string {
	for _, rule := range [][2]string{
		{`(?m)^(\w.*\| field \w+) +# (\S+)$`, `got=$$($1); [ "$$got" = "$2" ] || fail "got '$$got', want $2"`},
		{`(?m)^(\w.*\| field \w+)$`, `got=$$($1); [ -n "$$got" ] || fail "the answer lacks the field"`},
		{`(?m)^(\w.*?) +# .*exit (\d+)$`, `got=0; $1 || got=$$?; [ $$got = $2 ] || fail "exit $$got, want $2"`},
	} {
		script = regexp.MustCompile(rule[0]).ReplaceAllString(script, rule[1])
	}
	return `fail() { echo "$1"; exit 1; }` + "\n" + script
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", assertions(script))
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = []string{
		"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true",
		"PATH=" + os.Getenv(binVariable) + string(filepath.ListSeparator) + os.Getenv("PATH"),
	}
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(out), `"error":`) {
		t.Fatalf("a command failed, or got an error for an answer: %v\n%s", err, out)
	}
	t.Logf("%s", out)
	return string(out)
}

func startDev(t *testing.T, dir string) string {
	t.Helper()
	cmd := a2agate(t, "dev", "--listen", "127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if base := captures(`Console +(\S+)/console`, lines.Text()); base != nil {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return base[0]
		}
	}
	t.Fatal("a2agate dev did not start")
	return ""
}

// startUpstream serves the agent that the reader already has.
func startUpstream(t *testing.T) string {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	mux.Handle("/.well-known/agent-card.json", a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Weather", Skills: []a2a.AgentSkill{{ID: "forecast"}},
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(server.URL+"/invoke", a2a.TransportProtocolJSONRPC)},
	}))
	mux.Handle("/invoke", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(a2asrv.AgentExecutorFunc(
		func(context.Context, *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
			return func(yield func(a2a.Event, error) bool) {
				yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("Sunny")), nil)
			}
		}))))
	return server.URL
}
