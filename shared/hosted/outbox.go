package hosted

import (
	"sync"
	"sync/atomic"

	"github.com/a2agate/a2agate/shared/a2a"
)

// An outbox stands between a runner and its streaming caller, so that a slow
// reader cannot keep the runner from renewing its lease or seeing a cancellation.
// The limit on a task's size bounds what it holds.
type outbox struct {
	wake, done chan struct{}
	gone       atomic.Bool

	mu      sync.Mutex
	waiting []a2a.Event
}

func newOutbox(emit emitter) *outbox {
	o := &outbox{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go func() {
		defer close(o.done)
		var events []a2a.Event
		for range o.wake {
			o.mu.Lock()
			events, o.waiting = o.waiting, events[:0]
			o.mu.Unlock()
			for _, event := range events {
				o.gone.Store(!emit(event))
			}
		}
	}()
	return o
}

// add is an [emitter] that never waits. The event is no longer the runner's to touch.
func (o *outbox) add(event a2a.Event) bool {
	o.mu.Lock()
	o.waiting = append(o.waiting, event)
	o.mu.Unlock()
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return !o.gone.Load()
}

// close returns once every event has been emitted.
func (o *outbox) close() {
	close(o.wake)
	<-o.done
}
