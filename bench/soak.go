package main

import (
	"fmt"
	"strconv"
)

// heapSlack is the size of the cache of verified tokens, which fills and starts again.
const heapSlack = 4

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
		"The mapped pages are the binary's and the bbolt file's, which grows with the tasks kept; the kernel can drop them.",
		"Requests", "Live heap", "Anonymous memory", "Mapped pages", "Heap since the first row", "Target")
	defer table.end()
	const steps = 10
	step, first := b.sized(1_000_000, 20_000)/steps, 0.0
	for n := 1; n <= steps; n++ {
		for i := range step {
			mix[i%len(mix)]()
		}
		heap, verdict := must(strconv.ParseFloat(string(window.get("/heap")), 64))/(1<<20), ""
		switch n {
		case 1:
			first = heap
		case steps:
			verdict = b.atMost(heap-first, heapSlack)
		}
		table.row(n*step, heap, s.mebibytes("RssAnon"), s.mebibytes("RssFile")+s.mebibytes("RssShmem"), heap-first, verdict)
	}
}
