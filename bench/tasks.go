package main

import (
	"fmt"
	"strconv"
	"time"
)

func (b *bench) tasks() {
	aws, rpc := b.cloud(callDelay, s3Delay), b.binary("functions/rpc")
	runner, follower := b.start(rpc, aws), b.start(rpc, aws)
	runner.echo(prose(200))
	follower.echo(prose(200))

	table := b.sheet("Streamed chunks (simulated)", "The rpc bootstrap against the stand-ins. Calls and round trips include the queue's and S3's.",
		"Stream", "Billed, ms", "Calls", "To SQS", "To S3", "Write units", "Round trips", "Target")
	for _, n := range []int{100, 10_000} {
		name := fmt.Sprint(n, " chunks")
		if !b.wants(name) {
			continue
		}
		count := runner.counting(n)
		took, used, verdict := b.race(name, runner.waiting(count))[0], metered(aws, count), ""
		if n == 100 {
			verdict = b.atMost(float64(used.trips), 4)
		}
		table.row(name, took.times(1e-3), used.calls, used.queued, used.blobPuts, used.writes, used.trips, verdict)
	}
	table.end()

	table = b.sheet("From a chunk to a subscriber on another instance (simulated)", "Milliseconds after the sender's own stream had the chunk.",
		"Stream", "Chunks", "Median", "p99", "Target")
	defer table.end()
	for _, pace := range []struct{ ms, chunks int }{{37, b.sized(150, 30)}, {730, b.sized(8, 3)}, {4700, b.sized(3, 0)}} {
		if name := fmt.Sprintf("A chunk every %d ms", pace.ms); b.wants(name) && pace.chunks > 0 {
			lag := subscriberLag(runner.client, follower.client, pace.ms, pace.chunks)
			table.row(name, len(lag), lag.median(), lag.quantile(0.99), b.atMost(lag.quantile(0.99), 500))
		}
	}
}

// subscriberLag returns the delay of each chunk that came after the subscriber's snapshot.
func subscriberLag(runner, follower *client, ms, chunks int) (lag series) {
	stream := runner.stream("SendStreamingMessage", runner.message(skill("text/count", fmt.Sprintf(`{"to":%d,"delayMs":%d}`, chunks, ms))))
	defer stream.Close()
	sent, started, ended := map[string]time.Time{}, make(chan string, 1), make(chan any, 1)
	go func() {
		defer func() {
			close(started)
			ended <- recover()
		}()
		runner.chunks(stream, func(task reply) { started <- task.ID }, func(text string) { sent[text] = time.Now() })
	}()

	subscription := follower.stream("SubscribeToTask", byID(<-started))
	defer subscription.Close()
	got, arrived := 0, map[string]time.Time{}
	follower.chunks(subscription, func(snapshot reply) {
		for _, a := range snapshot.Artifacts {
			got += len(a.Parts)
		}
	}, func(text string) {
		got++
		expect(text == strconv.Itoa(got), "the subscriber's chunk %d is %q", got, text)
		arrived[text] = time.Now()
	})
	if caught := <-ended; caught != nil {
		panic(caught)
	}
	expect(got == chunks && len(sent) == chunks && len(arrived) > 0, "of %d chunks the sender saw %d, and the subscriber %d", chunks, len(sent), got)
	for text, at := range arrived {
		lag = append(lag, micros(at.Sub(sent[text]))/1e3)
	}
	return lag
}
