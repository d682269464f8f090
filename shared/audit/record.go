// Package audit is the record of decisions: who asked for what, and what came of it.
//
// A [Record] holds no credential and nothing of a message's content. A [Log]
// writes records as lines of JSON that CloudWatch also reads as metrics, and
// [Record.String] is for a terminal.
package audit

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/a2agate/a2agate/shared/identity"
)

// A Verdict is what came of a request.
type Verdict string

// The verdicts.
const (
	Allowed     Verdict = "allowed"
	Refused     Verdict = "refused"
	RateLimited Verdict = "limited"
	// Failed is a fault of the stack or of an upstream, not of the caller.
	Failed Verdict = "error"
)

// A Source is the part of the stack that decided.
type Source string

// The sources.
const (
	Gate   Source = "gate"
	Worker Source = "worker"
	IAM    Source = "iam"
)

// A Record is one decision. What was not known by then is empty.
type Record struct {
	// Time is when the request arrived, and Latency how long its answer took to begin.
	Time    time.Time
	Latency time.Duration
	Source  Source
	// RequestID is the platform's, and Trace the trace id of a valid traceparent header.
	RequestID, Trace string

	// Kind is empty if no caller was established. Caller is the one who holds the
	// credential: under a delegation the last agent of Chain, acting for Person.
	Kind           identity.Kind
	Caller, Person string
	Chain          []string
	Delegation     string
	// Issuer vouches for the caller, unless the stack itself does.
	Issuer string
	// Address is where a request to the gate came from, if it has no Caller.
	Address string

	// Agent is the configured agent that was called; empty for the IAM API.
	Agent string
	// Method is the A2A 1.0 name of the operation, or the IAM API's.
	Method string
	// Skill is a skill that the agent lists, or [Unlisted].
	Skill string
	Task  string
	// Target is what a call of the IAM API made or acted on.
	Target string

	Verdict Verdict
	// Reason is a code, such as ACCESS_DENIED; never an error's message.
	Reason string
}

// Confirmed is the Reason with which the worker admits a message that waited for its person.
const Confirmed = "CONFIRMED"

// Unlisted stands for a name that a caller made up, which could hold anything.
const Unlisted = "(unlisted)"

// SetCaller fills in who called. It takes nil.
func (r *Record) SetCaller(c *identity.Caller) {
	if c == nil {
		return
	}
	r.Kind, r.Caller, r.Chain, r.Delegation, r.Issuer = c.Kind, c.Subject, c.Chain, c.Delegation, c.Issuer
	switch {
	case len(c.Chain) > 0:
		r.Caller, r.Person = c.Chain[len(c.Chain)-1], c.Subject
	case c.Kind == identity.Person:
		r.Person = c.Subject
	case c.ClientID != "":
		r.Caller = c.ClientID
	}
}

// String returns one short line, without the time, that is safe to print on a terminal:
//
//	refused alice via planner -> triage SendMessage tickets/escalate ACCESS_DENIED 1.2ms
func (r Record) String() string {
	who := printable(r.Caller)
	switch {
	case len(r.Chain) > 0:
		who = printable(r.Person) + " via " + printable(strings.Join(r.Chain, ","))
	case r.Kind == "":
		who = "(unknown)"
	case r.Kind == identity.Anonymous:
		who = "(anonymous)"
	case r.Kind != identity.Person:
		who = printable(string(r.Kind)) + " " + who
	}
	words := append(make([]string, 0, 12), printable(string(r.Verdict)), who, "->")
	if r.Source != Gate {
		words = append(words, printable(string(r.Source)))
	}
	for _, word := range []string{r.Agent, r.Method, r.Skill, r.Target, r.Reason} {
		if word != "" {
			words = append(words, printable(word))
		}
	}
	if r.Task != "" {
		words = append(words, "task="+printable(r.Task))
	}
	return strings.Join(append(words, strconv.FormatFloat(r.milliseconds(), 'f', 1, 64)+"ms"), " ")
}

func (r *Record) milliseconds() float64 { return float64(r.Latency.Microseconds()) / 1000 }

// printable quotes text that could pass for several words, or move the cursor.
func printable(text string) string {
	text = clip(text, 80)
	if strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r == '"' || r > '~' && (r == unicode.ReplacementChar || !unicode.IsPrint(r))
	}) {
		return strconv.Quote(text)
	}
	return text
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
