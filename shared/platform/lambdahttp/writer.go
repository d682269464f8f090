package lambdahttp

import (
	"errors"
	"io"
	"net/http"
	"strconv"
)

const (
	internalError = "internal error"
	// maxPending is how much a stream holds back between flushes.
	maxPending = 32 << 10
)

var errAborted = errors.New("the handler stopped before the end of its reply")

// A writer collects a reply, and turns it into a stream at the first flush.
type writer struct {
	header http.Header
	head   bool
	// open starts the stream. It is nil if replies are buffered.
	open func() *io.PipeWriter

	status int
	sent   http.Header // header, as it was at WriteHeader
	body   []byte      // not yet in the pipe
	pipe   *io.PipeWriter
	err    error
}

func (w *writer) Header() http.Header { return w.header }

func (w *writer) WriteHeader(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status, w.sent = status, w.header.Clone()
	}
}

func (w *writer) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	switch {
	case w.bodyless():
		return 0, http.ErrBodyNotAllowed
	case w.head:
	case w.pipe != nil && len(w.body)+len(p) > maxPending:
		w.Flush()
		w.send(p)
	case w.err == nil:
		w.body = append(w.body, p...)
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *writer) Flush() { _ = w.FlushError() }

// FlushError is what [http.ResponseController] calls.
func (w *writer) FlushError() error {
	w.WriteHeader(http.StatusOK)
	if w.open == nil {
		return nil
	}
	if w.pipe == nil {
		w.pipe = w.open()
	}
	w.send(w.body)
	w.body = w.body[:0]
	return w.err
}

func (w *writer) send(p []byte) {
	if len(p) > 0 && w.err == nil {
		_, w.err = w.pipe.Write(p)
	}
}

func (w *writer) bodyless() bool {
	return w.status == http.StatusNoContent || w.status == http.StatusNotModified
}

func (w *writer) finish() {
	w.WriteHeader(http.StatusOK)
	switch {
	case w.pipe != nil:
		w.Flush()
		_ = w.pipe.Close()
	case !w.head && !w.bodyless():
		// With a length, nobody waits for more of an empty body.
		w.sent.Set("Content-Length", strconv.Itoa(len(w.body)))
	}
}

// abort replaces the reply with an error, or cuts it short if it has begun.
func (w *writer) abort() {
	if w.pipe != nil {
		_ = w.pipe.CloseWithError(errAborted)
		return
	}
	*w = writer{header: http.Header{}, head: w.head}
	http.Error(w, internalError, http.StatusInternalServerError)
	w.finish()
}

// splitHeaders names each header once, since API Gateway merges the two maps.
func splitHeaders(header http.Header) (single map[string]string, multiple map[string][]string) {
	single, multiple = make(map[string]string, len(header)), map[string][]string{}
	for name, values := range header {
		if len(values) == 1 {
			single[name] = values[0]
		} else if len(values) > 1 {
			multiple[name] = values
		}
	}
	return single, multiple
}
