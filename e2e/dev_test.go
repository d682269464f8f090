package e2e_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/cli"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

// asCommand makes the test binary act as cmd/a2agate, which saves building that.
const asCommand = "A2AGATE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		cli.Main(agent.Project())
		return
	}
	m.Run()
}

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0"), os.Stderr
	return cmd
}

// serve runs `a2agate dev` while use is given the curl line that it printed.
func serve(t *testing.T, data string, use func(line string)) {
	t.Helper()
	cmd := command(t, "dev", "--listen", "127.0.0.1:0", "--data", data)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	for !strings.HasPrefix(lines.Text(), "curl ") {
		if !lines.Scan() {
			t.Fatalf("no curl line was printed: %v", cmd.Wait())
		}
	}
	use(lines.Text())
	must(t, cmd.Process.Signal(os.Interrupt))
	must(t, cmd.Wait())
}

// paste runs a curl line in a shell, or where there is no curl sends the same request.
func paste(t *testing.T, line string) gatetest.Answer {
	t.Helper()
	if _, err := exec.LookPath("curl"); err == nil {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		cmd.Env = append(os.Environ(), "no_proxy=127.0.0.1")
		body, err := cmd.Output()
		must(t, err)
		return gatetest.Answer{Body: body}
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.Fields(line)[1],
		strings.NewReader(regexp.MustCompile(`-d '(.*)'`).FindStringSubmatch(line)[1]))
	must(t, err)
	for _, header := range regexp.MustCompile(`-H '(.*?): (.*?)'`).FindAllStringSubmatch(line, -1) {
		request.Header.Set(header[1], header[2])
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return gatetest.Answer{Body: body}
}

func TestTheLocalServerKeepsItsDataAcrossARestart(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	var sent gatetest.Answer
	serve(t, data, func(line string) { sent = want(t, paste(t, line), state, completed, output+".text", "Hello") })
	token, err := command(t, "token", "alice", "--data", data).Output()
	must(t, err)
	serve(t, data, func(line string) {
		get := "curl " + strings.Fields(line)[1] + " -H 'Content-Type: application/json' -H 'Authorization: Bearer " + strings.TrimSpace(string(token)) +
			`' -d '{"jsonrpc":"2.0","id":1,"method":"GetTask","params":` + byID(sent.Get(taskID)) + `}'`
		want(t, paste(t, get), "result", sent.Get("result.task"))
	})
}
