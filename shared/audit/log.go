package audit

import (
	"context"
	"encoding/json/jsontext"
	"io"
	"strconv"
	"sync"
	"time"
)

// maxField bounds each value of a line, in bytes.
const maxField = 256

// The pieces of CloudWatch's embedded metric format.
const (
	directive = `,"CloudWatchMetrics":[{"Namespace":"a2agate","Dimensions":`
	byStack   = `[["Stack"]]`
	byAgent   = `[["Stack"],["Stack","Agent"]]`
	counts    = `,"Metrics":[{"Name":"Allowed","Unit":"Count"},{"Name":"Refused","Unit":"Count"},` +
		`{"Name":"RateLimited","Unit":"Count"},{"Name":"Errors","Unit":"Count"}`
	latency = `,{"Name":"Latency","Unit":"Milliseconds"}`
)

// A Log writes one line of JSON for each record. It is safe for concurrent use.
type Log struct {
	stack string

	mu   sync.Mutex
	out  io.Writer
	line []byte
}

// NewLog returns a log that hands each line to out in one write. If stack is not
// empty, lines also carry CloudWatch metrics with it as their Stack dimension.
func NewLog(out io.Writer, stack string) *Log { return &Log{out: out, stack: stack} }

// Write logs a record.
func (l *Log) Write(_ context.Context, r Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := opening(l.line, r.Time, "audit")
	b = member(b, "source", string(r.Source))
	b = member(b, "requestId", r.RequestID)
	b = member(b, "traceId", r.Trace)
	b = member(b, "kind", string(r.Kind))
	b = member(b, "caller", r.Caller)
	b = member(b, "issuer", r.Issuer)
	b = member(b, "address", r.Address)
	b = member(b, "person", r.Person)
	if len(r.Chain) > 0 {
		b = append(b, `,"chain":[`...)
		for _, agent := range r.Chain {
			b = append(quote(b, agent), ',')
		}
		b[len(b)-1] = ']'
	}
	b = member(b, "delegation", r.Delegation)
	b = member(b, "agent", r.Agent)
	b = member(b, "method", r.Method)
	b = member(b, "skill", r.Skill)
	b = member(b, "task", r.Task)
	b = member(b, "target", r.Target)
	b = member(b, "verdict", string(r.Verdict))
	b = member(b, "reason", r.Reason)
	b = append(b, `,"latencyMs":`...)
	start := len(b)
	b = strconv.AppendFloat(b, r.milliseconds(), 'f', -1, 64)
	if l.stack != "" {
		b = l.metrics(b, &r, b[start:])
	}
	l.send(b)
}

// metrics has only dimensions that gate.yaml names, so callers cannot add to them.
func (l *Log) metrics(b []byte, r *Record, milliseconds []byte) []byte {
	b = member(b, "Agent", r.Agent)
	b = count(b, `,"Allowed":`, r.Verdict == Allowed)
	b = count(b, `,"Refused":`, r.Verdict == Refused)
	b = count(b, `,"RateLimited":`, r.Verdict == RateLimited)
	b = count(b, `,"Errors":`, r.Verdict == Failed)
	// Nobody waits for the worker's decisions.
	timed := r.Source != Worker
	if timed {
		b = append(append(b, `,"Latency":`...), milliseconds...)
	}
	dimensions := byAgent
	if r.Agent == "" {
		dimensions = byStack
	}
	if b = append(l.metadata(b, r.Time, dimensions), counts...); timed {
		b = append(b, latency...)
	}
	return append(b, "]}]}"...)
}

// SigningFailure logs that the stack's key could not be used, as the metric SigningFailures.
func (l *Log) SigningFailure(at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := append(opening(l.line, at, "signing failed"), `,"SigningFailures":1`...)
	if l.stack != "" {
		b = append(l.metadata(b, at, byStack), `,"Metrics":[{"Name":"SigningFailures","Unit":"Count"}]}]}`...)
	}
	l.send(b)
}

// metadata opens the directive, up to its list of metrics.
func (l *Log) metadata(b []byte, at time.Time, dimensions string) []byte {
	b = append(member(b, "Stack", l.stack), `,"_aws":{"Timestamp":`...)
	return append(append(strconv.AppendInt(b, at.UnixMilli(), 10), directive...), dimensions...)
}

func (l *Log) send(b []byte) {
	b = append(b, "}\n"...)
	l.line = b
	_, _ = l.out.Write(b) // a log that fails has nowhere to say so
}

func opening(buffer []byte, at time.Time, message string) []byte {
	b := at.UTC().AppendFormat(append(buffer[:0], `{"time":"`...), time.RFC3339Nano)
	return member(append(b, '"'), "msg", message)
}

func member(b []byte, name, value string) []byte {
	if value == "" {
		return b
	}
	return quote(append(append(append(b, `,"`...), name...), `":`...), value)
}

func quote(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, clip(text, maxField)) // it replaces what is not UTF-8
	return b
}

func count(b []byte, name string, counted bool) []byte {
	if b = append(b, name...); counted {
		return append(b, '1')
	}
	return append(b, '0')
}
