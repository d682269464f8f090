package hosted

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
)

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
	// passed lists the parts of an artifact update that are stored with the turn's message.
	passed []passing
}

func (e entry) parts() int {
	if e.turn != nil {
		return len(e.turn.message.Parts)
	} else if update, ok := e.event.(*a2a.ArtifactUpdate); ok {
		return len(update.Artifact.Parts)
	}
	return 0
}

// A batch is entries on their way to the log.
type batch struct {
	entries []entry
	frames  []byte
	// overhead is roughly the memory that the entries take once read, besides their frames.
	overhead int
	// stored is what the table holds of them, once that is worked out.
	stored []byte
}

func (b *batch) add(e entry) *batch {
	const perEntry, perPart = 256, 128
	b.entries, b.stored = append(b.entries, e), nil
	b.overhead += perEntry + perPart*e.parts()
	switch update, isStatus := e.event.(*a2a.StatusUpdate); {
	case e.restart:
		b.frames = appendTextFrame(b.frames, restartFrame, "")
	case isStatus:
		b.frames = appendFrame(b.frames, statusFrame, func(dst []byte) []byte {
			dst = binary.BigEndian.AppendUint64(append(dst, byte(update.Status.State)), uint64(update.Status.Time.UnixMilli()))
			if update.Status.Message == nil {
				return dst
			}
			return a2a.Pack(dst, update.Status.Message)
		})
	case e.turn != nil:
		b.frames = appendFrame(b.frames, turnFrame, func(dst []byte) []byte {
			options, _ := json.Marshal(&e.turn.turnOptions) // of valid JSON and text alone
			return a2a.Pack(appendTextFrame(dst, turnFrame, options), e.turn.message)
		})
	case len(e.passed) > 0:
		update, spared := withoutPassed(e)
		b.overhead += spared
		b.frames = appendFrame(b.frames, passedFrame, func(dst []byte) []byte { return a2a.Pack(appendPassed(dst, e.passed), update) })
	default:
		b.frames = appendFrame(b.frames, eventFrame, func(dst []byte) []byte { return a2a.Pack(dst, e.event) })
	}
	return b
}

// size is what the batch adds to its task's size.
func (b *batch) size() int { return len(b.frames) + b.overhead }

// with returns the batch and one more entry, and leaves b as it is.
func (b batch) with(e entry) *batch { return b.add(e) }

func statusEntry(state a2a.State, at time.Time, message *a2a.Message) entry {
	return entry{event: &a2a.StatusUpdate{Status: a2a.Status{State: state, Time: at, Message: message}}}
}

func parseEntry(kind byte, content []byte) (e entry, err error) {
	switch kind {
	case restartFrame:
		e.restart = true
	case statusFrame:
		e, err = parseStatus(content)
	case eventFrame:
		e.event, err = a2a.Unpack(content)
	case passedFrame:
		e, err = parsePassed(content)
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

func parseStatus(content []byte) (_ entry, err error) {
	const fixed = 1 + 8
	var message *a2a.Message
	if len(content) < fixed {
		return entry{}, errDamaged
	} else if len(content) > fixed {
		message, err = parseMessage(content[fixed:])
	}
	return statusEntry(a2a.State(content[0]), time.UnixMilli(int64(binary.BigEndian.Uint64(content[1:]))), message), err
}

func parseTurn(content []byte) (*turn, error) {
	_, options, message, err := cutFrame(content)
	if err != nil {
		return nil, err
	}
	t := new(turn)
	if t.message, err = parseMessage(message); err != nil {
		return nil, err
	}
	if string(options) != "{}" {
		err = json.Unmarshal(options, &t.turnOptions)
	}
	return t, err
}

func parseMessage(text []byte) (*a2a.Message, error) {
	event, err := a2a.Unpack(text)
	if message, ok := event.(*a2a.Message); ok || err != nil {
		return message, err
	}
	return nil, errDamaged
}
