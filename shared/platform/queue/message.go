package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
	"unicode/utf8"
)

// MaxBodySize is the most bytes that a message may have. Messages carry ids, and
// payloads belong in the table.
const MaxBodySize = 64 << 10

// Check reports whether SQS would take the message, and returns the delay
// rounded up to whole seconds. A negative delay is none.
func Check(body []byte, delay time.Duration) (time.Duration, error) {
	forbidden := func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
	}
	switch {
	case len(body) == 0 || len(body) > MaxBodySize:
		return 0, fmt.Errorf("queue: the message has %d bytes, and must have 1 to %d", len(body), MaxBodySize)
	case !utf8.Valid(body) || bytes.ContainsFunc(body, forbidden):
		return 0, errors.New("queue: the message must be UTF-8 text without control characters")
	case delay > MaxDelay:
		return 0, fmt.Errorf("queue: the delay is %v, and the limit is %v", delay, MaxDelay)
	}
	return (max(delay, 0) + time.Second - 1).Truncate(time.Second), nil
}

// Deliver calls h, and turns a panic into an error.
func (h Handler) Deliver(ctx context.Context, body []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("queue: the handler panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	return h(ctx, body)
}
