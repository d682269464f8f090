package main

import (
	"context"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/hosted"
)

// A scene is what the agent does for a messageId that holds its cue.
type scene struct {
	cue string
	// direct is an answer that has no task.
	direct string
	// pause keeps the task working for a while.
	pause time.Duration
	// chunks make up the task's artifact.
	chunks []a2a.Part
	// end is the task's last state, if not completed, and words are its status message.
	end   a2a.State
	words string
}

func sceneFor(messageID string) scene {
	text := func(chunks ...string) (parts []a2a.Part) {
		for _, chunk := range chunks {
			parts = append(parts, a2a.Text(chunk))
		}
		return parts
	}
	file := []a2a.Part{a2a.File("output.txt", "text/plain", []byte("output"))}
	data, _ := a2a.Data(map[string]any{"key": "value", "count": 42}) // of a constant
	for _, s := range []scene{
		{cue: "tck-message-response", direct: "Direct message response"},
		{cue: "tck-input-required", end: a2a.InputRequired, words: "What next?"},
		{cue: "tck-reject-task", end: a2a.Rejected, words: "rejected"},
		{cue: "tck-artifact-text", chunks: text("Generated text content")},
		{cue: "tck-artifact-file-url", chunks: []a2a.Part{a2a.Link("output.txt", "text/plain", "https://example.com/output.txt")}},
		{cue: "tck-artifact-file", chunks: file},
		{cue: "tck-artifact-data", chunks: []a2a.Part{data}},
		{cue: "tck-stream-001", chunks: text("Stream hello from TCK")},
		{cue: "tck-stream-003", chunks: text("Stream task lifecycle")},
		{cue: "tck-stream-ordering-001", chunks: text("Ordered output")},
		{cue: "tck-stream-artifact-text", chunks: text("Streamed text content")},
		{cue: "tck-stream-artifact-file", chunks: file},
		{cue: "tck-stream-artifact-chunked", chunks: text("chunk-1 ", "chunk-2")},
		{cue: "test-resubscribe-message-id", pause: 4 * time.Second},
	} {
		// A gate puts a tag before the id that it sends to its upstream.
		if strings.Contains(messageID, s.cue) {
			return s
		}
	}
	return scene{words: "Hello from TCK"}
}

func (s scene) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.pause):
		return nil
	}
}

// act plays a scene as a hosted skill.
func act(ctx context.Context, call *hosted.Call, _ hosted.None) (hosted.Reply, error) {
	s := sceneFor(call.Message.ID)
	if s.direct != "" {
		return hosted.Reply{a2a.Text(s.direct)}, nil
	}
	// After a report there is a task, so a reply becomes its status message.
	if err := call.Progress("Working"); err != nil {
		return nil, err
	}
	if err := s.wait(ctx); err != nil {
		return nil, err
	}
	artifact := call.Stream("output")
	for i, chunk := range s.chunks {
		send := artifact.Send
		if i == len(s.chunks)-1 {
			send = artifact.SendLast
		}
		if err := send(chunk); err != nil {
			return nil, err
		}
	}
	switch {
	case s.end == a2a.InputRequired:
		return nil, hosted.NeedInput(s.words)
	case s.end == a2a.Rejected:
		return nil, hosted.Reject(s.words)
	case s.words != "":
		return hosted.Reply{a2a.Text(s.words)}, nil
	default:
		return nil, nil
	}
}
