package main

import (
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
		work   func(*client) func()
	}{
		{"SendMessage, 200 B", 3, sending(prose(200))},
		{"GetTask", 3, func(c *client) func() { return c.getting(prose(200)) }},
		{"64 KiB text", 4, sending(prose(64 << 10))},
		{"64 KiB data part", 25, sending(values(valuesIn64KiB))},
		{"1,000 streamed chunks", 10, func(c *client) func() { return c.counting(1000) }},
		{"1 MiB text", 5, sending(prose(1 << 20))},
	}
	table := b.sheet("CPU per request", "Microseconds of user and kernel time, with each server on one core and one request at a time from another core. "+
		"All check an ES256 token; a2agate remembers a verified one, and the peers (golang-jwt, jose) do not. "+
		"a2agate writes to bbolt and files, and an audit line to /dev/null; the peers write to memory and log nothing. Node.js is "+strings.TrimSpace(b.command(nil, "node", "--version"))+".",
		"Request", "a2agate", "a2a-go 2.7.0", "a2a-js 1.3.0", "Cheaper than the better peer by", "Target")
	defer table.end()
	for _, row := range rows {
		for _, tokens := range []string{"reused", "fresh"} {
			name := row.name + ", " + tokens + " token"
			if !b.wants(name) {
				continue
			}
			var sides []side
			for _, s := range servers {
				c := b.alice(s.url)
				if tokens == "fresh" {
					c.token = func() string { return b.issuer.person("alice") }
				}
				sides = append(sides, s.doing(row.work(c)))
			}
			cost := b.race(name, sides...)
			ratio, verdict := cost[1].with(cost[2], math.Min).over(cost[0]), ""
			if tokens == "reused" {
				verdict = b.atLeast(ratio.median(), row.target)
			}
			table.row(name, cost[0], cost[1], cost[2], ratio, verdict)
		}
	}
}

// guards shows that a rival does the whole job: it checks signatures, and keeps
// a task from other callers.
func (b *bench) guards(s *server) {
	task := b.alice(s.url).echo(prose(200))
	contains(b.client(s.url, b.issuer.person("bob")).rpc("GetTask", byID(task.ID)), `"code":-32001`)

	alice, bob := b.issuer.person("alice"), b.issuer.person("bob")
	forger := b.client(s.url, alice[:strings.LastIndex(alice, ".")]+bob[strings.LastIndex(bob, "."):])
	response := forger.open(http.MethodPost, "/a2a", rpcBody("GetTask", byID(task.ID)))
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		contains(forger.rpc("GetTask", byID(task.ID)), `"error"`)
	}
}
