package lambdahttp_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/a2agate/a2agate/shared/platform/lambdahttp"
)

func stream(ctx context.Context, h http.HandlerFunc) *events.APIGatewayProxyStreamingResponse {
	return lambdahttp.Stream(ctx, h, []byte(post(`"path":"/"`)))
}

func TestRepliesAreAlikeInBothModes(t *testing.T) {
	binary := func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Vary"] = []string{"a", "b"}
		w.WriteHeader(http.StatusCreated)
		w.Header().Add("Vary", "too late")
		_, _ = io.WriteString(w, "\xff")
	}
	for name, test := range map[string]struct {
		method  string
		handler http.HandlerFunc
		want    string
	}{
		"binary":     {"GET", binary, `201 "1" map[Vary:[a b]] "\xff"`},
		"HEAD":       {"HEAD", binary, `201 "" map[Vary:[a b]] ""`},
		"empty":      {"GET", func(http.ResponseWriter, *http.Request) {}, `200 "0" map[] ""`},
		"no content": {"GET", func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(http.StatusNoContent); binary(w, r) }, `204 "" map[] ""`},
		"panic":      {"GET", func(w http.ResponseWriter, r *http.Request) { binary(w, r); panic("secret") }, `500 "15" map[] "internal error\n"`},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(mode string, status int, single map[string]string, multiple map[string][]string, body string) {
				if got := fmt.Sprintf("%d %q %v %q", status, single["Content-Length"], multiple, body); got != test.want {
					t.Errorf("%s: got %s, want %s", mode, got, test.want)
				}
			}
			event := `{"path":"/","httpMethod":"` + test.method + `"}`
			whole := invoke(t, event, test.handler)
			if whole.IsBase64Encoded {
				plain, _ := base64.StdEncoding.DecodeString(whole.Body)
				whole.Body = string(plain)
			}
			check("buffered", whole.StatusCode, whole.Headers, whole.MultiValueHeaders, whole.Body)
			streamed := lambdahttp.Stream(t.Context(), test.handler, []byte(event))
			body, _ := io.ReadAll(streamed.Body)
			check("streamed", streamed.StatusCode, streamed.Headers, streamed.MultiValueHeaders, string(body))
		})
	}
}

func TestEachFlushArrivesBeforeTheHandlerGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chunks, read := []string{"one", strings.Repeat("x", 100_000), "three"}, make(chan struct{})
		reply := stream(t.Context(), func(w http.ResponseWriter, _ *http.Request) {
			for _, chunk := range chunks {
				_, _ = io.WriteString(w, chunk)
				_ = http.NewResponseController(w).Flush()
				<-read
			}
			panic(http.ErrAbortHandler)
		})
		for _, want := range chunks {
			got := make([]byte, len(want))
			if _, err := io.ReadFull(reply.Body, got); err != nil || string(got) != want {
				t.Errorf("read %.9q, %v, want %.9q", got, err, want)
			}
			read <- struct{}{}
		}
		if _, err := io.ReadAll(reply.Body); err == nil {
			t.Error("a stream that was cut short ended as if complete")
		}
	})
}

func TestTheHandlerOutlivesItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var writeErr error
		reply := stream(ctx, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "unread")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			_, writeErr = io.WriteString(w, "more")
		})
		cancel()
		if err := reply.Close(); err != nil || writeErr == nil || time.Since(start) != time.Minute {
			t.Errorf("Close gave %v after %v, and the write %v; want nil at the deadline, and a failed write", err, time.Since(start), writeErr)
		}
	})
}

// BenchmarkInvocation includes the library's own decoding.
func BenchmarkInvocation(b *testing.B) {
	discard := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	for _, size := range []int{200, 4 << 20} {
		event := []byte(post(`"path":"/","isBase64Encoded":true,"body":"` + base64.StdEncoding.EncodeToString(make([]byte, size)) + `"`))
		for name, function := range map[string]any{
			"buffered": lambdahttp.Function(discard, false),
			"streamed": lambdahttp.Function(discard, true),
			"stock": func(e events.APIGatewayProxyRequest) error {
				_, err := base64.StdEncoding.DecodeString(e.Body)
				return err
			},
		} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				handler := lambda.NewHandler(function)
				for b.Loop() {
					if _, err := handler.Invoke(b.Context(), event); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestTheLibraryGetsTheModesWireFormat(t *testing.T) {
	for streamed, want := range map[bool]string{false: `"body":"</x>`, true: "}\x00\x00\x00\x00\x00\x00\x00\x00</x>"} {
		function := lambdahttp.Function(http.HandlerFunc(describe), streamed)
		got, err := lambda.NewHandler(function).Invoke(t.Context(), []byte(post(`"path":"/x"`)))
		if err != nil || !strings.Contains(string(got), want) {
			t.Errorf("streamed %v: got %q, %v, want %q in it", streamed, got, err, want)
		}
	}
}
