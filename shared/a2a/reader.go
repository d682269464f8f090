package a2a

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// A reader reads protocol objects in one pass. Raw values are slices of its
// input. After the first error every method does nothing.
type reader struct {
	dec    jsontext.Decoder
	source bytes.Buffer
	// request is the version of the request being read, whose limits and
	// spellings then apply. It is empty for an answer or a stored event.
	request Version
	// room is how many more elements its lists may have, together.
	room int
	err  *Error
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader(input []byte, request Version, options ...jsontext.Options) *reader {
	r := readers.Get().(*reader)
	r.source, r.request, r.err = *bytes.NewBuffer(input), request, nil
	r.room = MaxItems
	r.dec.Reset(&r.source, options...) // a decoder reads a bytes.Buffer in place
	return r
}

func (r *reader) release() {
	r.source = bytes.Buffer{}
	r.dec.Reset(&r.source)
	readers.Put(r)
}

// fail records that the value just read is wrong.
func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = Invalid(r.field(), format, args...)
	}
}

// field names the value just read, as in "message.parts[0].text".
func (r *reader) field() string {
	var path strings.Builder
	for token := range r.dec.StackPointer().Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + strings.Trim(Quote(token), `"`))
		}
	}
	if field := strings.TrimPrefix(strings.TrimPrefix(path.String(), ".params"), "."); field != "" {
		return field
	}
	return "params"
}

func (r *reader) syntax(err error) {
	if err == nil {
		return
	}
	switch syntactic, known := errors.AsType[*jsontext.SyntacticError](err); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		r.err = Errorf(ParseError, "Invalid JSON: it ends too soon")
	case !known:
		r.err = Errorf(ParseError, "Invalid JSON")
	case errors.Is(err, jsontext.ErrDuplicateName):
		r.err = Errorf(ParseError, "Invalid JSON: duplicate member %s at byte %d", Quote(syntactic.JSONPointer.LastToken()), syntactic.ByteOffset)
	default:
		r.err = Errorf(ParseError, "Invalid JSON at byte %d: %v", syntactic.ByteOffset, syntactic.Err)
	}
}

// end checks that nothing follows the value read, and returns the outcome.
func (r *reader) end() *Error {
	if r.err == nil {
		if _, err := r.dec.ReadToken(); !errors.Is(err, io.EOF) {
			r.err = Errorf(ParseError, "Invalid JSON: more follows the first value")
		}
	}
	return r.err
}

func (r *reader) token() {
	if r.err == nil {
		_, err := r.dec.ReadToken()
		r.syntax(err)
	}
}

func (r *reader) value() jsontext.Value {
	if r.err != nil {
		return nil
	}
	value, err := r.dec.ReadValue()
	r.syntax(err)
	return value[:len(value):len(value)]
}

// valueOf reads a value that must be of one kind.
func (r *reader) valueOf(kind jsontext.Kind, what string) jsontext.Value {
	value := r.value()
	if value.Kind() != kind {
		r.fail("must be %s", what)
		return nil
	}
	return value
}

// more reports whether the open object or array goes on, and else closes it.
func (r *reader) more(closer jsontext.Kind) bool {
	if r.err == nil && r.dec.PeekKind() == closer {
		r.token()
		return false
	}
	return r.err == nil
}

func (r *reader) enter(opener jsontext.Kind, what string) {
	if r.err == nil && r.dec.PeekKind() != opener {
		r.valueOf(opener, what)
	}
	r.token()
}

// A shape lists the members of a protocol object in every version, so that what
// is unknown to one version is never passed on to mean something in another.
type shape []struct{ name, proto string }

func newShape(names string) (s shape) {
	for name := range strings.FieldsSeq(names) {
		var proto []rune
		for _, c := range name {
			if unicode.IsUpper(c) {
				proto = append(proto, '_')
			}
			proto = append(proto, unicode.ToLower(c))
		}
		s = append(s, struct{ name, proto string }{name, string(proto)})
	}
	return s
}

func (s shape) index(name []byte) int {
	for i, member := range s {
		if string(name) == member.name || string(name) == member.proto {
			return i
		}
	}
	return -1
}

// object yields the canonical name of each member that s knows, for the loop to
// read its value. Nulls are skipped, but where null is a value. Other members go
// to extra, unless that is nil or they could be taken for a known one.
func (r *reader) object(s shape, extra *Extra) iter.Seq[string] {
	return func(yield func(string) bool) {
		var seen uint64
		for r.enter('{', "an object"); r.more('}'); {
			quoted := r.value()
			i := s.index(unquote(quoted))
			switch {
			case r.err != nil:
			case i < 0:
				r.unknown(s, quoted, extra)
			case seen&(1<<i) != 0:
				r.fail("is given twice, in two spellings")
			case r.dec.PeekKind() == 'n' && s[i].name != "data" && s[i].name != "result":
				r.token()
			case !yield(s[i].name):
				return
			}
			if i >= 0 {
				seen |= 1 << i
			}
		}
	}
}

func (r *reader) unknown(s shape, quoted jsontext.Value, extra *Extra) {
	name := skeleton(string(unquote(quoted)))
	for _, member := range s {
		if strings.EqualFold(name, member.name) {
			r.fail("must be spelt %q", member.name)
		}
	}
	if value := r.value(); r.err == nil && extra != nil {
		extra.members = append(append(append(append(extra.members, ','), quoted...), ':'), value...)
	}
}

// list reads an array. In a request it may have up to limit elements.
func list[T any](r *reader, limit int, read func() T) []T {
	elements := []T{}
	for r.enter('[', "an array"); r.more(']'); {
		elements = append(elements, read())
		if len(elements) > limit && r.request != "" {
			r.fail("is past the limit of %d elements", limit)
		} else if r.room--; r.room < 0 {
			r.fail("is past the limit of %d parts, messages and artifacts", MaxItems)
		}
	}
	return elements
}

func (r *reader) string() string { return string(unquote(r.valueOf('"', "a string"))) }

// strings reads a list of media types or URIs.
func (r *reader) strings() []string { return list(r, 100, r.string) }

func (r *reader) id() string {
	id := r.string()
	if len(id) > MaxIDBytes && r.request != "" {
		r.fail("is longer than %d bytes", MaxIDBytes)
	}
	return id
}

func (r *reader) metadata() jsontext.Value { return r.valueOf('{', "an object") }

// scalar reads a number or a boolean, which ProtoJSON and URLs may quote.
func (r *reader) scalar() string {
	value := r.value()
	if value.Kind() == '"' {
		return string(unquote(value))
	}
	return string(value)
}

func (r *reader) bool() bool {
	text := r.scalar()
	if text != "true" && text != "false" {
		r.fail("must be true or false")
	}
	return text == "true"
}

func (r *reader) int(low, high int) int {
	number, err := strconv.ParseFloat(r.scalar(), 64)
	if err != nil || !(number >= float64(low) && number <= float64(high)) || number != float64(int(number)) {
		r.fail("must be a whole number from %d to %d", low, high)
		return 0
	}
	return int(number)
}

func (r *reader) time() time.Time {
	text := r.string()
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil && r.request == "" {
		t, _ = time.Parse(time.RFC3339Nano, text+"Z") // 0.3 servers often leave the zone out
	} else if err != nil {
		r.fail("must be a time such as 2027-01-31T12:00:00Z")
	}
	return t
}

func (r *reader) enum(names spellings) uint8 {
	text := r.scalar()
	for i, name := range names {
		if text == name.v1 && r.request != V03 || text == name.v03 && r.request != V1 {
			return uint8(i)
		}
	}
	if number, err := strconv.ParseUint(text, 10, 8); err == nil && int(number) < len(names) {
		return uint8(number)
	}
	var valid []string
	for i := range names[1:] {
		valid = append(valid, names.name(uint8(i+1), r.request))
	}
	r.fail("must be one of %s", strings.Join(valid, ", "))
	return 0
}

// require fails, for the object just read, unless it has the member.
func (r *reader) require(has bool, member string) {
	if !has && r.err == nil {
		r.err = Invalid(strings.TrimPrefix(r.field()+"."+member, "params."), "is required")
	}
}
