package a2a

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
)

// The first byte of a packed event, unless that is JSON.
const (
	packedMessage  = 'm'
	packedArtifact = 'a'
)

var (
	errPacked = errors.New("a packed event is damaged")
	// partKinds numbers the kinds of part for good.
	partKinds = []PartKind{TextPart, DataPart, FilePart, LinkPart}
)

// Pack appends an event in a form for storage. A message or an artifact update is
// its fields and a checksum, so that [Unpack] need not scan its payloads again.
// Any other event is JSON of 1.0.
func Pack(dst []byte, event Event) []byte {
	p := packer{buf: dst}
	switch event := event.(type) {
	case *Message:
		p.buf = append(p.buf, packedMessage)
		p.message(event)
	case *ArtifactUpdate:
		p.buf = append(p.buf, packedArtifact)
		p.update(event)
	default:
		return AppendEvent(dst, V1, event)
	}
	return binary.BigEndian.AppendUint32(p.buf, crc32.ChecksumIEEE(p.buf[len(dst):]))
}

// Unpack reads what [Pack] wrote, or JSON of 1.0. The event refers to data. The
// checksum finds damage and not forgery: never unpack what a caller sent.
func Unpack(data []byte) (Event, error) {
	if len(data) > 0 && data[0] == '{' {
		return ParseEvent(data)
	}
	end := len(data) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errPacked
	}
	var event Event
	p := packer{buf: data[1:end], reading: true}
	switch data[0] {
	case packedMessage:
		message := new(Message)
		p.message(message)
		event = message
	case packedArtifact:
		update := new(ArtifactUpdate)
		p.update(update)
		event = update
	}
	if event == nil || p.short || len(p.buf) > 0 {
		return nil, errPacked
	}
	return event, nil
}

// A packer appends the fields that it is shown to buf or, if it is reading, fills
// them from buf. So each layout is written once.
type packer struct {
	buf     []byte
	reading bool
	// short says that a read went past the end. Every later field is then empty.
	short bool
}

func (p *packer) message(m *Message) {
	p.string(&m.ID)
	p.string(&m.TaskID)
	p.string(&m.ContextID)
	if role := p.number(int(m.Role), len(roleNames)-1); p.reading {
		m.Role = Role(role) //nolint:gosec // number bounds it
	}
	p.parts(&m.Parts)
	p.strings(&m.Extensions)
	p.strings(&m.ReferenceTaskIDs)
	p.rest((*[]byte)(&m.Metadata), &m.Extra)
}

func (p *packer) update(u *ArtifactUpdate) {
	p.string(&u.TaskID)
	p.string(&u.ContextID)
	p.bool(&u.Append)
	p.bool(&u.LastChunk)
	p.rest((*[]byte)(&u.Metadata), &u.Extra)
	a := &u.Artifact
	p.string(&a.ID)
	p.string(&a.Name)
	p.string(&a.Description)
	p.parts(&a.Parts)
	p.strings(&a.Extensions)
	p.rest((*[]byte)(&a.Metadata), &a.Extra)
}

func (p *packer) parts(parts *[]Part) {
	for i := range counted(p, parts) {
		part := &(*parts)[i]
		if kind := p.number(slices.Index(partKinds, part.kind), len(partKinds)-1); p.reading {
			part.kind = partKinds[kind]
		}
		p.bytes((*[]byte)(&part.content))
		p.string(&part.Filename)
		p.string(&part.MediaType)
		p.rest((*[]byte)(&part.Metadata), &part.Extra)
	}
}

func (p *packer) strings(values *[]string) {
	for i := range counted(p, values) {
		p.string(&(*values)[i])
	}
}

// counted packs the length of a list, and returns it.
func counted[T any](p *packer, list *[]T) int {
	length := p.number(len(*list), len(p.buf))
	if p.reading && length > 0 {
		*list = make([]T, length)
	}
	return length
}

func (p *packer) rest(metadata *[]byte, extra *Extra) {
	p.bytes(metadata)
	p.bytes(&extra.members)
}

// string keeps text as it is on the wire, so that a stored size bounds an answer's.
func (p *packer) string(s *string) {
	switch {
	case p.reading:
		*s = string(unquote(p.take()))
	case *s == "":
		p.put(nil)
	default:
		p.put(appendString(make([]byte, 0, 64), *s))
	}
}

func (p *packer) bool(b *bool) {
	var n int
	if *b {
		n = 1
	}
	if n = p.number(n, 1); p.reading {
		*b = n == 1
	}
}

func (p *packer) bytes(b *[]byte) {
	if p.reading {
		*b = p.take()
	} else {
		p.put(*b)
	}
}

func (p *packer) put(b []byte) {
	p.number(len(b), 0)
	p.buf = append(p.buf, b...)
}

func (p *packer) take() (b []byte) {
	length := p.number(0, len(p.buf))
	if length > len(p.buf) {
		p.buf, p.short = nil, true
	} else if length > 0 {
		b, p.buf = p.buf[:length:length], p.buf[length:]
	}
	return b
}

// number writes n and returns it, or returns one that it reads, which is up to most.
//
//nolint:gosec // The numbers are lengths and small codes.
func (p *packer) number(n, most int) int {
	if !p.reading {
		p.buf = binary.AppendUvarint(p.buf, uint64(n))
		return n
	}
	read, width := binary.Uvarint(p.buf)
	if width <= 0 || read > uint64(most) {
		p.buf, p.short = nil, true
		return 0
	}
	p.buf = p.buf[width:]
	return int(read)
}
