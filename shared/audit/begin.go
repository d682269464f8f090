package audit

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
)

type requestIDKey struct{}

// WithRequestID returns a context whose records have the platform's id of the request.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}

// Begin returns the record of a request that arrived at a time, with the id and
// the trace that ctx carries. Without an id it gets a random one.
func Begin(ctx context.Context, source Source, at time.Time) Record {
	id, _ := ctx.Value(requestIDKey{}).(string)
	if id == "" {
		id = strconv.FormatUint(rand.Uint64()|1<<63, 16) //nolint:gosec // it only tells lines apart
	}
	return Record{Time: at, Source: source, RequestID: id, Trace: backend.TraceFrom(ctx).ID()}
}

// SetOutcome fills in the verdict and the reason, given the error of an A2A call or nil.
func (r *Record) SetOutcome(err error) {
	failure, public := err.(*a2a.Error) //nolint:errorlint // a wrapped one is a fault of ours, not the caller's
	if fault, ok := errors.AsType[*backend.Fault](err); ok {
		failure, public = fault.Public, true
	}
	switch {
	case err == nil:
		r.Verdict, r.Reason = Allowed, ""
	case !public:
		r.Verdict, r.Reason = Failed, "INTERNAL_ERROR"
	case failure.Code == a2a.RateLimited:
		r.Verdict, r.Reason = RateLimited, failure.Cause()
	case failure.Code == a2a.Internal, failure.Code == a2a.InvalidAgentResponse, failure.Status >= http.StatusInternalServerError:
		r.Verdict, r.Reason = Failed, failure.Cause()
	default:
		r.Verdict, r.Reason = Refused, failure.Cause()
	}
}
