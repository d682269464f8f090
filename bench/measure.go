package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// A side is one rival in a row.
type side struct {
	// do makes one request, and checks its answer.
	do func()
	// clock is what do is charged by: a process's CPU time, or time spent waiting.
	clock func() time.Duration
	// requests is how many do makes, if not one.
	requests int
	// most bounds the requests of a round, where repeating them changes the job.
	most int
	// probe is the address at which the side can be profiled, if it can.
	probe string
}

const mostInRound = 20_000

func (b *bench) wants(row string) bool { return b.only.MatchString(row) }

// race returns each side's microseconds for one request, by round. The sides warm
// up first, and another goes first in each round.
func (b *bench) race(row string, sides ...side) []series {
	defer func() {
		caught := recover()
		if failed, ok := caught.(failure); ok {
			caught = failure{fmt.Errorf("%s: %w", row, failed.error)}
		}
		if caught != nil {
			panic(caught)
		}
	}()
	results := make([]series, len(sides))
	for round := -1; round < b.rounds; round++ {
		for turn := range sides {
			i := (turn + round + 1) % len(sides)
			if cost := b.batch(sides[i], b.span); round >= 0 {
				results[i] = append(results[i], cost)
			}
		}
	}
	for i, s := range sides {
		if b.profiles != "" && s.probe != "" {
			b.profile(fmt.Sprint(row, " ", i), s)
		}
	}
	return results
}

// closely triples the rounds until its result is called, for a target that noise could decide.
func (b *bench) closely() (end func()) {
	b.rounds *= 3
	return func() { b.rounds /= 3 }
}

func (b *bench) batch(s side, span time.Duration) float64 {
	before, began, n := s.clock(), time.Now(), 0
	for n == 0 || n < cmp.Or(s.most, mostInRound) && time.Since(began) < span {
		check(b.ctx.Err())
		s.do()
		n++
	}
	time.Sleep(2 * time.Millisecond) // A server may still be tidying up.
	return micros(s.clock()-before) / float64(n*cmp.Or(s.requests, 1))
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (b *bench) profile(name string, s side) {
	window := b.client("http://"+s.probe, "")
	window.get("/start")
	s.most *= 50
	b.batch(s, 4*time.Second)
	name = regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-")
	check(os.MkdirAll(b.profiles, 0o750))
	check(os.WriteFile(filepath.Join(b.profiles, name+".pprof"), window.get("/stop"), 0o600))
}
