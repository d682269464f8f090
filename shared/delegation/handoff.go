package delegation

import (
	"encoding/json/jsontext"

	"github.com/a2agate/a2agate/shared/a2a"
)

// HandoffKey is the metadata member that holds a hand-off's delegation id.
const HandoffKey = "better-iam/handoff"

// WithHandoff returns a copy of message that carries the hand-off id, in place
// of any other. The copy shares all but its metadata with message.
func WithHandoff(message *a2a.Message, id string) *a2a.Message {
	quoted, _ := jsontext.AppendQuote(nil, id) // bad UTF-8 is replaced, and HandoffOf ignores the result
	out := *message
	out.Metadata = a2a.WithMember(message.Metadata, HandoffKey, quoted)
	return &out
}

// HandoffOf returns the hand-off that message carries, else the one in its
// request's metadata, else "". What cannot be a delegation's id is ignored. The
// id is only the caller's claim until the issuer lets the agent assume it.
func HandoffOf(message *a2a.Message, requestMetadata jsontext.Value) string {
	var own jsontext.Value
	if message != nil {
		own = message.Metadata
	}
	for _, metadata := range []jsontext.Value{own, requestMetadata} {
		if id, _ := a2a.String(a2a.Member(metadata, HandoffKey)); isID(id) {
			return id
		}
	}
	return ""
}
