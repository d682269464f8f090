package a2a

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
)

// A PartKind says what a part holds. Its value is the member that holds it in 1.0.
type PartKind string

// The kinds of part.
const (
	TextPart PartKind = "text"
	DataPart PartKind = "data"
	FilePart PartKind = "raw"
	LinkPart PartKind = "url"
)

// A Part is a piece of a message or an artifact. Make one with [Text], [Data],
// [File] or [Link].
type Part struct {
	kind    PartKind
	content jsontext.Value // always valid JSON, so it is written without a second scan

	Filename  string
	MediaType string
	Metadata  jsontext.Value
	Extra     Extra
}

// Text returns a text part. Invalid UTF-8 becomes U+FFFD.
func Text(text string) Part {
	return Part{kind: TextPart, content: appendString(make([]byte, 0, len(text)+2), text)}
}

// Data returns a part that holds value as JSON.
func Data(value any) (Part, error) {
	content, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return Part{}, err
	}
	return Part{kind: DataPart, content: content}, nil
}

// File returns a part that holds a file's bytes.
func File(name, mediaType string, content []byte) Part {
	quoted := append(base64.StdEncoding.AppendEncode([]byte{'"'}, content), '"')
	return Part{kind: FilePart, content: quoted, Filename: name, MediaType: mediaType}
}

// Link returns a part that points to a file.
func Link(name, mediaType, url string) Part {
	return Part{kind: LinkPart, content: appendString(nil, url), Filename: name, MediaType: mediaType}
}

// Kind returns what the part holds; it is empty for the zero Part.
func (p Part) Kind() PartKind { return p.kind }

// JSON returns the part's content as it is on the wire: a data part's value, or
// else a JSON string. Do not change it.
func (p Part) JSON() jsontext.Value { return p.content }

// Text returns a text part's text, or "".
func (p Part) Text() string { return p.stringIf(TextPart) }

// URL returns a link's URL, or "".
func (p Part) URL() string { return p.stringIf(LinkPart) }

// Bytes returns a file part's bytes, or nil.
func (p Part) Bytes() []byte {
	if p.kind != FilePart {
		return nil
	}
	content, _ := decodeBase64(p.content) // checked when the part was made
	return content
}

// Type returns the part's media type without parameters: the one given, or else
// the usual one for its kind.
func (p Part) Type() string {
	if essence, _, _ := strings.Cut(p.MediaType, ";"); essence != "" {
		return strings.ToLower(strings.TrimSpace(essence))
	}
	switch p.kind {
	case TextPart:
		return "text/plain"
	case DataPart:
		return "application/json"
	default:
		return "application/octet-stream"
	}
}

func (p Part) stringIf(kind PartKind) string {
	if p.kind != kind {
		return ""
	}
	return string(unquote(p.content))
}

// decodeBase64 takes what ProtoJSON takes: either alphabet, padded or not.
func decodeBase64(quoted []byte) ([]byte, error) {
	text, encoding := bytes.TrimRight(unquote(quoted), "=\r\n"), base64.RawStdEncoding
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 {
		encoding = base64.RawURLEncoding
	}
	return encoding.AppendDecode(nil, text)
}

// A data part of 0.3 must be an object. The official SDKs carry any other value
// as {"value": ...} and mark the part's metadata with this member.
const wrappedData = "data_part_compat"

func (p *Part) wrapData() {
	p.content = append(append([]byte(`{"value":`), p.content...), '}')
	p.Metadata = WithMember(p.Metadata, wrappedData, jsontext.Value("true"))
}

func (p *Part) unwrapData() {
	if string(Member(p.Metadata, wrappedData)) != "true" {
		return
	}
	if value := Member(p.content, "value"); value != nil {
		p.content, p.Metadata = value, WithMember(p.Metadata, wrappedData, nil)
	}
}
