package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/a2agate/a2agate/shared/app"
)

const (
	cardPath = "/.well-known/agent-card.json"
	// triage is the sample agent, as an entry of gate.yaml whose skills may be added to.
	triage = `  - id: triage
    root: true
    sponsor: alice
    message: {action: "triage:use", scopes: [triage]}
    defaultSkill: text/echo
    skills:
      - {id: text/echo, public: true}
      - {id: text/count, action: "triage:use", scopes: [triage]}
      - {id: tickets/escalate, action: "tickets:escalate", scopes: [tickets]}
`
)

// A feature is a row with no rival.
type feature struct {
	name string
	side
}

func (b *bench) wide() {
	product, peer := b.product("cmd/a2agate"), b.binary("bench/gopeer")
	b.binary("cmd/a2agate")
	b.binary("bench/probe")
	b.pin()
	defer func(span time.Duration) { b.span = span }(b.span)
	b.span /= 5

	upstream := b.serve(freeAddress(), nil, peer)
	everything := project{config: "push: {allowHosts: [127.0.0.1]}\n" + configHead + triage + fronting(upstream.url), policy: supportMayDo}
	gate := b.dev(product, everything)
	b.interfaces(gate)

	table := b.sheet("Other features", "Microseconds of CPU: the server's, or for verifying and the command line, the caller's.", "Feature", "CPU")
	for _, features := range [][]feature{b.taskFeatures(gate), b.iamFeatures(gate), b.commands(gate, everything)} {
		for _, f := range features {
			if b.wants(f.name) {
				table.row(f.name, b.race(f.name, f.side)[0])
			}
		}
	}
	table.end()
	b.growth()
}

func (b *bench) interfaces(gate *server) {
	table := b.sheet("Every interface", "Microseconds of the server's CPU. The text has escapes and several scripts. The upstream is a2a-go, on 1.0.",
		"Request", "JSON-RPC 1.0", "JSON-RPC 0.3", "HTTP+JSON")
	defer table.end()
	small, large := awkward(700), awkward(300_000)
	for _, agent := range []struct{ name, path string }{{"Hosted", ""}, {"Upstream", frontPath}} {
		for _, row := range []struct {
			name string
			work func(*client) func()
		}{
			{"send, 700 B", func(c *client) func() { return c.echoing(small) }},
			{"send, 300 kB", func(c *client) func() { return c.echoing(large) }},
			{"send, 2,000 values", func(c *client) func() { return c.echoing(values(2000)) }},
			{"get, 700 B", func(c *client) func() { return c.getting(small) }},
			{"get, 300 kB", func(c *client) func() { return c.getting(large) }},
			{"stream, 30 chunks", func(c *client) func() { return c.counting(30) }},
		} {
			name := agent.name + " " + row.name
			if !b.wants(name) {
				continue
			}
			var sides []side
			for _, w := range []wire{rpc10, rpc03, rest} {
				c := b.alice(gate.url + agent.path)
				c.wire = w
				sides = append(sides, gate.doing(row.work(c)))
			}
			cost := b.race(name, sides...)
			table.row(name, cost[0], cost[1], cost[2])
		}
	}
}

func (b *bench) taskFeatures(gate *server) []feature {
	alice, small := b.alice(gate.url), prose(200)
	ask, answer := skill("tickets/escalate", `{}`), skill("tickets/escalate", `{"priority":"high"}`)
	waiting, repeated := alice.send(ask).in("INPUT_REQUIRED").ID, alice.message(small)
	listing := func(path string, w wire) side {
		c := b.client(gate.url+path, b.issuer.person(fmt.Sprint("lister", w)))
		c.wire = w
		for range 50 {
			c.echo(small)
		}
		return gate.doing(func() { c.list("", 50) })
	}
	old, stranger, outsider := b.alice(gate.url), b.client(gate.url, ""), b.client(gate.url, must(b.issuer.Person("bob", nil, time.Hour)))
	old.wire = rpc03
	return []feature{
		{"Ask for input, then follow up", gate.doing(func() { alice.send(answer.following(alice.send(ask).in("INPUT_REQUIRED").ID)).in("COMPLETED") })},
		{"Ask for input, then cancel", gate.doing(func() { alice.decode(alice.rpc("CancelTask", byID(alice.send(ask).ID))).in("CANCELED") })},
		{"A repeated messageId", gate.doing(func() { alice.decode(alice.rpc("SendMessage", repeated)).echoes(small) })},
		{"Send in the background, then subscribe", gate.doing(func() { background(alice) })},
		{"Create, read and delete a push configuration", gate.doing(func() {
			config := fmt.Sprintf(`{"taskId":%q,"id":"hook"`, waiting)
			contains(alice.rpc("CreateTaskPushNotificationConfig", config+`,"url":"`+gate.url+`/hook"}`), "/hook")
			contains(alice.rpc("GetTaskPushNotificationConfig", config+"}"), "/hook")
			contains(alice.rpc("DeleteTaskPushNotificationConfig", config+"}"), `"result"`)
		})},
		{"List 50 tasks, JSON-RPC", listing("", rpc10)},
		{"List 50 tasks, HTTP+JSON", listing("", rest)},
		{"List 50 tasks, upstream", listing(frontPath, rpc10)},
		{"Refuse: no credential", gate.doing(func() {
			stranger.do(http.StatusUnauthorized, http.MethodPost, "/a2a", rpcBody("SendMessage", stranger.message(small)))
		})},
		{"Refuse: not allowed", gate.doing(func() {
			outsider.do(http.StatusForbidden, http.MethodPost, "/a2a", rpcBody("SendMessage", outsider.message(ask)))
		})},
		{"Serve the card, 1.0", gate.doing(func() { contains(alice.get(cardPath), `"signatures"`) })},
		{"Serve the card, 0.3", gate.doing(func() { contains(old.get(cardPath), `"preferredTransport"`) })},
		{"Serve the extended card", gate.doing(func() { contains(alice.rpc("GetExtendedAgentCard", "{}"), "tickets/escalate") })},
		{"Serve the keys", gate.doing(func() { contains(alice.get(app.JWKSPath), `"kid"`) })},
	}
}

// background runs a task in the worker, and follows it to its end.
func background(c *client) {
	count := skill("text/count", `{"to":2,"delayMs":20}`)
	count.request = `"configuration":{"returnImmediately":true},`
	id := c.send(count).ID
	c.rpc("SubscribeToTask", byID(id)) // It is refused if the task has ended already.
	c.task(id).in("COMPLETED")
}

func (b *bench) commands(gate *server, p project) []feature {
	binary := b.binary("cmd/a2agate")
	running := func(want string, args ...string) side {
		var total time.Duration
		return side{clock: func() time.Duration { return total }, do: func() {
			cmd := exec.CommandContext(b.ctx, binary, args...)
			cmd.Dir, cmd.Env = b.scratch, []string{"HOME=" + b.scratch, "A2AGATE_URL=" + gate.url, "A2AGATE_TOKEN=" + b.issuer.person("alice")}
			output, err := cmd.CombinedOutput()
			expect(err == nil, "%v: %v\n%s", cmd, err, output)
			contains(output, want)
			total += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}}
	}
	return []feature{
		{"a2agate --help", running("Usage", "--help")},
		{"a2agate token", running("eyJ", "token", "alice", "--data", b.scratch)},
		{"a2agate check", running("gate.yaml", "check", "--config", b.write(p))},
		{"a2agate send", running("Good morning", "send", "Good morning")},
		{"a2agate card verify", running("triage", "card", "verify", gate.url, "--trust", gate.url)},
		{"a2agate dev, to its first answer", b.starting(binary, project{})},
	}
}

// starting charges a local server with its CPU up to its first answer.
func (b *bench) starting(binary string, p project) side {
	var total time.Duration
	return side{clock: func() time.Duration { return total }, do: func() {
		defer b.scope()()
		s := b.dev(binary, p)
		b.alice(s.url).echo(prose(200))
		total += s.cpu()
	}}
}

func self() process { return process{pid: os.Getpid()} }
