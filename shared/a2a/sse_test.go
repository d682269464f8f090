package a2a_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
)

func readEvents(stream io.Reader) (events []string, err error) {
	for data, err := range a2a.ReadStream(stream, 16) {
		if err != nil {
			return events, err
		}
		events = append(events, string(data))
	}
	return events, nil
}

var streams = []struct {
	name, text string
	want       []string
	err        error
}{
	{"LF", "data: a\n\ndata: b\n\n", []string{"a", "b"}, nil},
	{"CRLF", "data: a\r\ndata: b\r\n\r\n", []string{"a\nb"}, nil},
	{"CR", "data:a\r\rdata:  b\r\r", []string{"a", " b"}, nil},
	{"other fields", "\ufeffdata: a\n: note\nid: 1\nevent: e\n\n: note\n\n", []string{"a"}, nil},
	{"no last blank line", "data: a", []string{"a"}, nil},
	{"long line", "data: a\n\ndata: " + strings.Repeat("x", 99), []string{"a"}, a2a.ErrEventTooLarge},
	{"many lines", strings.Repeat("data: xxxx\n", 5), nil, a2a.ErrEventTooLarge},
}

func TestReadStream(t *testing.T) {
	for _, test := range streams {
		for _, stream := range []io.Reader{strings.NewReader(test.text), iotest.OneByteReader(strings.NewReader(test.text))} {
			if got, err := readEvents(stream); !slices.Equal(got, test.want) || !errors.Is(err, test.err) {
				t.Errorf("%s: got %q, %v", test.name, got, err)
			}
		}
	}
}

func TestABrokenStreamYieldsNoHalfEvent(t *testing.T) {
	got, err := readEvents(io.MultiReader(strings.NewReader("data: a\n\ndata: b"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !slices.Equal(got, []string{"a"}) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzReadStream(f *testing.F) {
	for _, test := range streams {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := readEvents(strings.NewReader(text))
		split, splitErr := readEvents(iotest.OneByteReader(strings.NewReader(text)))
		if err == nil && splitErr == nil && !slices.Equal(whole, split) {
			t.Fatalf("read whole: %q; a byte at a time: %q", whole, split)
		}
	})
}

func event(text string) func([]byte) []byte {
	return func(dst []byte) []byte { return append(dst, text...) }
}

func TestStreamWriterFlushesEventsAndHeartbeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := httptest.NewRecorder()
		stream := a2a.NewStreamWriter(w, time.Minute)
		stream.Send(event("{\r\n}"))
		time.Sleep(90 * time.Second)
		stream.Send(event("2"))
		stream.Close()
		if got := w.Body.String(); got != "data: {  }\n\n: heartbeat\n\ndata: 2\n\n" || !w.Flushed || w.Header().Get("Content-Type") != "text/event-stream" {
			t.Errorf("got %q with %v, flushed: %v", got, w.Header(), w.Flushed)
		}
	})
}

// A pipeWriter is a connection whose client is the pipe's other end.
type pipeWriter struct {
	http.ResponseWriter
	pipe io.Writer
}

func (w pipeWriter) Write(b []byte) (int, error) { return w.pipe.Write(b) }

func TestStreamWriterDropsAClientThatLeftOrStalled(t *testing.T) {
	for _, left := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			client, server := io.Pipe()
			stream := a2a.NewStreamWriter(pipeWriter{httptest.NewRecorder(), server}, time.Hour)
			defer stream.Close()
			defer client.Close()
			if left {
				client.Close()
			}
			for range 20 {
				if !stream.Send(event(strings.Repeat("x", 64<<10))) {
					return
				}
			}
			t.Errorf("left: %v; the stream queued everything", left)
		})
	}
}
