package hosted

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"github.com/a2agate/a2agate/shared/a2a"
)

// The log is made of frames: a kind, a four-byte length, and that many bytes.
const (
	headFrame    = 'h' // a head, as JSON
	linkFrame    = 'l' // the sort key of the page before
	packedFrame  = 'z' // the rest of an item's frames, compressed with Snappy
	blobFrame    = 'b' // a count of entries, and the name of the blob that holds them
	statusFrame  = 's' // an entry: a state, eight bytes of Unix milliseconds, then its message, if any, in A2A 1.0
	eventFrame   = 'e' // an entry: an artifact update in A2A 1.0, without its ids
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

// pack returns an item's data: its first frame, then the others, which are
// compressed if that may save a write unit. The table charges by the kilobyte.
func pack(kind byte, first, others []byte) []byte {
	const worthIt = 512
	data := appendTextFrame(make([]byte, 0, 2*frameHeader+len(first)+s2.MaxEncodedLen(len(others))), kind, first)
	if len(others) < worthIt {
		return append(data, others...)
	}
	return appendFrame(data, packedFrame, func(dst []byte) []byte {
		return dst[:len(dst)+len(s2.EncodeSnappy(dst[len(dst):cap(dst)], others))]
	})
}

// unpack returns the frames that follow an item's first.
func unpack(others []byte) ([]byte, error) {
	kind, packed, _, err := cutFrame(others)
	if err != nil || kind != packedFrame {
		return others, nil //nolint:nilerr // whoever reads the frames finds any damage
	}
	if size, err := s2.DecodedLen(packed); err != nil || size > maxTaskBytes {
		return nil, errDamaged
	}
	return s2.Decode(nil, packed)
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
	// stored is the frame that stands for them once they are in a blob.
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
			return a2a.AppendEvent(dst, a2a.V1, update.Status.Message)
		})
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
	return t, json.Unmarshal(options, &t.turnOptions)
}

func parseMessage(text []byte) (*a2a.Message, error) {
	event, err := a2a.ParseEvent(text)
	if message, ok := event.(*a2a.Message); ok || err != nil {
		return message, err
	}
	return nil, errDamaged
}
