package hosted

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/platform/blob"
)

// A span is frames that hold count entries, or the blob that does.
type span struct {
	count  int
	frames []byte
	blob   string
}

// entries returns the log from entry number from on, with the task's ids in place.
func (t *task) entries(ctx context.Context, from int) ([]entry, error) {
	if err := t.reach(ctx, from); err != nil {
		return nil, err
	}
	spans, skip, err := t.spans(from)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(spans, func(s span) bool { return s.blob != "" }) {
		if err := t.fetchBlobs(ctx, spans); err != nil {
			return nil, fmt.Errorf("reading a task's payload: %w", err)
		}
	}

	var message *a2a.Message
	entries := make([]entry, 0, t.Seq-from)
	for _, s := range spans {
		for frames := s.frames; len(frames) > 0; skip-- {
			kind, content, rest, err := cutFrame(frames)
			if err != nil {
				return nil, err
			}
			if frames = rest; skip > 0 {
				continue
			}
			e, err := parseEntry(kind, content)
			switch {
			case err != nil:
				return nil, err
			case e.turn != nil:
				message = e.turn.message
			case e.passed != nil && message == nil && from > 0: // Its message is further back.
				if entries, err = t.entries(ctx, 0); err != nil {
					return nil, err
				}
				return entries[from:], nil
			}
			if err := e.restorePassed(message); err != nil {
				return nil, err
			}
			entries = append(entries, t.stamp(e))
		}
	}
	return entries, nil
}

func (t *task) fetchBlobs(ctx context.Context, spans []span) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range spans {
		if s := &spans[i]; s.blob != "" {
			group.Go(func() (err error) {
				name, place, _ := strings.Cut(s.blob, " ")
				s.frames, err = t.opts.Blobs.Get(ctx, t.blobKey(name), place)
				return err
			})
		}
	}
	return group.Wait()
}

// spans returns the spans that hold the entries from number from on, and how many
// earlier entries the first of them starts with.
func (t *task) spans(from int) (spans []span, skip int, err error) {
	spans = make([]span, 0, t.Seq-from)
	for _, frames := range append(slices.Clip(t.pages), t.tail) {
		if spans, err = appendSpans(spans, frames, true); err != nil {
			return nil, 0, err
		}
	}
	first, missing := len(spans), t.Seq-from
	for ; missing > 0 && first > 0; missing -= spans[first].count {
		first--
	}
	if missing > 0 {
		return nil, 0, errDamaged
	}
	return spans[first:], -missing, nil
}

func appendSpans(spans []span, frames []byte, mayNest bool) ([]span, error) {
	for len(frames) > 0 {
		kind, content, rest, err := cutFrame(frames)
		switch {
		case err != nil || kind == blobFrame && len(content) <= 4:
			err = errDamaged
		case kind == blobFrame:
			spans = append(spans, span{count: int(binary.BigEndian.Uint32(content)), blob: string(content[4:])})
		case kind == snappyFrame && mayNest:
			if content, err = decompress(content); err == nil {
				spans, err = appendSpans(spans, content, false)
			}
		default:
			spans = append(spans, span{count: 1, frames: frames[:len(frames)-len(rest)]})
		}
		if err != nil {
			return nil, err
		}
		frames = rest
	}
	return spans, nil
}

func (t *task) blobKey(name string) blob.Key {
	return blob.Key{Name: "tasks/" + t.id + "/" + name, Expires: t.expires}
}

// stamp gives an entry the task's ids, which the log leaves out.
func (t *task) stamp(e entry) entry {
	event := e.event
	if e.turn != nil {
		event = e.turn.message
	}
	a2a.VisitIDs(event, func(taskID, contextID *string) { *taskID, *contextID = t.id, t.Context })
	return e
}
