package hosted

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"
)

// The log is made of frames: a kind, a four-byte length, and that many bytes.
// Messages and artifact updates are as a2a.Pack writes them.
const (
	headFrame    = 'h' // a head, as JSON
	linkFrame    = 'l' // the sort key of the page before
	snappyFrame  = 'z' // frames, compressed with Snappy
	blobFrame    = 'b' // a count of entries, the name of the blob that holds them, then a space and its place, if it has one
	statusFrame  = 's' // an entry: a state, eight bytes of Unix milliseconds, then its message, if any
	eventFrame   = 'e' // an entry: an artifact update, without its ids
	passedFrame  = 'p' // an entry: a frame of [passing]s, then an artifact update
	turnFrame    = 't' // an entry: a frame of turnOptions as JSON, then the caller's message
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

// compress returns one frame that holds frames, unless they are too few to save a
// write unit. The table charges by the kilobyte.
func compress(frames []byte) []byte {
	const worthIt = 512
	if len(frames) < worthIt {
		return frames
	}
	return appendFrame(make([]byte, 0, frameHeader+s2.MaxEncodedLen(len(frames))), snappyFrame, func(dst []byte) []byte {
		return dst[:len(dst)+len(s2.EncodeSnappy(dst[len(dst):cap(dst)], frames))]
	})
}

func decompress(content []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(content); err != nil || size > maxTaskBytes {
		return nil, errDamaged
	}
	return s2.Decode(nil, content)
}

func checkFormat(stored, latest int) error {
	if stored < 1 || stored > latest {
		return fmt.Errorf("a stored item has format %d, but this release reads up to %d", stored, latest)
	}
	return nil
}
