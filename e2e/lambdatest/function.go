// Package lambdatest runs a built bootstrap behind a Lambda Runtime API on
// loopback. Unlike AWS's emulator, it passes a streamed reply on as it arrives.
//
// [Start] starts one instance. Give it events with [Function.Invoke], or use it
// as the Transport of an http.Client, where it plays API Gateway too.
package lambdatest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	maxEventBytes = 6 << 20
	timeout       = 15 * time.Minute
)

// ErrExited means that the function's process ended before it answered.
var ErrExited = errors.New("lambdatest: the function's process has ended")

// A Function is one instance of a function. It takes one event at a time.
type Function struct {
	cmd     *exec.Cmd
	api     *httptest.Server
	events  chan *invocation
	pending sync.Map // request id to *invocation
	exited  chan struct{}
}

type invocation struct {
	event  []byte
	result chan result
}

type result struct {
	reply Reply
	err   error
}

// A Reply is what a function sent back. Until it is read to its end or closed,
// the instance takes no other event.
type Reply struct {
	io.ReadCloser
	// Streamed says that it is a streamed HTTP response and not JSON.
	Streamed bool
}

// Start runs bootstrap with env and nothing of this process's environment. The
// function's output goes to logs.
func Start(bootstrap string, env []string, logs io.Writer) (*Function, error) {
	f := &Function{cmd: exec.Command(bootstrap), events: make(chan *invocation), exited: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", f.next)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{outcome}", f.finish)
	f.api = httptest.NewServer(mux)
	f.cmd.Env = slices.Concat(env, []string{"AWS_LAMBDA_RUNTIME_API=" + f.api.Listener.Addr().String()})
	f.cmd.Stdout, f.cmd.Stderr = logs, logs
	if err := f.cmd.Start(); err != nil {
		f.api.Close()
		return nil, fmt.Errorf("lambdatest: %w", err)
	}
	go func() {
		_ = f.cmd.Wait() // The process only ends by failing, and its logs say why.
		close(f.exited)
	}()
	return f, nil
}

// PID is the id of the function's process, for measuring it.
func (f *Function) PID() int { return f.cmd.Process.Pid }

// Kill ends the process without warning, as Lambda does, and frees all that it
// held. It may be called more than once.
func (f *Function) Kill() {
	_ = f.cmd.Process.Kill() // It may have ended already.
	<-f.exited
	f.api.Close()
}

// Invoke waits until the instance is free, and returns when its reply begins.
// Ending ctx closes the reply and does not stop the function.
func (f *Function) Invoke(ctx context.Context, event []byte) (Reply, error) {
	if len(event) > maxEventBytes {
		return Reply{}, fmt.Errorf("lambdatest: the event is %d bytes, and Lambda takes %d", len(event), maxEventBytes)
	}
	call := &invocation{event: event, result: make(chan result)}
	events := f.events
	for {
		select {
		case events <- call:
			events = nil
		case r := <-call.result:
			if r.err == nil {
				context.AfterFunc(ctx, func() { r.reply.Close() })
			}
			return r.reply, r.err
		case <-f.exited:
			return Reply{}, ErrExited
		case <-ctx.Done():
			if events == nil {
				go f.discard(call)
			}
			return Reply{}, ctx.Err()
		}
	}
}

func (f *Function) discard(call *invocation) {
	select {
	case r := <-call.result:
		if r.err == nil {
			r.reply.Close()
		}
	case <-f.exited:
	}
}

func (f *Function) next(w http.ResponseWriter, _ *http.Request) {
	select {
	case call := <-f.events:
		id := rand.Text()
		f.pending.Store(id, call)
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", id)
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(timeout).UnixMilli(), 10))
		_, _ = w.Write(call.event) // If the process has gone, Invoke says so.
	case <-f.exited:
	}
}

func (f *Function) finish(w http.ResponseWriter, r *http.Request) {
	call, ok := f.pending.LoadAndDelete(r.PathValue("id"))
	if !ok {
		http.NotFound(w, r)
		return
	}
	deliver := func(outcome result) bool {
		select {
		case call.(*invocation).result <- outcome:
			return true
		case <-f.exited:
			return false
		}
	}
	defer w.WriteHeader(http.StatusAccepted)
	if r.PathValue("outcome") != "response" {
		report, _ := io.ReadAll(r.Body)
		deliver(result{err: fmt.Errorf("lambdatest: the function failed: %s", report)})
		return
	}
	from, to := io.Pipe()
	if !deliver(result{reply: Reply{from, r.Header.Get("Content-Type") == "application/vnd.awslambda.http-integration-response"}}) {
		return
	}
	go func() {
		select {
		case <-f.exited:
			to.CloseWithError(ErrExited)
		case <-r.Context().Done():
		}
	}()
	_, err := io.Copy(to, r.Body)
	if kind := r.Trailer.Get("Lambda-Runtime-Function-Error-Type"); err == nil && kind != "" {
		err = fmt.Errorf("lambdatest: the stream failed: %s", kind)
	}
	to.CloseWithError(err)
	// A caller that leaves does not stop the function.
	_, _ = io.Copy(io.Discard, r.Body)
}
