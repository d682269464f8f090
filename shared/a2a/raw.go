package a2a

import (
	"bytes"
	"encoding/json/jsontext"
	"iter"
	"strings"
)

// Members yields the members of a JSON object without decoding their values, and
// nothing for any other value. It stops at the object's end, or at a fault in it.
func Members(object jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		if object.Kind() != '{' {
			return
		}
		r := newReader(object, "", jsontext.AllowDuplicateNames(true))
		defer r.release()
		for r.token(); r.more('}'); {
			name := string(unquote(r.value()))
			if value := r.value(); r.err != nil || !yield(name, value) {
				return
			}
		}
	}
}

// Member returns one of the [Members] of a JSON object, or nil.
func Member(object jsontext.Value, name string) jsontext.Value {
	if !bytes.Contains(object, []byte(name)) && bytes.IndexByte(object, '\\') < 0 {
		return nil
	}
	for key, value := range Members(object) {
		if key == name {
			return value
		}
	}
	return nil
}

// WithMember returns a copy of a JSON object with one member set, or removed if
// value is nil. It returns nil in place of an empty object.
func WithMember(object jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	w := writer{buf: []byte{'{'}}
	for key, old := range Members(object) {
		if key != name {
			w.anyMember(key, old)
		}
	}
	if value != nil {
		w.anyMember(name, value)
	}
	if len(w.buf) == 1 {
		return nil
	}
	return append(w.buf, '}')
}

// String returns the text of a valid JSON string, and false for any other value.
func String(value jsontext.Value) (string, bool) {
	if value.Kind() != '"' {
		return "", false
	}
	return string(unquote(value)), true
}

// looksLike reports whether some JSON library could take name for member: they
// variously ignore case, by Unicode's rules, underscores and dashes.
func looksLike(name, member string) bool { return strings.EqualFold(skeleton(name), skeleton(member)) }

func skeleton(name string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '_', '-':
			return -1
		case 'ı', 'İ':
			return 'i'
		}
		return r
	}, name)
}

// unquote returns the text of a valid JSON string, in place when it has no escapes.
func unquote(quoted []byte) []byte {
	if len(quoted) < 2 {
		return nil
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return text
}

func appendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // its only error is for invalid UTF-8, which it replaces
	return dst
}
