package main

import (
	"fmt"
	"slices"
	"strconv"
)

// heapSlack, in MiB, allows for the local queue, whose backlog follows the rate of requests.
const heapSlack = 2

func (b *bench) soak() {
	probe := b.binary("bench/probe")
	b.pin()
	s := b.dev(probe, project{})
	alice, visitor, window, small := b.alice(s.url), b.alice(s.url), b.client("http://"+s.probe, ""), prose(200)
	visits := 0
	visitor.token = func() string {
		visits++
		return b.issuer.person(fmt.Sprint("visitor", visits))
	}
	get := alice.getting(small)
	mix := []func(){alice.echoing(small), get, visitor.echoing(small), get, alice.counting(5), get, get, func() { contains(alice.get(cardPath), `"signatures"`) }}

	table := b.sheet("Memory over many requests", "MiB. Of eight requests, four read a task, two send (one as a new caller), one streams and one reads the card. "+
		"The heap is the least and the most of a hundred readings, as the token cache and the table's transaction fill and start again. "+
		"Growth is of the least, from the third row: until then the queue's backlog builds up. "+
		"The mapped pages are the binary's and the bbolt file's, which grows with the tasks kept; the kernel can drop them.",
		"Requests", "Least live heap", "Most", "Anonymous memory", "Mapped pages", "Growth", "Target")
	defer table.end()
	const rows, settled, readings = 10, 3, 100
	step, heaps := b.sized(1_000_000, 20_000)/rows, make([]float64, readings)
	var level float64
	for n := 1; n <= rows; n++ {
		for reading := range heaps {
			for i := range step / readings {
				mix[i%len(mix)]()
			}
			heaps[reading] = must(strconv.ParseFloat(string(window.get("/heap")), 64)) / (1 << 20)
		}
		least, verdict := slices.Min(heaps), ""
		if n <= settled {
			level = least
		} else if n == rows {
			verdict = b.atMost(least-level, heapSlack)
		}
		table.row(n*step, least, slices.Max(heaps), s.mebibytes("RssAnon"), s.mebibytes("RssFile")+s.mebibytes("RssShmem"), least-level, verdict)
	}
}
