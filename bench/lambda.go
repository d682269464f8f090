package main

import (
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/a2agate/a2agate/e2e/lambdatest"
)

const (
	callDelay = 5 * time.Millisecond
	s3Delay   = 25 * time.Millisecond
)

// An instance is a running function, with alice's client.
type instance struct {
	process
	*client
}

// start runs a bootstrap against the stand-ins, until the scope ends.
func (b *bench) start(bootstrap string, aws *cloud) instance {
	probe, pool := freeAddress(), aws.pool()
	c := b.client("http://function.invalid", b.issuer.pooled(pool))
	env := append(b.issuer.trust(pool), "PROBE="+probe,
		"GOMAXPROCS=2", "AWS_LAMBDA_FUNCTION_MEMORY_SIZE=128", // as in the smallest function
		"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL="+aws.url,
		"TABLE_NAME=table", "BUCKET_NAME=bucket", "QUEUE_URL="+aws.url+"/queue", "PUBLIC_URL=https://agents.example.com",
		"COGNITO_ISSUER="+pool, "COGNITO_PERSON_CLIENT="+b.issuer.Config().PersonClients[0], "COGNITO_MACHINE_CLIENT=machines")
	began := time.Now()
	function := must(lambdatest.Start(bootstrap, env, b.logs))
	b.cleanup(function.Kill)
	c.transport, c.waited = function, time.Since(began)
	return instance{process{pid: function.PID(), probe: probe}, c}
}

// metered returns what one request uses.
func metered(aws *cloud, do func()) usage {
	aws.take()
	do()
	return aws.take()
}

func (b *bench) lambda() {
	b.warm()
	b.longLists()
	b.cold()
	b.footprint()
}

func (b *bench) warm() {
	aws := b.cloud(callDelay, s3Delay)
	ours, peer := b.start(b.product("functions/rpc"), aws), b.start(b.binary("bench/gopeer"), aws)
	peer.probe = ""
	table := b.sheet("Lambda, warm (simulated)", "The real bootstraps and SDK clients, over plain HTTP to stand-ins that take 5 ms a call and 25 ms for S3. "+
		"Billed time runs from the event to the reply's last byte, on a whole core. Each pair is a2agate / a2a-go, whose store is one item a task with no index. "+
		"The sample's text/count is safe to retry, which costs it a queue call.",
		"Request", "a2agate, ms", "a2a-go, ms", "Ratio", "Target", "Calls", "Round trips", "Read units", "Write units", "Target for their ratio")
	var bills []bill
	for _, row := range []struct {
		name         string
		time, writes float64
		work         func(*client) func()
	}{
		{"SendMessage, 200 B", 0.55, 0, func(c *client) func() { return c.echoing(prose(200)) }},
		{"100 chunks", 0.1, 0.1, func(c *client) func() { return c.counting(100) }},
		{"GetTask", 0, 0, func(c *client) func() { return c.getting(prose(200)) }},
		{"SendMessage, 64 KiB", 0, 0, func(c *client) func() { return c.echoing(prose(64 << 10)) }},
		{"A stream, 64 KiB", 0, 0, func(c *client) func() { return c.streamingBack(prose(64 << 10)) }},
	} {
		if !b.wants(row.name) {
			continue
		}
		our, their := ours.waiting(row.work(ours.client)), peer.waiting(row.work(peer.client))
		our.probe = ours.probe
		took := b.race("Lambda "+row.name, our, their)
		u, v := metered(aws, our.do), metered(aws, their.do)
		ratio, timeVerdict, writeVerdict := took[0].over(took[1]), "", ""
		if row.time > 0 {
			timeVerdict = b.atMost(ratio.median(), row.time)
		}
		if row.writes > 0 {
			writeVerdict = figure(u.writes/v.writes) + " " + b.atMost(u.writes/v.writes, row.writes)
		}
		pair := func(x, y any) string { return fmt.Sprint(x, " / ", y) }
		table.row(row.name, took[0].times(1e-3), took[1].times(1e-3), ratio, timeVerdict,
			pair(u.calls, v.calls), pair(u.trips, v.trips), pair(u.reads, v.reads), pair(u.writes, v.writes), writeVerdict)
		bills = append(bills, bill{row.name + ", a2agate", took[0], u}, bill{row.name + ", a2a-go", took[1], v})
	}
	table.end()
	b.cost(bills)
}

func (b *bench) longLists() {
	if !b.wants("Long lists") {
		return
	}
	defer b.scope()()
	aws, small, tasks := b.cloud(0, 0), prose(200), b.sized(10_000, 300)
	f := b.start(b.product("functions/rpc"), aws)
	for range tasks {
		f.echo(small)
	}
	table := b.sheet("Lambda, a long list (simulated)", fmt.Sprintf("A page of 50 of one owner's %d tasks, with the stand-ins' delay off.", tasks),
		"Page", "The function's CPU, ms", "Calls", "New connections", "Read units")
	defer table.end()
	second := f.list("", 50).Next
	for _, row := range []feature{
		{"The first", f.doing(f.listing("", tasks))},
		{"The first, of one status", f.doing(f.listing(completedOnly, tasks))},
		{"The second", f.doing(func() { f.list(second, 50) })},
	} {
		cost, used := b.race("Long lists "+row.name, row.side)[0], metered(aws, row.do)
		table.row(row.name, cost.times(1e-3), used.calls, used.connections, used.reads)
	}
}

func (b *bench) cold() {
	if !b.wants("Cold start") {
		return
	}
	aws, small := b.cloud(0, 0), prose(200)
	rpc, bare, node := b.binary("functions/rpc"), b.binary("bench/bare"), b.jsPeer()
	starting := func(start func() time.Duration) side {
		var total time.Duration
		return side{clock: func() time.Duration { return total }, do: func() {
			defer b.scope()()
			total += start()
		}}
	}
	ours := starting(func() time.Duration {
		f := b.start(rpc, aws)
		f.echo(small)
		return f.waited
	})
	floor := starting(func() time.Duration {
		f := b.start(bare, aws)
		contains(f.do(http.StatusOK, http.MethodPost, "/a2a", f.message(small)), small.v10)
		return f.waited
	})
	trust, token := b.issuer.trust(aws.pool()), b.issuer.pooled(aws.pool())
	js := starting(func() time.Duration {
		address, began := freeAddress(), time.Now()
		b.client(b.listen(address, trust, node...).url, token).echo(small)
		return time.Since(began)
	})
	defer b.closely()()
	took := b.race("Cold start", ours, floor, js)
	table := b.sheet("Lambda, process start to first answer (simulated)", fmt.Sprintf("Milliseconds, with the stand-ins' delay off. a2agate makes %d calls and the bare handler %d. "+
		"a2a-js makes none and loads no AWS SDK, which favours it.", metered(aws, ours.do).calls, metered(aws, floor.do).calls),
		"Beside", "a2agate", "The other", "Ratio", "Target")
	slower, faster := took[0].over(took[1]), took[2].over(took[0])
	table.row("A bare aws-lambda-go handler: slower by", took[0].times(1e-3), took[1].times(1e-3), slower, b.atMost(slower.median(), 1.5))
	table.row("a2a-js: faster by", took[0].times(1e-3), took[2].times(1e-3), faster, b.atLeast(faster.median(), 10))
	table.end()
}

func (b *bench) footprint() {
	table := b.sheet("Lambda, size", "Binaries are for arm64, as deployed. Memory is the peak resident size of an instance over three requests.", "Measure", "a2agate", "Target")
	defer table.end()
	for _, binary := range []struct {
		name string
		most float64
	}{{"rpc", 20}, {"card", 15}, {"jwks", 15}} {
		if name := binary.name + " binary, MB"; b.wants(name) {
			size := float64(must(os.Stat(b.build("functions/"+binary.name, "arm64"))).Size()) / 1e6
			table.row(name, size, b.atMost(size, binary.most))
		}
	}
	if name := "Peak memory with a 4 MiB request, MiB"; b.wants(name) {
		var peaks series
		large := prose(4<<20 - 256)
		for range b.rounds {
			end := b.scope()
			f := b.start(b.binary("functions/rpc"), b.cloud(callDelay, s3Delay))
			for range 3 {
				f.echo(large)
			}
			peaks = append(peaks, f.mebibytes("VmHWM"))
			end()
		}
		table.row(name, peaks, b.atMost(peaks.quantile(1), 96))
	}
}
