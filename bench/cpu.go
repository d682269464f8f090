package main

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"
)

func (b *bench) cpu() {
	product, goPeer, jsPeer := b.product("cmd/a2agate"), b.binary("bench/gopeer"), b.jsPeer()
	b.pin()
	trust := b.issuer.trust(b.issuer.Config().URL)
	servers := []*server{b.dev(product, project{}), b.serve(freeAddress(), trust, goPeer), b.serve(freeAddress(), trust, jsPeer...)}
	for _, s := range servers {
		b.guards(s)
		// Node compiles hot code only after some thousands of requests.
		c, small := b.alice(s.url), prose(200)
		b.batch(s.doing(func() { c.task(c.echo(small).ID) }), time.Duration(b.sized(4000, 500))*time.Millisecond)
	}

	sending := func(p payload) func(*client) func() { return func(c *client) func() { return c.echoing(p) } }
	rows := []struct {
		name   string
		target float64
		// slow says that one request takes a peer much of a round, so a crowd would take too long.
		slow bool
		work func(*client) func()
	}{
		{"SendMessage, 200 B", 3, false, sending(prose(200))},
		{"GetTask", 3, false, func(c *client) func() { return c.getting(prose(200)) }},
		{"64 KiB text", 4, false, sending(prose(64 << 10))},
		{"64 KiB data part", 25, true, sending(values(valuesIn64KiB))},
		{"1,000 streamed chunks", 10, true, func(c *client) func() { return c.counting(1000) }},
		{"1 MiB text", 5, true, sending(prose(1 << 20))},
	}
	table := b.sheet("CPU per request", "Microseconds of user and kernel time, with each server on one core and, unless stated, one request at a time from another core. "+
		"All check an ES256 token; a2agate remembers a verified one, and the peers (golang-jwt, jose) do not. "+
		"a2agate writes to bbolt and files, and an audit line to /dev/null; the peers write to memory and log nothing. Node.js is "+strings.TrimSpace(b.command(nil, "node", "--version"))+".",
		"Request", "a2agate", "a2a-go 2.8.0", "a2a-js 1.3.0", "Cheaper than the better peer by", "Target")
	defer table.end()
	for _, row := range rows {
		measure := func(how string, target float64, on func(*server) side) {
			name, verdict := row.name+", "+how, ""
			if !b.wants(name) {
				return
			}
			if target > 0 {
				defer b.closely()()
			}
			cost := b.race(name, on(servers[0]), on(servers[1]), on(servers[2]))
			ratio := cost[1].with(cost[2], math.Min).over(cost[0])
			if target > 0 {
				verdict = b.atLeast(ratio.median(), target)
			}
			table.row(name, cost[0], cost[1], cost[2], ratio, verdict)
		}
		measure("reused token", row.target, func(s *server) side { return s.doing(row.work(b.alice(s.url))) })
		measure("fresh token", 0, func(s *server) side {
			c := b.alice(s.url)
			c.token = func() string { return b.issuer.person("alice") }
			return s.doing(row.work(c))
		})
		if !row.slow {
			measure(fmt.Sprintf("reused token, %d at once", crowdSize), 0, func(s *server) side { return b.crowding(s, row.work) })
		}
	}
}

// guards shows that a rival does the whole job: it checks signatures, and keeps
// a task from other callers.
func (b *bench) guards(s *server) {
	task := b.alice(s.url).echo(prose(200))
	contains(b.client(s.url, b.issuer.person("bob")).rpc("GetTask", byID(task.ID)), `"code":-32001`)

	claims, _, _ := strings.CutLast(b.issuer.person("alice"), ".")
	_, signature, _ := strings.CutLast(b.issuer.person("bob"), ".")
	forger := b.client(s.url, claims+"."+signature)
	response := forger.open(http.MethodPost, "/a2a", rpcBody("GetTask", byID(task.ID)))
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		contains(forger.rpc("GetTask", byID(task.ID)), `"error"`)
	}
}
