package hosted

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/identity"
)

// A task is a head and a numbered log of entries, in one partition:
//
//	e<end><nonce>  a page: a link to the page before, then entries up to number <end>
//	h              the head, then the latest entries (the tail)
//	i              the owner of the conversation that the task began, once it has a second
//
// Writing the head is the only commit. A page or blob is written first, and
// counts only once a head leads to it, so a writer that loses leaves no trace.
const (
	format          = 1
	pageSort        = "e"
	headSort        = "h"
	conversationKey = "i"
)

// A head is a task's state. Times are Unix microseconds.
type head struct {
	Owner   identity.Owner `json:"owner"`
	Context string         `json:"context,omitempty"`
	Skill   string         `json:"skill,omitempty"`
	State   a2a.State      `json:"state,omitzero"`
	Time    int64          `json:"time,omitzero"`
	// Says is whether the status has a message, which only the log holds.
	Says bool `json:"says,omitzero"`

	// Seq counts the log's entries, Bytes their size, and Page is its last page.
	Seq   int    `json:"seq,omitzero"`
	Bytes int    `json:"bytes,omitzero"`
	Page  string `json:"page,omitempty"`
	// Turns counts the callers' messages in the log, and Artifacts is whether it has
	// any artifact. They and Params spare a turn the reading of those before it.
	Turns     int  `json:"turns,omitzero"`
	Artifacts bool `json:"artifacts,omitzero"`
	// Params is the parameters of all turns, merged. Without it they are in the log alone.
	Params jsontext.Value `json:"params,omitzero"`
	// Write names the last write that added entries, so that a writer who got no
	// reply can see whether it went through.
	Write string `json:"write,omitempty"`

	Run  *lease `json:"run,omitempty"`
	Hold *hold  `json:"hold,omitempty"`
	// Claimable marks an anonymous message that was refused for want of credentials.
	Claimable bool `json:"claimable,omitzero"`
	// Direct marks a task that was answered as a message, and so is not listed.
	Direct bool `json:"direct,omitzero"`
	// Push has the names of the push configurations' items.
	Push []string `json:"push,omitempty"`
	// FollowUp, when set, makes this no task but the claim on the messageId of a
	// follow-up to that task, which had Turns turns before the message first came.
	FollowUp string `json:"followUp,omitempty"`
}

// A lease is the right to run the skill for the latest message.
type lease struct {
	ID string `json:"id"`
	// Until is when a runner counts as dead, or a queued task as forgotten.
	Until   int64 `json:"until"`
	Attempt int   `json:"attempt,omitzero"`
	// Retry says that another attempt follows if this one dies.
	Retry bool `json:"retry,omitzero"`
	// Streaming says that the runner may have sent chunks that are not stored yet.
	// Stop asks it to store them and cancel the task.
	Streaming bool `json:"streaming,omitzero"`
	Stop      bool `json:"stop,omitzero"`
	// Pinned says that a retry of the first message has been shown the task.
	Pinned bool `json:"pinned,omitzero"`
	// Caller is kept when the worker may need it.
	Caller *identity.Caller `json:"caller,omitempty"`
}

// A hold is the latest message, waiting for its person to confirm it.
type hold struct {
	ID           string           `json:"id"`
	Confirmation string           `json:"confirmation"`
	Message      string           `json:"message"`
	Caller       *identity.Caller `json:"caller"`
}

// failsAt is when a task that is not heard from counts as failed; zero for never.
func (h *head) failsAt() time.Time {
	switch {
	case h.Run == nil:
		return time.Time{}
	case h.Run.Retry && !h.Run.Stop:
		return time.UnixMicro(h.Run.Until).Add(queuePatience)
	default:
		return time.UnixMicro(h.Run.Until)
	}
}

// The log is made of frames: a kind, a four-byte length, and that many bytes.
const (
	headFrame    = 'h' // a head, as JSON
	linkFrame    = 'l' // the sort key of the page before
	blobFrame    = 'b' // a count of entries, and the name of the blob that holds them
	eventFrame   = 'e' // an entry: a status or artifact update in A2A 1.0, without its ids
	turnFrame    = 't' // an entry: a frame of turnOptions as JSON, then the caller's message in A2A 1.0
	restartFrame = 'r' // an entry: the artifacts added since the last message are void

	frameHeader = 5
)

var errDamaged = errors.New("a stored task is damaged")

func appendFrame(dst []byte, kind byte, fill func([]byte) []byte) []byte {
	start := len(dst) + frameHeader
	dst = fill(append(dst, kind, 0, 0, 0, 0))
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendTextFrame[T ~string | ~[]byte](dst []byte, kind byte, content T) []byte {
	return appendFrame(dst, kind, func(dst []byte) []byte { return append(dst, content...) })
}

func cutFrame(data []byte) (kind byte, content, rest []byte, err error) {
	if len(data) < frameHeader || int(binary.BigEndian.Uint32(data[1:])) > len(data)-frameHeader {
		return 0, nil, nil, errDamaged
	}
	end := frameHeader + int(binary.BigEndian.Uint32(data[1:]))
	return data[0], data[frameHeader:end], data[end:], nil
}

func checkFormat(stored int) error {
	if stored != format {
		return fmt.Errorf("a stored item has format %d, but this release reads %d", stored, format)
	}
	return nil
}

// A turn is a caller's message, with what else its skill may see of the request.
type turn struct {
	message *a2a.Message
	turnOptions
}

type turnOptions struct {
	Metadata    jsontext.Value `json:"metadata,omitzero"`
	OutputModes []string       `json:"outputModes,omitempty"`
	Extensions  []string       `json:"extensions,omitempty"`
	// Refused marks a message that no skill may see.
	Refused bool `json:"refused,omitzero"`
}

// An entry is one of a turn, an event and a restart.
type entry struct {
	turn    *turn
	event   a2a.Event
	restart bool
}

// A batch is entries on their way to the log.
type batch struct {
	entries []entry
	frames  []byte
	// stored is the frame that stands for them once they are in a blob.
	stored []byte
}

func (b *batch) add(e entry) *batch {
	b.entries, b.stored = append(b.entries, e), nil
	switch {
	case e.restart:
		b.frames = appendTextFrame(b.frames, restartFrame, "")
	case e.turn != nil:
		b.frames = appendFrame(b.frames, turnFrame, func(dst []byte) []byte {
			options, _ := json.Marshal(&e.turn.turnOptions) // of valid JSON and text alone
			return a2a.AppendEvent(appendTextFrame(dst, turnFrame, options), a2a.V1, e.turn.message)
		})
	default:
		b.frames = appendFrame(b.frames, eventFrame, func(dst []byte) []byte { return a2a.AppendEvent(dst, a2a.V1, e.event) })
	}
	return b
}

// with returns the batch and one more entry, and leaves b as it is.
func (b batch) with(e entry) *batch { return b.add(e) }

func statusEntry(state a2a.State, at time.Time, message *a2a.Message) entry {
	return entry{event: &a2a.StatusUpdate{Status: a2a.Status{State: state, Time: at, Message: message}}}
}

func parseEntry(kind byte, content []byte) (e entry, err error) {
	switch kind {
	case restartFrame:
		e.restart = true
	case eventFrame:
		e.event, err = a2a.ParseEvent(content)
	case turnFrame:
		e.turn, err = parseTurn(content)
	default:
		err = errDamaged
	}
	if err != nil {
		return entry{}, fmt.Errorf("reading a task's log: %w", err)
	}
	return e, nil
}

func parseTurn(content []byte) (*turn, error) {
	_, options, message, err := cutFrame(content)
	if err != nil {
		return nil, err
	}
	event, err := a2a.ParseEvent(message)
	if err != nil {
		return nil, err
	}
	t := new(turn)
	if t.message, _ = event.(*a2a.Message); t.message == nil {
		return nil, errDamaged
	}
	return t, json.Unmarshal(options, &t.turnOptions)
}
