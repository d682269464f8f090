// Package simulation_test runs several instances over one store, with random
// callers and a fault possible at every call that leaves an instance, and checks
// the promises that are made about tasks.
//
//	go test ./e2e/simulation -seeds 1000    a long run
//	go test ./e2e/simulation -seed 17 -v    one seed again
package simulation_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/platform/queue"
)

var (
	seeds = flag.Uint64("seeds", 4, "how many seeds to run, from 1")
	only  = flag.Uint64("seed", 0, "the one seed to run")
)

const (
	// Faults stop after stormTime, early enough that no job uses up its deliveries.
	stormTime      = 4 * time.Minute
	maxDeliveries  = 5
	invocationTime = 15 * time.Minute
)

func TestPromisesHoldUnderFaults(t *testing.T) {
	// In these, a list shows a task whose first write is about to be taken back.
	chosen := []uint64{250, 796}
	for seed := range *seeds {
		chosen = append(chosen, seed+1)
	}
	if *only != 0 {
		chosen = []uint64{*only}
	}
	for _, seed := range chosen {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { simulate(t, seed) })
		})
	}
}

type world struct {
	*ledger
	seed    uint64
	calm    time.Time
	cluster *cluster.Cluster
	nodes   [3]atomic.Pointer[node]
	busy    sync.WaitGroup
	faults  atomic.Int64
}

type node struct {
	*cluster.Instance
	dead atomic.Bool
}

func simulate(t *testing.T, seed uint64) {
	w := &world{ledger: newLedger(t), seed: seed, calm: time.Now().Add(stormTime)}
	w.cluster = cluster.New(t, w.skills())
	w.cluster.Queue, w.cluster.Webhook, w.cluster.OnError = w, w.notified, w.logged
	// The limit is low enough that some calls meet it.
	w.cluster.Guarded, w.cluster.Agent.RateLimit = true, &config.RateLimit{Requests: 4, Per: 5 * time.Second}
	for i := range w.nodes {
		w.boot(i)
	}
	for i, name := range []string{"alice", "alice", "bob", "bob", "carol"} {
		w.busy.Go(func() { (&caller{world: w, name: name, dice: rand.New(rand.NewPCG(seed, uint64(i)))}).act() })
	}
	w.busy.Wait()
	w.cluster.Agent.RateLimit = nil // The last look reads every task at once.
	time.Sleep(2 * time.Hour)       // longer than a queued task may wait
	w.audit()
	w.busy.Wait()
	t.Logf("%d tasks, %d skill runs, %d faults", len(w.tasks), len(w.runs), w.faults.Load())
}

// dice depend on the seed and the bubble's clock, not on which goroutine rolls first.
func (w *world) dice(purpose uint64) *rand.Rand {
	return rand.New(rand.NewPCG(w.seed<<8|purpose, uint64(time.Now().UnixNano())))
}

func upTo(dice *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(d)))
}

func (w *world) pick(dice *rand.Rand) *node { return w.nodes[dice.IntN(len(w.nodes))].Load() }

var errFault = errors.New("injected fault")

// boot starts an instance, in place of any that has crashed.
func (w *world) boot(slot int) {
	n := new(node)
	var throttledUntil atomic.Int64
	n.Instance = w.cluster.Instance(func(op cluster.Op, do func() error) error {
		dice := w.dice(uint64(op))
		time.Sleep(time.Millisecond + upTo(dice, 8*time.Millisecond))
		if n.dead.Load() || time.Now().UnixNano() < throttledUntil.Load() {
			return errFault
		}
		// Reads are many, and some seeds are calmer than others.
		odds := 8 << (w.seed % 4)
		if op == cluster.Read {
			odds *= 4
		}
		if time.Now().After(w.calm) || dice.IntN(odds) != 0 {
			return do()
		}
		w.faults.Add(1)
		stall := upTo(dice, []time.Duration{2 * time.Second, 100 * time.Second}[dice.IntN(2)])
		switch dice.IntN(10) {
		case 0: // a throttle
			throttledUntil.Store(time.Now().Add(upTo(dice, 3*time.Second)).UnixNano())
		case 1: // applied, but timed out
			_ = do()
		case 2: // the same, after a long wait for the answer
			_ = do()
			time.Sleep(stall)
		case 3: // timed out, and applied afterwards
			w.busy.Go(func() {
				time.Sleep(stall / 20)
				_ = do()
			})
		case 4, 5: // a stall on the way there
			time.Sleep(stall)
			if !n.dead.Load() {
				return do()
			}
		case 6: // a stall on the way back
			defer time.Sleep(stall)
			return do()
		case 7: // a crash, just before or just after the call lands
			if dice.IntN(2) == 0 {
				_ = do()
			}
			if !n.dead.Swap(true) {
				w.boot(slot)
			}
		}
		return errFault
	})
	w.nodes[slot].Store(n)
}

// Send is a queue that delivers late, out of order, and sometimes twice.
func (w *world) Send(_ context.Context, body []byte, delay time.Duration) error {
	delay, err := queue.Check(body, delay)
	if err != nil {
		return err
	}
	if time.Since(w.calm) > 3*time.Hour {
		w.t.Errorf("the job %s never ends", body)
		return nil
	}
	w.private("", body)
	dice := w.dice(100)
	copies := 1
	if time.Now().Before(w.calm) && dice.IntN(5) == 0 {
		copies = 2
	}
	for range copies {
		lag := upTo(dice, []time.Duration{10 * time.Millisecond, 10 * time.Millisecond, 3 * time.Second}[dice.IntN(3)])
		w.busy.Go(func() {
			time.Sleep(delay + lag)
			w.deliver(body)
		})
	}
	return nil
}

func (w *world) deliver(body []byte) {
	var err error
	for range maxDeliveries {
		n := w.pick(w.dice(101))
		ctx, cancel := context.WithTimeout(context.Background(), invocationTime)
		err = n.Worker.Deliver(ctx, body)
		cancel()
		if err == nil && !n.dead.Load() {
			return
		}
		time.Sleep(stormTime / 3)
	}
	w.t.Errorf("the job %s became a dead letter: %v", body, err)
}
