package gate

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/policy"
	"github.com/a2agate/a2agate/shared/ratelimit"
)

// capRetryAfter is the seconds to wait at a cap, which may ease at any time.
const capRetryAfter = "60"

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// respond sends the backend's answer in the caller's version and binding.
func (x *exchange) respond(answer backend.Stream) error {
	req, first := &x.request, true
	settle := func() {}
	if req.Op.Streams() {
		settle = x.openIfSlow()
		defer settle()
	}
	for result, err := range answer {
		if first {
			settle()
			if err = cmp.Or(x.call.Cleared(), err); err == nil {
				x.answering(result)
			}
		}
		if first = false; err != nil {
			return err
		}
		if x.namesOwnContexts() {
			a2a.VisitIDs(result, func(_, contextID *string) { *contextID = x.callerContext(*contextID) })
		}
		if !req.Op.Streams() {
			buffer := buffers.Get().(*[]byte)
			*buffer = req.AppendResult((*buffer)[:0], result)
			x.write(http.StatusOK, *buffer)
			buffers.Put(buffer)
			return nil
		}
		if !x.send(func(dst []byte) []byte { return req.AppendResult(dst, result) }) {
			return nil
		}
	}
	if first {
		return errors.New("the backend gave no answer")
	}
	return nil
}

// openIfSlow starts the stream if its first event takes longer than a heartbeat, so
// that nothing on the way cuts it as idle. Call settle before touching the answer.
func (x *exchange) openIfSlow() (settle func()) {
	activated, done := x.call.Activated, make(chan struct{})
	timer := time.AfterFunc(x.opts.Heartbeat, func() {
		defer close(done)
		if x.call.Cleared() != nil {
			return // The refusal needs its own status.
		}
		x.setHeaders(activated)
		x.stream = a2a.NewStreamWriter(x.w, x.opts.Heartbeat)
		x.stream.Beat()
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			<-done
		}
	})
}

// fail tells the caller of an error, but only what an [a2a.Error] says.
func (x *exchange) fail(ctx context.Context, err error) {
	failure, public := err.(*a2a.Error) //nolint:errorlint // a wrapped one is a fault of ours, not the caller's
	if !public {
		if !callerLeft(ctx, err) {
			x.auth.Report(ctx, err)
		}
		failure = a2a.Errorf(a2a.Internal, "Internal error")
		if fault, ok := errors.AsType[*backend.Fault](err); ok {
			failure = fault.Public
		}
	}
	if x.request.Version == "" {
		x.request.Version = a2a.V03 // as the protocol reads a missing version
	}
	body, status := x.request.AppendError(nil, failure)
	// The official clients of 0.3 look for a stream's errors only among its events.
	if x.stream != nil || x.request.Op.Streams() && status == http.StatusOK && x.request.Version == a2a.V03 {
		x.send(func(dst []byte) []byte { return append(dst, body...) })
		return
	}
	switch reason := policy.Reason(failure.Reason); {
	case reason == policy.InsufficientScope:
		x.w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope"`)
	case reason == policy.AuthRequired, status == http.StatusUnauthorized && x.call.Owner == identity.AnonymousOwner:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case status == http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	case status == http.StatusTooManyRequests:
		x.w.Header().Set("Retry-After", cmp.Or(failure.Metadata[ratelimit.RetryAfter], capRetryAfter))
	}
	x.write(status, body)
}

func (x *exchange) setHeaders(extensions []string) {
	header := x.w.Header()
	header["Cache-Control"] = []string{"no-store"}
	header["X-Content-Type-Options"] = []string{"nosniff"}
	if activated := strings.Join(extensions, ", "); activated != "" && x.request.Version == a2a.V03 {
		header.Set(oldExtensionsHeader, activated)
	} else if activated != "" {
		header.Set(extensionsHeader, activated)
	}
}

func (x *exchange) write(status int, body []byte) {
	x.setHeaders(x.call.Activated)
	x.w.Header()["Content-Type"] = []string{"application/json"}
	x.w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // a caller who has left can be told nothing
}

func (x *exchange) send(encode func([]byte) []byte) bool {
	if x.stream == nil {
		x.setHeaders(x.call.Activated)
		x.stream = a2a.NewStreamWriter(x.w, x.opts.Heartbeat)
	}
	return x.stream.Send(encode)
}
