package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

const configHead = "organization: {id: acme, name: Acme}\npolicy: policy.cedar\nagents:\n"

// fronting is an entry of gate.yaml for an agent in front of the server at url.
func fronting(id, url, protocol string) string {
	return fmt.Sprintf("  - {id: %s, sponsor: alice, message: {action: 'triage:use'}, unlistedSkills: message, "+
		"upstream: {url: '%s/a2a', protocol: '%s', streaming: true}}\n", id, url, protocol)
}

const (
	frontPath    = "/agents/front"
	supportMayDo = `permit (principal in Group::"support", action, resource);` + "\n"
)

func (b *bench) relay() {
	product, peer := b.product("cmd/a2agate"), b.binary("bench/gopeer")
	b.pin()
	upstream := b.serve(freeAddress(), nil, peer)
	front := project{config: configHead + fronting("front", upstream.url, "1.0"), policy: supportMayDo}
	gate := b.dev(product, front)
	direct, gated := b.alice(upstream.url), b.alice(gate.url+frontPath)

	table := b.sheet("What the gate adds to an upstream", "Microseconds, in front of a2a-go, with which the gate shares a core. The store is bbolt.",
		"Request", "Direct", "Through the gate", "Added", "The gate's CPU", "Target")
	for _, row := range []struct {
		name string
		work func(*client) func()
	}{
		{"SendMessage, 200 B", func(c *client) func() { return c.echoing(prose(200)) }},
		{"SendMessage, 64 KiB", func(c *client) func() { return c.echoing(prose(64 << 10)) }},
		{"GetTask", func(c *client) func() { return c.getting(prose(200)) }},
	} {
		if b.wants(row.name) {
			through := row.work(gated)
			took := b.race("Relay "+row.name, direct.waiting(row.work(direct)), gated.waiting(through), gate.doing(through))
			table.row(row.name, took[0], took[1], took[1].less(took[0]), took[2], "")
		}
	}
	if name := "A relayed event"; b.wants(name) {
		took := b.race(name, eventDelay(direct), eventDelay(gated))
		added := took[1].less(took[0])
		table.row(name, took[0], took[1], added, "", b.atMost(added.median(), 1000))
	}
	table.end()
	b.relayTrips(front)
}

// eventDelay charges a stream with the median time from the making of a chunk to its arrival.
func eventDelay(c *client) side {
	const chunks = 40
	stamps := skill("text/count", fmt.Sprintf(`{"to":%d,"delayMs":4,"stamp":true}`, chunks))
	var total time.Duration
	return side{clock: func() time.Duration { return total }, do: func() {
		stream := c.stream("SendStreamingMessage", c.message(stamps))
		defer stream.Close()
		var delays series
		c.chunks(stream, nil, func(text string) {
			delays = append(delays, float64(time.Now().UnixNano()-must(strconv.ParseInt(text, 10, 64))))
		})
		expect(len(delays) == chunks, "the stream had %d chunks and not %d", len(delays), chunks)
		total += time.Duration(delays.median())
	}}
}

// relayTrips runs the gate in this process, since a deployed one takes no
// upstream over plain HTTP.
func (b *bench) relayTrips(front project) {
	const name = "A new conversation"
	if !b.wants(name) {
		return
	}
	data := must(local.Open(must(os.MkdirTemp(b.scratch, "data")), time.Now))
	defer data.Close()
	meter := &tabletest.Meter{Table: data.Platform.Table, Delay: s3Delay}
	data.Platform.Table, data.Platform.Local = meter, b.issuer
	data.Platform.BaseURL = "https://agents.example.com"
	web := httptest.NewServer(must(local.NewServer(app.Project{Files: os.DirFS(filepath.Dir(b.write(front)))}, data.Platform)))
	defer web.Close()
	b.alice(web.URL + frontPath).echo(prose(200))
	used := meter.Take()
	table := b.sheet("The store's part in a relayed call", "Counted at the table.", "Request", "Calls", "Read units", "Write units", "Round trips", "Target")
	table.row(name, used.Calls, used.ReadUnits, used.WriteUnits, used.RoundTrips, b.atMost(float64(used.RoundTrips), 2))
	table.end()
}
