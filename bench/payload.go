package main

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"strings"
)

type part struct {
	Kind string         `json:"kind,omitempty"`
	Text string         `json:"text,omitempty"`
	Data jsontext.Value `json:"data,omitzero"`
}

// equal compares bytes, so the data that is sent has its members in order.
func (p part) equal(other part) bool { return p.Text == other.Text && bytes.Equal(p.Data, other.Data) }

// A payload is a message's parts, encoded for each version.
type payload struct {
	parts    []part
	v10, v03 string
	// members and request go into the message and beside it. Each ends in a comma.
	members, request string
}

func newPayload(parts ...part) payload {
	p := payload{parts: parts, v10: string(must(json.Marshal(parts)))}
	for i := range parts {
		if parts[i].Kind = "text"; parts[i].Data != nil {
			parts[i].Kind = "data"
		}
	}
	p.v03 = string(must(json.Marshal(parts)))
	return p
}

// Stored tasks are compressed, so no payload may repeat itself more than real ones do.
func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// words is size bytes of made-up words, some far more common than others, as in a language.
func words(size int, letters string, between ...string) string {
	random, alphabet := seeded(), []rune(letters)
	vocabulary := make([]string, 20_000)
	for i := range vocabulary {
		for range 2 + random.IntN(8) {
			vocabulary[i] += string(alphabet[random.IntN(len(alphabet))])
		}
	}
	var text strings.Builder
	for rank := rand.NewZipf(random, 1.05, 2, uint64(len(vocabulary)-1)); text.Len() < size; {
		text.WriteString(vocabulary[rank.Uint64()] + between[random.IntN(len(between))])
	}
	return strings.ToValidUTF8(text.String()[:size], "")
}

// prose is size bytes of plain text.
func prose(size int) payload {
	return newPayload(part{Text: words(size, "abcdefghijklmnopqrstuvwxyz", " ", " ", " ", " ", " ", " ", ", ", ". ")})
}

// awkward is about size bytes of text with escapes and several scripts.
func awkward(size int) payload {
	return newPayload(part{Text: words(size, "aeinrstößошибка日本語🙂", " ", " ", "\t", "\n", `"`, `\`, "<b>", " — ")})
}

// values is a data part of n small values, four to a record.
func values(n int) payload {
	records, random := make([]string, n/4), seeded()
	for i := range records {
		records[i] = fmt.Sprintf(`{"id":%d,"ok":%t,"tag":"t%d","x":%d.5}`, random.IntN(1000), random.IntN(2) == 0, random.IntN(97), random.IntN(89))
	}
	return newPayload(part{Data: jsontext.Value(`{"rows":[` + strings.Join(records, ",") + `]}`)})
}

// valuesIn64KiB is how many values make a data part of that size.
const valuesIn64KiB = 6224

func manyParts(n int) payload {
	parts := make([]part, n)
	for i := range parts {
		parts[i].Text = fmt.Sprint("This is line ", i)
	}
	return newPayload(parts...)
}

func skill(id, params string) payload {
	return newPayload(part{Data: fmt.Appendf(nil, `{"skill":%q,"params":%s}`, id, params)})
}

// naming returns the payload with a skill named in its metadata.
func (p payload) naming(id string) payload {
	p.members += fmt.Sprintf(`"metadata":{"skillId":%q},`, id)
	return p
}

// following returns the payload as a task's next turn.
func (p payload) following(task string) payload {
	p.members += fmt.Sprintf(`"taskId":%q,`, task)
	return p
}
