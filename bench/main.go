// Command bench measures a2agate beside the official SDKs, on loopback, and
// prints Markdown. It needs Linux, taskset, two cores, Node.js and npm.
//
//	go run ./bench                  cpu, lambda, relay, tasks and wide
//	go run ./bench -quick cpu       one part, briefly
//	go run ./bench soak             memory over a million requests
//	go run ./bench -only 'GetTask, reused' -profile /tmp/profiles cpu
//
// Rivals take turns in rounds. A figure is the median of the rounds, with the
// least and the greatest in brackets; a ratio is taken within each round. Every
// answer is checked, and a wrong one fails the run. A missed target does not.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A bench is one run.
type bench struct {
	ctx context.Context
	out io.Writer

	quick    bool
	only     *regexp.Regexp
	profiles string
	rounds   int
	// span is how long one side works in one round.
	span time.Duration

	root, scratch string
	cores         []int
	issuer        *issuer
	logs          *os.File // of the functions
	built         map[string]string
	cleanups      []func()
	met, missed   int
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	b := &bench{ctx: ctx, out: out, rounds: 5, span: 200 * time.Millisecond, built: map[string]string{}}
	flags := flag.NewFlagSet("bench [flags] [cpu|lambda|relay|tasks|wide|soak]...", flag.ExitOnError)
	flags.BoolVar(&b.quick, "quick", false, "take fewer, shorter rounds, and smaller sizes where no target names one")
	flags.StringVar(&b.profiles, "profile", "", "write a CPU profile of a2agate for each row into this `folder`")
	only := flags.String("only", "", "measure only the rows whose names match this `regexp`")
	_ = flags.Parse(args) // It exits by itself.
	if b.only, err = regexp.Compile(*only); err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if b.quick {
		b.rounds, b.span = 2, 50*time.Millisecond
	}
	parts := map[string]func(){"cpu": b.cpu, "lambda": b.lambda, "relay": b.relay, "tasks": b.tasks, "wide": b.wide, "soak": b.soak}
	names := flags.Args()
	if len(names) == 0 {
		names = []string{"cpu", "lambda", "relay", "tasks", "wide"}
	}
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("no part is called %q; put flags first, then any of cpu, lambda, relay, tasks, wide and soak", name)
		}
	}

	defer func() {
		switch caught := recover().(type) {
		case nil:
		case failure:
			err = caught.error
		default:
			panic(caught)
		}
	}()
	defer b.scope()()
	began := time.Now()
	b.prepare()
	b.say("# a2agate benchmark\n\n%s, %d cores, %s/%s, %s, load %.4s at the start. Medians of %d rounds, or thrice that for the CPU targets and the start [least–greatest]. Nothing here ran on AWS.",
		procField("/proc/cpuinfo", "model name"), len(b.cores), runtime.GOOS, runtime.GOARCH, runtime.Version(), must(os.ReadFile("/proc/loadavg")), b.rounds)
	for _, name := range names {
		end := b.scope()
		parts[name]()
		end()
	}
	b.say("Targets: %d met, %d missed, in %v.", b.met, b.missed, time.Since(began).Round(time.Second))
	return nil
}

// scope returns a function that runs the cleanups added since.
func (b *bench) scope() func() {
	mark := len(b.cleanups)
	return func() {
		for _, cleanup := range slices.Backward(b.cleanups[mark:]) {
			cleanup()
		}
		b.cleanups = b.cleanups[:mark]
	}
}

func (b *bench) cleanup(f func()) { b.cleanups = append(b.cleanups, f) }

// sized returns full, or in a quick run, quick.
func (b *bench) sized(full, quick int) int {
	if b.quick {
		return quick
	}
	return full
}

// A failure is the panic that ends a run. Another goroutine must hand its own to run's.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(ok bool, format string, args ...any) {
	if !ok {
		check(fmt.Errorf(format, args...))
	}
}
