package main

import (
	"os"
	"os/exec"
	"time"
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
	probe := b.binary("bench/probe")
	b.pin()
	defer func(span time.Duration) { b.span = span }(b.span)
	b.span /= 5

	upstreams := fronting("front", b.serve(freeAddress(), nil, peer).url, "1.0") + fronting("old", b.serve(freeAddress(), []string{"PROTOCOL=0.3"}, peer).url, "0.3")
	everything := project{config: "push: {allowHosts: [127.0.0.1]}\n" + configHead + triage + upstreams, policy: supportMayDo}
	gate := b.dev(product, everything)
	b.interfaces(gate)

	table := b.sheet("Other features", "Microseconds of CPU: the server's, or for verifying and the command line, the caller's.", "Feature", "CPU")
	for _, features := range [][]feature{b.taskFeatures(gate), b.rewriting(probe), b.iamFeatures(gate), b.commands(gate, everything)} {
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
	table := b.sheet("Every interface", "Microseconds of the server's CPU. The text has escapes and several scripts. The upstreams are a2a-go.",
		"Request", "JSON-RPC 1.0", "JSON-RPC 0.3", "HTTP+JSON")
	defer table.end()
	small, large := awkward(700), awkward(300_000)
	for _, agent := range []struct{ name, path string }{{"Hosted", ""}, {"Upstream", frontPath}, {"Upstream of 0.3", "/agents/old"}} {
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
