package cluster

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func request(ctx context.Context, caller, method, params string) *http.Request {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/a2a", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	if caller != "" {
		r.Header.Set("Authorization", "Bearer "+caller)
	}
	return r
}

// Call calls a JSON-RPC method, whose name settles the version, and returns the whole response.
func (in *Instance) Call(ctx context.Context, caller, method, params string) gatetest.Answer {
	w := httptest.NewRecorder()
	in.ServeHTTP(w, request(ctx, caller, method, params))
	return gatetest.Answer{Status: w.Code, Header: w.Header(), Body: w.Body.Bytes()}
}

// Stream calls a streaming method, and yields each event as it arrives. Leaving
// the loop drops the connection, and waits for the handler to return.
func (in *Instance) Stream(ctx context.Context, caller, method, params string) iter.Seq[gatetest.Answer] {
	return func(yield func(gatetest.Answer) bool) {
		ctx, hangUp := context.WithCancel(ctx)
		body, pipe := io.Pipe()
		served := make(chan struct{})
		go func() {
			defer close(served)
			in.ServeHTTP(connection{pipe, http.Header{}}, request(ctx, caller, method, params))
			_ = pipe.Close()
		}()
		defer func() {
			hangUp()
			_ = body.Close()
			<-served
		}()
		for data, err := range a2a.ReadStream(body, 64<<20) {
			if err != nil || !yield(gatetest.Answer{Body: data}) {
				return
			}
		}
	}
}

// A connection has no buffer, so a client that does not read blocks the writer.
type connection struct {
	pipe   io.Writer
	header http.Header
}

func (c connection) Header() http.Header { return c.header }
func (connection) WriteHeader(int)       {}

// Write passes an answer that is not a stream as its only event.
func (c connection) Write(data []byte) (int, error) {
	if c.header.Get("Content-Type") != "text/event-stream" {
		_, _ = io.WriteString(c.pipe, "data: ")
	}
	return c.pipe.Write(data)
}
