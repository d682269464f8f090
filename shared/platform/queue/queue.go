// Package queue is the contract of the queue that carries work past the end of
// an invocation. The implementations are sqsqueue (deployed) and localqueue.
package queue

import (
	"context"
	"time"
)

// MaxDelay is the longest delay that a message may be given.
const MaxDelay = 15 * time.Minute

// A Queue delivers each message to a [Handler] at least once, in any order.
type Queue interface {
	// Send stores body, which is UTF-8 text, for delivery once delay has passed.
	// The delay is rounded up to whole seconds.
	Send(ctx context.Context, body []byte, delay time.Duration) error
}

// A Handler does the work of one message. After an error the message is
// delivered again, and after several it is set aside as a dead letter.
type Handler func(ctx context.Context, body []byte) error
