package gate

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
)

// An exchange is one request on its way through the gate.
type exchange struct {
	*Gate
	w       http.ResponseWriter
	request a2a.Request
	call    backend.Call
	// toConfirm is the action that the person must approve first, if any.
	toConfirm string
	// stream is set once the answer has begun as a stream.
	stream *a2a.StreamWriter
	trail
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if g.cors(w, r) {
		return
	}
	x := &exchange{Gate: g, w: w}
	if g.opts.Audit != nil {
		x.arrived = g.opts.Now()
	}
	trace := backend.TraceOf(r.Header)
	ctx := backend.WithTrace(r.Context(), trace)
	x.call = backend.Call{
		Request: &x.request, HTTP: r, Trace: trace,
		Cleared: func() error { return nil }, Began: func(taskID string) { x.began(ctx, taskID) },
	}
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = panicked(cause)
			x.fail(ctx, err)
		}
		if x.stream != nil {
			x.stream.Close()
		}
		x.conclude(ctx, err)
	}()
	if err = x.serve(ctx, r); err != nil {
		err = cmp.Or(x.call.Cleared(), err)
		x.fail(ctx, err)
	}
}

func panicked(cause any) error { return fmt.Errorf("panic: %v\n%s", cause, debug.Stack()) }

// beside starts a check that can only say no. The call is cleared once it has
// passed. Whoever needs the outcome before the check has begun runs it instead of waiting.
func (x *exchange) beside(check func() error) {
	var (
		err   error
		begun atomic.Bool
	)
	earlier, done := x.call.Cleared, make(chan struct{})
	run := func() {
		if begun.Swap(true) {
			return
		}
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				err = panicked(cause)
			}
		}()
		err = check()
	}
	go run()
	x.call.Cleared = func() error {
		run()
		<-done
		return cmp.Or(earlier(), err)
	}
}

func (x *exchange) serve(ctx context.Context, r *http.Request) error {
	x.request.Version = requestedVersion(r)
	otherPath, other := x.otherPath(r)
	restPath, err := x.route(r)
	if err != nil && !other {
		return err
	}
	if x.call.Caller, err = x.auth.Authenticate(r); err != nil {
		return err
	}
	x.call.Owner = x.call.Caller.Owner()
	// This failure and the next wait for the request's id, which the answer must carry.
	spent := x.countRequest(ctx)
	if veto, caller := x.opts.Veto, x.call.Caller; veto != nil && spent == nil {
		x.beside(func() error { return veto(ctx, caller) })
	}
	var undescribed error
	if spent == nil {
		undescribed = x.adopt(ctx)
	}
	x.call.AllowedSkills = func() []string { return x.auth.AllowedSkills(ctx, x.call.Caller) }
	if other {
		x.w.Header().Del("Allow")
		if x.method = "HTTP " + r.Method; spent != nil {
			return spent
		}
		return x.passOn(ctx, r, otherPath)
	}
	if err := cmp.Or(spent, x.parse(r, restPath), undescribed); err != nil {
		return err
	}
	answer, err := x.dispatch(ctx)
	if err != nil {
		return err
	}
	return x.respond(answer)
}

// dispatch checks the parsed request, and hands it to whoever answers it.
func (x *exchange) dispatch(ctx context.Context) (backend.Stream, error) {
	req, call := &x.request, &x.call
	switch req.Op {
	case a2a.Other:
		return x.otherMethod(ctx)
	case a2a.GetExtendedCard:
		return backend.Answer(func() (a2a.Raw, error) { return x.extendedCard(ctx) }), nil
	}

	if err := x.checkCapability(); err != nil {
		return nil, err
	}
	found, err := x.check(ctx)
	if err != nil {
		return nil, err
	}
	if req.Push != nil && call.Refusal == nil {
		if err := x.opts.CheckPush(ctx, req.Push); err != nil {
			return nil, err
		}
	}
	// Hosted skills check their parameters first, so that a bad message changes nothing.
	if call.Admit = sync.OnceValue(func() error { return x.admit(ctx, found) }); !x.hosted() {
		if err := call.Admit(); err != nil {
			return nil, err
		}
	}
	if found.task != nil {
		return found.task.Serve(ctx, call), nil
	}
	return x.opts.Backend.Serve(ctx, call), nil
}
