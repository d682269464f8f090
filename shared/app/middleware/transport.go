package middleware

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"

	"github.com/a2agate/a2agate/shared/backend"
)

// inProcess is the transport whose server is a handler.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	request := r.Clone(ctx)
	outer := backend.CallFrom(ctx).HTTP
	request.URL.Scheme, request.URL.Host = "", ""
	request.Host, request.RemoteAddr, request.RequestURI = outer.Host, outer.RemoteAddr, request.URL.RequestURI()

	out, in := io.Pipe()
	// Neither side is left waiting for the other.
	context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	w := &pipeWriter{header: http.Header{}, pipe: in, started: make(chan *http.Response, 1)}
	body := &pipeBody{Reader: out, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(body.done)
		defer func() {
			var err error
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the handler panicked: %v\n%s", cause, debug.Stack())
			}
			w.WriteHeader(http.StatusOK)
			in.CloseWithError(err)
		}()
		t.handler.ServeHTTP(w, request)
	}()
	select {
	case response := <-w.started:
		response.Body, response.Request = body, r
		return response, nil
	case <-ctx.Done():
		_ = body.Close() // never fails
		return nil, context.Cause(ctx)
	}
}

// A pipeBody's Close waits for the handler, so that none outlives its request.
type pipeBody struct {
	io.Reader
	cancel context.CancelFunc
	done   chan struct{}
}

func (b *pipeBody) Close() error {
	b.cancel()
	<-b.done
	return nil
}

type pipeWriter struct {
	header  http.Header
	pipe    *io.PipeWriter
	started chan *http.Response
	sent    bool
}

func (w *pipeWriter) Header() http.Header { return w.header }

func (w *pipeWriter) WriteHeader(status int) {
	if !w.sent && status >= http.StatusOK {
		w.sent = true
		w.started <- &http.Response{StatusCode: status, Header: w.header.Clone(), ContentLength: -1}
	}
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.pipe.Write(p)
}

// Flush has only the header to send: the pipe holds nothing back.
func (w *pipeWriter) Flush() { w.WriteHeader(http.StatusOK) }
