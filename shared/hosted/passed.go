package hosted

import (
	"encoding/binary"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A skill may put a part of its message into an artifact, as one does that returns a
// file with its findings. The content is in the log already, so the artifact only points to it.

// minPassed is the least content worth pointing to. Whoever follows a task from
// the middle must read back to the message for it.
const minPassed = 1 << 10

// A passing says that an artifact's part has the content of its turn's message's.
// Each is an index, and is stored in four bytes.
type passing struct{ artifact, message uint32 }

// given finds a message's large parts by where their content is in memory.
type given map[*byte]uint32

// largeParts is to be called before the skill starts, which might reorder the parts.
func largeParts(message *a2a.Message) (g given) {
	for i, part := range message.Parts {
		if content := part.JSON(); len(content) >= minPassed {
			if g == nil {
				g = given{}
			}
			g[&content[0]] = uint32(i)
		}
	}
	return g
}

func (g given) passedIn(event a2a.Event) (passed []passing) {
	update, ok := event.(*a2a.ArtifactUpdate)
	if !ok || g == nil {
		return nil
	}
	for i, part := range update.Artifact.Parts {
		if index, found := g[&part.JSON()[0]]; found {
			passed = append(passed, passing{uint32(i), index})
		}
	}
	return passed
}

// withoutPassed returns an entry's update as it is stored, and how many bytes that leaves out.
func withoutPassed(e entry) (_ a2a.Event, spared int) {
	update := *e.event.(*a2a.ArtifactUpdate)
	parts := slices.Clone(update.Artifact.Parts)
	for _, p := range e.passed {
		spared += len(parts[p.artifact].JSON())
		setContent(&parts[p.artifact], a2a.Text(""))
	}
	update.Artifact.Parts = parts
	return &update, spared
}

// restorePassed undoes withoutPassed.
func (e entry) restorePassed(message *a2a.Message) error {
	for _, p := range e.passed {
		update, ok := e.event.(*a2a.ArtifactUpdate)
		if !ok || message == nil || int(p.artifact) >= len(update.Artifact.Parts) || int(p.message) >= len(message.Parts) {
			return errDamaged
		}
		setContent(&update.Artifact.Parts[p.artifact], message.Parts[p.message])
	}
	return nil
}

func setContent(part *a2a.Part, from a2a.Part) {
	from.Filename, from.MediaType, from.Metadata, from.Extra = part.Filename, part.MediaType, part.Metadata, part.Extra
	*part = from
}

func appendPassed(dst []byte, passed []passing) []byte {
	return appendFrame(dst, passedFrame, func(dst []byte) []byte {
		for _, p := range passed {
			dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, p.artifact), p.message)
		}
		return dst
	})
}

func parsePassed(content []byte) (e entry, err error) {
	_, pairs, update, err := cutFrame(content)
	if err != nil || len(pairs)%8 != 0 {
		return entry{}, errDamaged
	}
	for pair := range slices.Chunk(pairs, 8) {
		e.passed = append(e.passed, passing{binary.BigEndian.Uint32(pair), binary.BigEndian.Uint32(pair[4:])})
	}
	e.event, err = a2a.Unpack(update)
	return e, err
}
