package a2a_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
)

// packable has every member of a message and of an artifact update, and then none.
var packable = []string{
	`{"message":` + messageV1 + `}`,
	`{"artifactUpdate":{"taskId":"t","contextId":"c","append":true,"lastChunk":true,"metadata":{"a":1},"x":1,"artifact":` +
		`{"artifactId":"a\u0000","name":"\"é\"","description":"d\n","extensions":["","urn:e"],"metadata":{"b":2},"x":2,"parts":` + partsV1 + `}}}`,
	`{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":""}]}}`,
	`{"artifactUpdate":{"taskId":"t","contextId":"c","artifact":{"artifactId":"a","parts":[{"text":""}]}}}`,
}

func parseEvent(tb testing.TB, text string) a2a.Event {
	tb.Helper()
	event, err := a2a.ParseEvent([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return event
}

// checkPacks fails unless the event reads the same, in both versions, after it has been packed.
func checkPacks(t *testing.T, event a2a.Event) {
	t.Helper()
	unpacked, err := a2a.Unpack(a2a.Pack([]byte("before"), event)[len("before"):])
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range []a2a.Version{a2a.V1, a2a.V03} {
		if got, want := a2a.AppendEvent(nil, version, unpacked), a2a.AppendEvent(nil, version, event); !bytes.Equal(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestPackingKeepsEveryMember(t *testing.T) {
	for _, text := range packable {
		checkPacks(t, parseEvent(t, text))
	}
	// A field that the samples leave empty could be lost without the check above noticing.
	message, update := parseEvent(t, packable[0]).(*a2a.Message), parseEvent(t, packable[1]).(*a2a.ArtifactUpdate)
	for _, sample := range []any{*message, *update, update.Artifact} {
		for field, value := range reflect.ValueOf(sample).Fields() {
			if value.IsZero() {
				t.Errorf("the sample %T has no %s: add one, and pack it", sample, field.Name)
			}
		}
	}
}

func TestDamageToAPackedEventIsFound(t *testing.T) {
	for _, text := range packable {
		packed := a2a.Pack(nil, parseEvent(t, text))
		for i := range packed {
			flipped := bytes.Clone(packed)
			flipped[i] ^= 1
			for _, damaged := range [][]byte{flipped, packed[:i]} {
				if event, err := a2a.Unpack(damaged); err == nil {
					t.Fatalf("with damage at byte %d, got %+v", i, event)
				}
			}
		}
	}
}

// FuzzUnpack gives its bytes a right checksum, to reach the fields behind it.
func FuzzUnpack(f *testing.F) {
	for _, text := range packable {
		packed := a2a.Pack(nil, parseEvent(f, text))
		f.Add(packed[:len(packed)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, fields []byte) {
		event, err := a2a.Unpack(binary.BigEndian.AppendUint32(bytes.Clone(fields), crc32.ChecksumIEEE(fields)))
		if err != nil {
			return
		}
		if _, err := a2a.Unpack(a2a.Pack(nil, event)); err != nil {
			t.Fatalf("%+v was read, and then could not be stored: %v", event, err)
		}
	})
}
