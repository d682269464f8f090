package cli_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSendAndTasks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server, _ := u.dev()
	if got := u.run(0, asAlice("send", "Hello", "there")...).stdout; got != "Hello there\n" {
		t.Errorf("got %q", got)
	}
	server.await(`allowed.*alice|alice.*allowed`)
	u.run(0, asAlice("send", "--agent", "triage", "--json", "Hi")...).says(`"text":"Hi"`, `TASK_STATE_COMPLETED`)
	u.run(3, "send", "Hello").says(`--as NAME`)
	u.run(4, "send", "Hello", "--as", "bob").says(`ACCESS_DENIED`)
	u.run(2, asAlice("send")...).says(`nothing to send`)
	u.run(2, asAlice("send", "--params", "[1]")...).says(`JSON object`)
	u.write("note.json", "{}")
	u.run(0, asAlice("send", "--file", "note.json")...).says(`note.json, application/json, 2 bytes`)
	u.run(0, asAlice("send", "--params", `{"n": 9007199254740993}`)...).says(`{"n":9007199254740993}`)
	u.run(0, "send", "--skill", "text/count", "--params", `{"to":3}`, "--token", u.run(0, "token", "--client", "ci", "--scope", "triage").word()).says(`^123\n`)

	asked := u.run(7, asAlice("send", "--skill", "tickets/escalate")...).says(`Which priority`)
	task := asked.find(`--task (\S+)\x60`)
	u.run(7, asAlice("tasks", "watch", task)...)
	u.run(0, asAlice("tasks", "--state", "input-required")...).says(`^ID.*\n` + task + ` +input-required.*\n$`)
	u.run(0, asAlice("send", "--task", task, "--params", `{"priority":"high"}`)...).says(`"priority":"high"`)
	u.run(0, asAlice("tasks", "get", task)...).says(`completed`, `"by":"alice"`)
	u.run(0, asAlice("tasks", "watch", task)...).says(`"by":"alice"`)
	u.run(5, "tasks", "get", task, "--as", "bob")
	conversation := asked.find(`conversation (\S+)`)
	u.run(0, asAlice("send", "--context", conversation, "More")...).says(`conversation ` + conversation)
	u.run(0, asAlice("tasks", "list", "--limit", "1")...).says(`There are more`)

	u.run(0, asAlice("tasks", "--context", conversation)...).says(`^ID.*\n(.*\n){2}$`)

	slow := u.run(0, asAlice("send", "--no-wait", "--skill", "text/count", "--params", `{"to":60,"delayMs":1000}`)...).word()
	u.start(asAlice("tasks", "watch", slow)...).await(`(?m)^1`) // long before the task ends
	u.run(0, asAlice("tasks", "cancel", slow, "--json")...).says(`TASK_STATE_CANCELED`)
	u.run(6, asAlice("tasks", "watch", slow)...)
}

func TestServersTextCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.dev()
	const text = "a\x1b[2J\u009b\u202e\rb"
	for _, args := range [][]string{{"send", text}, {"send", "--json", text}, {"send", "--params", `{"a":"\u001b` + "\u009b" + `"}`}} {
		if r := u.run(0, asAlice(args...)...).says(`\\u001b`); strings.ContainsAny(r.stdout+r.stderr, "\x1b\u009b\u202e\r") {
			t.Errorf("%q printed %q", args, r.stdout)
		}
	}
}

func TestADelegationFromKeyToRevocation(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.dev()
	alice := func(args string) result { t.Helper(); return u.run(0, asAlice(strings.Fields(args)...)...) }
	with := func(credential string, code int, args string) result {
		t.Helper()
		return u.run(code, append(strings.Fields(args), "--token", credential)...)
	}
	alice("whoami").says(`caller +alice`)
	u.run(4, "agents", "register", "helper", "--as", "bob")
	alice("agents register helper --delegable --token-audience https://other.example.com").says(`delegable +yes`)
	alice("agents register second --delegable")
	alice("agents update helper --name Helper").says(`name +Helper`, `delegable +yes`)
	alice("agents").says(`helper +Helper`, `triage`)
	u.run(2, asAlice("keys", "create", "helper", "--scope", "")...).says(`--scope has an empty value`)
	key := alice("keys create helper --expires 2d").word()

	request := with(key, 0, "delegations request alice --scope triage:* --json").id()
	alice("delegations deny " + request).says(`denied`)
	request = with(key, 0, "delegations request alice --scope * --json").id()
	alice("delegations approve "+request+" --scope triage:use").says(`active`, `scopes +triage:use`)
	delegation := alice("delegations grant helper --scope tickets:* --scope triage:* --confirm tickets:* --handoff-to second --json").id()
	session := with(key, 0, "delegations assume "+delegation).word()
	with(session, 0, "delegations hand-off second --scope triage:use").says(`parent +` + delegation)
	with(session, 0, "delegations token https://other.example.com --scope triage:use").says(`^eyJ`)

	const escalate = `send --skill tickets/escalate --params {"priority":"%"}`
	confirmation := with(session, 7, escalate).find(`approve (\S+)\x60`)
	alice("confirmations").says(confirmation + `.*"priority":"%"`)
	alice("confirmations get " + confirmation).says(`tickets:escalate`)
	alice("confirmations approve " + confirmation)
	with(session, 0, escalate).says(`"by":"alice"`)
	alice("confirmations deny " + with(session, 7, escalate).find(`approve (\S+)\x60`)).says(`denied`)
	alice("activity").says(`helper +triage .*tickets/escalate +allowed`)

	alice("delegations revoke " + delegation)
	alice("delegations get " + delegation).says(`revoked`)
	alice("delegations list --json").says(`^\[{"id"`)
	with(session, 3, escalate)
	alice("agents suspend helper").says(`suspended +yes`)
	with(key, 3, "whoami")
	alice("agents resume helper")
	alice("keys revoke helper " + alice("keys list helper").find(`\n(\S+)`))
	with(key, 3, "whoami")
	alice("people disable bob").says(`disabled +yes`)
	alice("people enable bob")
	alice("people get bob").says(`disabled +no`)
	alice("agents delete second")
	u.run(5, asAlice("agents", "get", "second")...)
	alice("agents suspend-all").says(`helper`)
}

func TestDevReloadsAndKeepsItsTasks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.copySample(unchanged)
	server, _ := u.dev()
	running := u.start(asAlice("send", "--skill", "text/count", "--params", `{"to":5,"delayMs":500}`)...)
	running.await(`(?m)^1`)
	u.run(4, "send", "Hello", "--as", "bob")

	u.write("agent/policy.cedar", `permit (principal, action, resource);`)
	server.await(`Reloaded agent/gate.yaml`)
	u.run(0, "send", "Hello", "--as", "bob")
	u.write("agent/gate.yaml", "agnets: []")
	server.await(`agent/gate.yaml:1: unknown key(?s).*last good`)
	u.run(0, "send", "Hello", "--as", "bob")
	u.write("agent/gate.yaml", strings.Replace(read(t, "../../agent/gate.yaml"), "root: true", "", 1))
	server.await(`(?s)last good.*Reloaded`)
	u.run(0, "send", "Hello", "--as", "bob", "--agent", "triage")
	u.run(1, "send", "Hello", "--as", "bob").says(`--agent`)
	running.await(`12345`)
	must(t, running.cmd.Wait())
}

func TestDevKeepsALargeMessageInAFileWhenKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server, _ := u.dev()
	texts := map[string]string{}
	for files, size := range []int{31 << 10, 33 << 10} {
		text := strings.Repeat("a", size) + "z"
		texts[u.run(0, asAlice("send", text)...).find(`(?i)task ([0-9a-z_-]+)`)] = text
		if found, _ := filepath.Glob(filepath.Join(u.dir, ".a2agate", "blobs", "*")); len(found) != files {
			t.Errorf("after %d bytes there are %d files", size, len(found))
		}
	}
	must(t, server.cmd.Process.Kill())
	_ = server.cmd.Wait()
	u.dev()
	for task, text := range texts {
		if !strings.Contains(u.run(0, asAlice("tasks", "get", task)...).stdout, text) {
			t.Errorf("the text of %d bytes is not whole", len(text))
		}
	}
}

func TestDevPrintsJSON(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := u.start("dev", "--listen", "127.0.0.1:0", "--json")
	u.run(4, "send", "Hello", "--as", "bob", "--url", server.await(`^{"url":"(.*)"}`))
	server.await(`\n{.*"ACCESS_DENIED".*}\n`)
}

func TestDevAnswersOnlyToLoopbackNames(t *testing.T) {
	t.Parallel()
	_, base := newUser(t).dev()
	for host, want := range map[string]int{"localhost:1": 200, "[::1]": 200, "rebound.example.com": 421, "127.0.0.1.example.com": 421, "192.0.2.1": 421} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"/.well-known/jwks.json", nil)
		must(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("Host %s: got %d, want %d", host, response.StatusCode, want)
		}
	}
}

// paste runs the curl line that dev printed.
func (p *process) paste() result {
	p.t.Helper()
	if _, err := exec.LookPath("curl"); err != nil {
		p.t.Skip("there is no curl")
	}
	answer, err := exec.CommandContext(p.t.Context(), "sh", "-c", p.await(`(?m)^curl .*'\n`)).Output()
	must(p.t, err)
	return result{t: p.t, stdout: string(answer)}
}

func TestTheCurlLineFitsTheConfiguredAgent(t *testing.T) {
	t.Parallel()
	const head = "organization: {id: o}\npolicy: policy.cedar\nagents:\n  - id: a\n    sponsor: s\n"
	for name, agent := range map[string]string{
		"a group with a quote":   "    skills: [{id: text/count, public: true}, {id: text/echo, action: x}]",
		"clients only, over 0.3": "    protocols: [0.3]\n    skills: [{id: text/echo, scopes: [a, b]}]",
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.write("agent/gate.yaml", head+agent)
			u.write("agent/policy.cedar", `permit (principal in Group::"o'clock", action, resource);`)
			server, _ := u.dev()
			server.paste().says(`(?i)completed`)
		})
	}
}

func TestACredentialStaysOnItsOrigin(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other origin was called") }))
	defer elsewhere.Close()
	stack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/.well-known/agent-card.json":
			_, _ = w.Write([]byte(`{"url":"` + elsewhere.URL + `"}`))
		case "/moved/.well-known/agent-card.json":
			_, _ = w.Write([]byte(`{"url":"http://` + r.Host + `/a2a"}`))
		default:
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		}
	}))
	u.env = []string{"A2AGATE_TOKEN=secret", "A2AGATE_URL=" + stack.URL, "HTTP_PROXY=" + elsewhere.URL, "HTTPS_PROXY=" + elsewhere.URL}
	u.run(1, "send", "Hello").says(`another origin`)
	u.run(1, "send", "Hello", "--url", stack.URL+"/moved").says(`307`)
	u.run(1, "agents").says(`307`)
	u.run(2, "agents", "--url", "http://stack.invalid").says(`loopback only`)
	u.run(2, "agents", "--url", "https://stack.invalid", "--as", "alice").says(`local server only`)
	stack.Close()
	u.run(8, "agents")
	u.run(8, "send", "Hello")
}
