package backend

import (
	"context"
	"net/http"
	"strings"
)

const (
	parentHeader, stateHeader = "Traceparent", "Tracestate"
	// A traceparent of version 00 is "00-", a trace id, "-", a parent id, "-" and flags.
	parentLength = 55
	// maxState is how much of a tracestate W3C Trace Context asks to have passed on.
	maxState = 512
)

// A Trace is a request's W3C Trace Context. The zero value is none.
type Trace struct {
	Parent string `json:"parent"`
	State  string `json:"state,omitempty"`
}

// TraceOf reads the headers traceparent and tracestate, and drops what is not valid.
func TraceOf(header http.Header) Trace {
	parents := header[parentHeader]
	if len(parents) != 1 || len(parents[0]) < parentLength {
		return Trace{}
	}
	parent, more := parents[0][:parentLength], parents[0][parentLength:]
	version, traceID, parentID, flags := parent[:2], parent[3:35], parent[36:52], parent[53:]
	valid := parent[2] == '-' && parent[35] == '-' && parent[52] == '-' && version != "ff" &&
		strings.Trim(version+traceID+parentID+flags, "0123456789abcdef") == "" &&
		strings.Trim(traceID, "0") != "" && strings.Trim(parentID, "0") != "" &&
		(more == "" || version != "00" && more[0] == '-')
	if !valid {
		return Trace{}
	}
	// A later version starts as 00 does, and only that much is understood.
	trace := Trace{Parent: "00" + parent[2:]}
	if state := strings.Join(header[stateHeader], ","); validState(state) {
		trace.State = state
	}
	return trace
}

func validState(state string) bool {
	if len(state) > maxState || strings.ContainsFunc(state, func(r rune) bool { return r < ' ' || r > '~' }) {
		return false
	}
	for member := range strings.SplitSeq(state, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(member), "=")
		wellFormed := key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_-*/@") == "" && value != "" && !strings.Contains(value, "=")
		if !wellFormed && strings.TrimSpace(member) != "" {
			return false
		}
	}
	return true
}

// ID returns the trace id, or "" if there is no trace.
func (t Trace) ID() string {
	if len(t.Parent) != parentLength {
		return ""
	}
	return t.Parent[3:35]
}

// Inject continues the trace in an outgoing request's header.
func (t Trace) Inject(header http.Header) {
	if t.Parent != "" {
		header.Set(parentHeader, t.Parent)
	}
	if t.State != "" {
		header.Set(stateHeader, t.State)
	}
}

type traceKey struct{}

// WithTrace returns a context that carries trace.
func WithTrace(ctx context.Context, trace Trace) context.Context {
	if trace.Parent == "" {
		return ctx
	}
	return context.WithValue(ctx, traceKey{}, trace)
}

// TraceFrom returns the trace that ctx carries, if any.
func TraceFrom(ctx context.Context) Trace {
	trace, _ := ctx.Value(traceKey{}).(Trace)
	return trace
}
