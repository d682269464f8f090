package a2a

import (
	"bytes"
	"iter"
)

// MaxItems bounds what costs far more memory than its text: the members of an
// object, the values in a skill's parameters, and the lists of a server's answer.
const MaxItems = 100_000

// punctuation yields the bytes of JSON text that are outside its strings, and the
// opening quote of each string.
func punctuation(text []byte) iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for i := 0; i < len(text) && yield(text[i]); i++ {
			if text[i] != '"' {
				continue
			}
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
	}
}

// outgrows reports whether JSON text nests more than depth objects and arrays, or else
// whether an object, with the members so far of the objects around it, has more than
// [MaxItems] members. A reader keeps all of those names, to find duplicates.
func outgrows(text []byte, depth int) (tooDeep, tooWide bool) {
	count := func(c byte) int { return bytes.Count(text, []byte{c}) }
	if count('{')+count('[') <= depth && (len(text) <= MaxItems || count(':') <= MaxItems) {
		return false, false
	}
	around, names := make([]int, 0, maxDepth), 0
	for c := range punctuation(text) {
		switch c {
		case ':':
			if names++; names > MaxItems {
				return false, true
			}
		case '{', '[':
			if around = append(around, names); len(around) > depth {
				return true, false
			}
		case '}', ']':
			if last := len(around) - 1; last >= 0 {
				names, around = around[last], around[:last]
			}
		}
	}
	return false, false
}

// TooManyValues reports whether the objects and arrays of valid JSON hold more than
// [MaxItems] values in all.
func TooManyValues(text []byte) bool {
	if len(text) <= MaxItems {
		return false
	}
	values, opened := 0, false
	for c := range punctuation(text) {
		if c <= ' ' {
			continue
		}
		if c == ',' || opened && c != '}' && c != ']' {
			values++
		}
		opened = c == '{' || c == '['
	}
	return values > MaxItems
}

// size is about what the task's text takes, so that its buffer is made once.
func (t *Task) size() (size int) {
	const names = 64 // the members that are not payloads
	add := func(parts []Part, metadata []byte, extra Extra) {
		size += len(metadata) + len(extra.members) + 4*names
		for i := range parts {
			size += len(parts[i].content) + len(parts[i].Metadata) + len(parts[i].Extra.members) + names
		}
	}
	for _, message := range t.History {
		add(message.Parts, message.Metadata, message.Extra)
	}
	for _, artifact := range t.Artifacts {
		add(artifact.Parts, artifact.Metadata, artifact.Extra)
	}
	return size
}
