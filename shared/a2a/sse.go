package a2a

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"net/http"
	"sync"
	"time"
)

const (
	heartbeatComment = ": heartbeat\n\n"
	// streamBuffer is how far a stream may run ahead of its client.
	streamBuffer = 256 << 10
	// streamPatience is how long a client may read nothing before it is dropped.
	// It is short, as the task being streamed waits meanwhile.
	streamPatience = 10 * time.Second
)

// A StreamWriter writes server-sent events. An event goes out at once when the
// connection is idle; those that arrive during a write share the next one.
type StreamWriter struct {
	wake, drained, done chan struct{}

	mu      sync.Mutex
	pending []byte
	closed  bool
	gone    bool
}

// NewStreamWriter starts the response, and sends a comment whenever it has been
// silent for heartbeat. The handler must call Close before it returns.
func NewStreamWriter(w http.ResponseWriter, heartbeat time.Duration) *StreamWriter {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	s := &StreamWriter{wake: make(chan struct{}, 1), drained: make(chan struct{}, 1), done: make(chan struct{})}
	go s.pump(w, heartbeat)
	return s
}

// Send queues the JSON that encode appends. It returns false once the client has gone.
func (s *StreamWriter) Send(encode func([]byte) []byte) bool {
	s.mu.Lock()
	for len(s.pending) > streamBuffer && !s.gone {
		s.mu.Unlock()
		select {
		case <-s.drained:
			s.mu.Lock()
		case <-time.After(streamPatience):
			s.mu.Lock()
			s.gone = true
		}
	}
	defer s.mu.Unlock()
	if s.gone {
		return false
	}
	start := len(s.pending)
	s.pending = encode(append(s.pending, "data: "...))
	// A line end in JSON is only ever white space, but here it would end the event.
	for _, end := range []byte("\r\n") {
		for data := s.pending[start:]; ; {
			i := bytes.IndexByte(data, end)
			if i < 0 {
				break
			}
			data[i], data = ' ', data[i+1:]
		}
	}
	s.pending = append(s.pending, "\n\n"...)
	signal(s.wake)
	return true
}

// Beat queues a heartbeat now.
func (s *StreamWriter) Beat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, heartbeatComment...)
	signal(s.wake)
}

// Close sends what is queued and waits for the writing to end.
func (s *StreamWriter) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	signal(s.wake)
	<-s.done
}

func (s *StreamWriter) pump(w http.ResponseWriter, heartbeat time.Duration) {
	defer close(s.done)
	control := http.NewResponseController(w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	idle := time.NewTimer(heartbeat)
	defer idle.Stop()
	var batch []byte
	for closed := false; !closed; idle.Reset(heartbeat) {
		select {
		case <-s.wake:
			s.mu.Lock()
			batch, s.pending, closed = s.pending, batch[:0], s.closed
			s.mu.Unlock()
			signal(s.drained)
		case <-idle.C:
			batch = append(batch[:0], heartbeatComment...)
		}
		// Not every writer has deadlines or needs flushing; a real fault shows in Write.
		_ = control.SetWriteDeadline(time.Now().Add(6 * streamPatience))
		if _, err := w.Write(batch); err != nil {
			s.mu.Lock()
			s.gone = true
			s.mu.Unlock()
			signal(s.drained)
			return
		}
		_ = control.Flush()
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// ErrEventTooLarge ends a stream that has an event over the reader's limit.
var ErrEventTooLarge = errors.New("a2a: an event of the stream is too large")

// ReadStream yields the data of each server-sent event as soon as it is whole,
// whatever its line ends. A last event that lacks its blank line counts.
func ReadStream(stream io.Reader, maxEventBytes int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(stream)
		lines.Buffer(nil, maxEventBytes+len("\ufeffdata: \r\n"))
		lines.Split(splitLines())
		var data []byte
		for lines.Scan() {
			line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
			if field, value, _ := bytes.Cut(line, []byte(":")); string(field) == "data" {
				if len(data) > 0 {
					data = append(data, '\n')
				}
				if data = append(data, bytes.TrimPrefix(value, []byte(" "))...); len(data) > maxEventBytes {
					yield(nil, ErrEventTooLarge)
					return
				}
			} else if len(line) == 0 && len(data) > 0 {
				if !yield(data, nil) {
					return
				}
				data = nil
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(nil, ErrEventTooLarge)
		case err != nil:
			yield(nil, err)
		case len(data) > 0:
			yield(data, nil)
		}
	}
}

// splitLines splits at CR, LF and CRLF without waiting to see what follows a CR,
// and without searching any byte twice.
func splitLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		searched = max(searched, start)
		if i := bytes.IndexAny(data[searched:], "\r\n"); i >= 0 {
			end := searched + i
			afterCR, searched = data[end] == '\r', 0
			return end + 1, data[start:end], nil
		}
		if atEOF && len(data) > start {
			searched = 0
			return len(data), data[start:], nil
		}
		searched = len(data)
		return 0, nil, nil
	}
}
