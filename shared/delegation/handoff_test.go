package delegation_test

import (
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/delegation"
)

func TestAHandoffIsReadFromTheMessageFirst(t *testing.T) {
	with := func(value string) []byte { return []byte(`{"better-iam/handoff":` + value + `}`) }
	for _, c := range []struct {
		message *a2a.Message
		request []byte
		want    string
	}{
		{&a2a.Message{Metadata: with(`"m"`)}, with(`"r"`), "m"},
		{&a2a.Message{}, with(`"r"`), "r"},
		{nil, with(`"r"`), "r"},
		{&a2a.Message{Metadata: with(`7`)}, with(`"../r"`), ""},
		{delegation.WithHandoff(&a2a.Message{}, `x","better-iam/handoff":"y`), nil, ""},
	} {
		if got := delegation.HandoffOf(c.message, c.request); got != c.want {
			t.Errorf("%v, %s: got %q, want %q", c.message, c.request, got, c.want)
		}
	}
}

func TestWithHandoffLeavesItsArgumentAlone(t *testing.T) {
	const before = `{"better-iam/handoff":"old","n":9007199254740993}`
	message := &a2a.Message{Metadata: []byte(before)}
	got := delegation.WithHandoff(message, "new")
	if string(got.Metadata) != `{"n":9007199254740993,"better-iam/handoff":"new"}` || string(message.Metadata) != before {
		t.Errorf("got %s from %s", got.Metadata, message.Metadata)
	}
}
