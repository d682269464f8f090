// Package lambdahttp serves an [http.Handler] behind an API Gateway REST API.
// A function's main calls [Start]; tests call [Invoke] or [Stream].
//
// The request's URL is the path within the API, without the stage or a custom
// domain's base path. Its X-Request-Id header is API Gateway's id, never the
// caller's. Its context ends at the invocation's deadline, and not when the
// caller leaves. An invocation lasts until the handler has returned.
package lambdahttp

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
)

// Start serves invocations, and never returns. Streaming must be set exactly when
// the routes' responseTransferMode is STREAM.
func Start(handler http.Handler, streaming bool) { lambda.Start(Function(handler, streaming)) }

// Function returns what [Start] passes to [lambda.Start].
func Function(handler http.Handler, streaming bool) any {
	if !streaming {
		return rawFunction(func(ctx context.Context, payload []byte) ([]byte, error) {
			return Invoke(ctx, handler, payload)
		})
	}
	// The library streams only for functions whose argument it decodes.
	return func(ctx context.Context, in decodedEvent) (*events.APIGatewayProxyStreamingResponse, error) {
		return stream(ctx, handler, in), nil
	}
}

// A rawFunction is a [lambda.Handler], for which the library decodes nothing.
type rawFunction func(context.Context, []byte) ([]byte, error)

func (f rawFunction) Invoke(ctx context.Context, payload []byte) ([]byte, error) {
	return f(ctx, payload)
}

// Invoke answers one proxy event with the JSON of a buffered proxy response.
// Flushing does nothing.
func Invoke(ctx context.Context, handler http.Handler, payload []byte) ([]byte, error) {
	w := &writer{header: http.Header{}}
	serve(ctx, handler, decode(payload), w)
	reply := events.APIGatewayProxyResponse{StatusCode: w.status}
	reply.Headers, reply.MultiValueHeaders = splitHeaders(w.sent)
	if reply.IsBase64Encoded = !utf8.Valid(w.body); reply.IsBase64Encoded {
		reply.Body = base64.StdEncoding.EncodeToString(w.body)
	} else {
		reply.Body = string(w.body)
	}
	return json.Marshal(&reply, jsontext.AllowInvalidUTF8(true))
}

// Stream answers one proxy event with a streamed response. It returns when the
// handler first flushes or returns. Closing the response makes the handler's
// writes fail, and waits for it to return.
func Stream(ctx context.Context, handler http.Handler, payload []byte) *events.APIGatewayProxyStreamingResponse {
	return stream(ctx, handler, decode(payload))
}

func stream(ctx context.Context, handler http.Handler, in decodedEvent) *events.APIGatewayProxyStreamingResponse {
	replies, done := make(chan *events.APIGatewayProxyStreamingResponse, 1), make(chan struct{})
	w := &writer{header: http.Header{}}
	reply := func(body io.Reader) {
		response := &events.APIGatewayProxyStreamingResponse{StatusCode: w.status, Body: body}
		response.Headers, response.MultiValueHeaders = splitHeaders(w.sent)
		replies <- response
	}
	w.open = func() *io.PipeWriter {
		out, pipe := io.Pipe()
		reply(liveBody{out, done})
		return pipe
	}
	go func() {
		defer func() {
			close(done)
			if w.pipe == nil {
				reply(bytes.NewReader(w.body))
			}
		}()
		serve(ctx, handler, in, w)
	}()
	return <-replies
}

// A liveBody holds the invocation open: the library closes the response before it
// asks for the next event, which is when Lambda may freeze the process.
type liveBody struct {
	*io.PipeReader
	done <-chan struct{}
}

func (b liveBody) Close() error {
	err := b.PipeReader.Close()
	<-b.done
	return err
}

// serve leaves w finished, whatever the event holds and the handler does.
func serve(invocation context.Context, handler http.Handler, in decodedEvent, w *writer) {
	ctx := context.WithoutCancel(invocation)
	if deadline, ok := invocation.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	returned := false
	defer func() {
		if returned {
			w.finish()
			return
		}
		cause := recover()
		if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
			slog.ErrorContext(ctx, "the handler panicked", "panic", cause, "stack", string(debug.Stack()))
		}
		w.abort()
	}()
	if in.err != nil {
		http.Error(w, in.err.Error(), http.StatusBadRequest)
	} else {
		w.head = in.request.Method == http.MethodHead
		handler.ServeHTTP(w, in.request.WithContext(ctx))
	}
	returned = true
}
