package hosted_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
)

// withTexts adds text parts to a send.
func withTexts(send string, texts ...string) string {
	for _, text := range texts {
		send = strings.Replace(send, "]", `,{"text":"`+text+`"}]`, 1)
	}
	return send
}

// passOn is a skill that streams its message's texts back a second apart, and then ends as told.
func passOn(end error) func(context.Context, *hosted.Call) error {
	return func(_ context.Context, call *hosted.Call) (err error) {
		chunks := call.Stream("texts")
		for _, part := range call.Message.Parts[1:] {
			time.Sleep(time.Second)
			err = errors.Join(err, chunks.Send(part))
		}
		return errors.Join(err, end)
	}
}

func (r *rig) blobBytes() (sum int) {
	for _, data := range r.Blobs.Range {
		sum += len(data.([]byte))
	}
	return sum
}

func TestPartsPassedOn(t *testing.T) {
	for _, size := range []int{10, 3000, 200_000} { // copied, in the table, and in a blob
		a, b, c := strings.Repeat("a", size), strings.Repeat("b", size), strings.Repeat("c", size)
		run(t, fmt.Sprint(size, " bytes keep their places and their own names"), func(r *rig) {
			r.code = func(_ context.Context, call *hosted.Call) error {
				named := call.Message.Parts[1]
				named.Filename, named.Metadata = "a.txt", []byte(`{"n":1}`)
				return call.Add(a2a.Artifact{Parts: []a2a.Part{call.Message.Parts[2], a2a.Text(c), named, call.Message.Parts[1]}})
			}
			task := r.get(r.call("SendMessage", withTexts(gatetest.Message("count", `{}`), a, b)).Get("result.task.id"))
			for i, text := range []string{b, c, a, a} {
				r.want(task, fmt.Sprintf("result.artifacts.0.parts.%d.text", i), text)
			}
			r.want(task, "result.artifacts.0.parts.2.filename", "a.txt", "result.artifacts.0.parts.2.metadata.n", "1",
				"result.artifacts.0.parts.3.filename", "", "result.history.0.parts.1.filename", "", "result.history.0.parts.1.text", a)
			if stored := r.blobBytes(); stored > 3*size+1000 {
				r.Errorf("three texts took %d bytes", stored)
			}
		})
		run(t, fmt.Sprint(size, " bytes survive a skill that reorders its message"), func(r *rig) {
			r.code = func(_ context.Context, call *hosted.Call) error {
				slices.Reverse(call.Message.Parts)
				return call.Add(a2a.Artifact{Parts: call.Message.Parts[:1]})
			}
			id := r.call("SendMessage", withTexts(gatetest.Message("count", `{}`), a, b)).Get("result.task.id")
			r.want(r.get(id), "result.artifacts.0.parts.0.text", b)
		})
		run(t, fmt.Sprint(size, " bytes are those of their own turn"), func(r *rig) {
			r.code = passOn(hosted.NeedInput("More?"))
			var id string
			for _, text := range []string{a, b, c} {
				id = r.call("SendMessage", withTexts(gatetest.Message("count", `{}`, inTask(id)), text)).Get("result.task.id")
			}
			for _, params := range []string{byID(id), fmt.Sprintf(`{"id":%q,"historyLength":0}`, id)} {
				r.want(r.call("GetTask", params), "result.artifacts.0.parts.0.text", a, "result.artifacts.1.parts.0.text", b, "result.artifacts.2.parts.0.text", c)
			}
		})
		run(t, fmt.Sprint(size, " bytes from the worker reach a late subscriber and a webhook"), func(r *rig) {
			r.code = passOn(nil)
			w := r.webhook(0)
			r.Work(r.a.Worker)
			id := r.call("SendMessage", configured(withTexts(gatetest.Message("count", `{}`), a, b, c), immediately, inlineHook)).Get("result.task.id")
			time.Sleep(1500 * time.Millisecond)
			want := []string{a, b, c, "COMPLETED"}
			if got := r.subscribe(r.b, id, 100); !slices.Equal(got, want) {
				r.Errorf("the subscriber got %.12q", got)
			}
			if got := w.after(time.Minute); len(got) < len(want) || !slices.Equal(got[len(got)-len(want):], want) {
				r.Errorf("the webhook got %.12q", got)
			}
		})
	}
	run(t, "each use counts towards the task's limit", func(r *rig) {
		r.code = func(_ context.Context, call *hosted.Call) error {
			return call.Add(a2a.Artifact{Parts: slices.Repeat(call.Message.Parts[1:], 40)})
		}
		r.wantFailure(r.call("SendMessage", withTexts(gatetest.Message("count", `{}`), strings.Repeat("x", 1<<20))).Get("result.task.id"), "32 MiB")
	})
}
