package main

import (
	"fmt"
	"strings"
)

// A job is a request whose cost is watched as something grows.
type job struct {
	name string
	// scales says that the job itself grows with the size.
	scales bool
	// at prepares the job on a server that has grown to n.
	at func(s *server, n int) side
}

// A dimension is something that grows tenfold.
type dimension struct {
	name  string
	usual int
	// grow returns a server that has n of it.
	grow func(n int) *server
	jobs []job
}

// mostGrowth leaves room for noise, caches and the depth of a tree.
const mostGrowth = 1.5

func (b *bench) growth() {
	table := b.sheet("Ten times the size", "Microseconds of CPU. Growth is for a unit of work: the ratio of the two, divided by ten where the job itself is ten times larger.",
		"Job", "Sizes", "Usual", "Tenfold", "The job grows", "Growth", "Target")
	defer table.end()
	for _, d := range b.dimensions() {
		end := b.scope()
		var usual, tenfold *server
		for _, j := range d.jobs {
			name := d.name + ": " + j.name
			if !b.wants(name) {
				continue
			}
			if usual == nil {
				usual, tenfold = d.grow(d.usual), d.grow(10*d.usual)
			}
			cost := b.race(name, j.at(usual, d.usual), j.at(tenfold, 10*d.usual))
			growth, grows := cost[1].over(cost[0]), "no"
			if j.scales {
				growth, grows = growth.times(0.1), "yes"
			}
			table.row(name, fmt.Sprint(d.usual, ", ", 10*d.usual), cost[0], cost[1], grows, growth, b.atMost(growth.median(), mostGrowth))
		}
		end()
	}
}

func (b *bench) dimensions() []dimension {
	// Only the probe has a thousand skills.
	product, probe, small := b.product("cmd/a2agate"), b.binary("bench/probe"), prose(200)
	sample := func(int) *server { return b.dev(product, project{}) }
	asAlice := func(name string, scales bool, work func(c *client, n int) func()) job {
		return job{name, scales, func(s *server, n int) side { return s.doing(work(b.alice(s.url), n)) }}
	}
	send := asAlice("send", false, func(c *client, _ int) func() { return c.echoing(small) })
	payloads := func(of func(int) payload) []job {
		return []job{
			asAlice("send", true, func(c *client, n int) func() { return c.echoing(of(n)) }),
			asAlice("get", true, func(c *client, n int) func() { return c.getting(of(n)) }),
		}
	}
	return []dimension{
		{"Tasks of one owner", b.sized(10_000, 300), func(n int) *server {
			s := sample(n)
			for c := b.alice(s.url); n > 0; n-- {
				c.echo(small)
			}
			return s
		}, []job{
			// A first page has an exact totalSize, so its job is to count them all.
			asAlice("first page, which counts them", true, func(c *client, n int) func() { return c.listing("", n) }),
			asAlice("first page of one status, which counts them", true, func(c *client, n int) func() { return c.listing(completedOnly, n) }),
			asAlice("second page", false, func(c *client, _ int) func() {
				after := c.list("", 50).Next
				return func() { c.list(after, 50) }
			}),
			asAlice("get", false, func(c *client, _ int) func() { return c.getting(small) }),
			send,
		}},
		{"Skills", 100, func(n int) *server { return b.dev(probe, withSkills(n)) }, []job{
			{"start", true, func(_ *server, n int) side { return b.starting(probe, withSkills(n)) }},
			asAlice("send", false, func(c *client, n int) func() { return c.echoing(small.naming(fmt.Sprint("copy/", n-1))) }),
			asAlice("card", true, func(c *client, _ int) func() { return func() { contains(c.get(cardPath), `"signatures"`) } }),
			asAlice("extended card", true, func(c *client, n int) func() {
				return func() { contains(c.rpc("GetExtendedAgentCard", "{}"), fmt.Sprint("copy/", n-1)) }
			}),
			{"verify the card", true, func(s *server, _ int) side { return b.verifyingCard(s) }},
		}},
		{"Policies", 100, func(n int) *server { return b.dev(product, withPolicies(n)) }, []job{
			{"start", true, func(_ *server, n int) side { return b.starting(product, withPolicies(n)) }},
			send,
		}},
		{"Turns", b.sized(100, 30), sample, []job{
			{"one more", false, func(s *server, n int) side {
				_, turn := conversation(b.alice(s.url), n)
				more := s.doing(turn)
				more.most = 3
				return more
			}},
			asAlice("get", true, func(c *client, n int) func() {
				id, _ := conversation(c, n)
				return func() { expect(len(c.task(id).History) >= n, "the history lacks turns") }
			}),
		}},
		{"Parts", 100, sample, payloads(manyParts)},
		{"Values in a data part", 30_000, sample, payloads(values)},
	}
}

// conversation takes n turns of one task, and returns what takes another. No
// answer carries history, so every turn is the same job.
func conversation(c *client, n int) (id string, turn func()) {
	ask := skill("tickets/escalate", `{"ticket":"T-1"}`)
	ask.request = `"configuration":{"historyLength":0},`
	id = c.send(ask).ID
	turn = func() { c.send(ask.following(id)).in("INPUT_REQUIRED") }
	for range n - 1 {
		turn()
	}
	return id, turn
}

func withSkills(n int) project {
	var skills strings.Builder
	for i := range n {
		fmt.Fprintf(&skills, "      - {id: copy/%d, description: Returns its input, action: 'copy:use%[1]d'}\n", i)
	}
	return project{config: configHead + triage + skills.String(), policy: supportMayDo, copies: n}
}

// withPolicies has one policy that bears on alice's request, among n.
func withPolicies(n int) project {
	var policies strings.Builder
	for i := range n - 1 {
		fmt.Fprintf(&policies, "permit (principal in Group::\"team%d\", action == Action::\"team%[1]d:use\", resource);\n", i)
	}
	return project{config: configHead + triage, policy: policies.String() + supportMayDo}
}
