package a2a_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
)

func TestAnAnswersItemsAreBounded(t *testing.T) {
	object := func(members int) string {
		var text strings.Builder
		for i := range members - 1 {
			fmt.Fprintf(&text, `"%d":0,`, i)
		}
		return `{` + text.String() + `"last":0}`
	}
	const most = a2a.MaxItems
	for _, c := range []struct {
		name, parts string
		refused     bool
	}{
		{"the most parts", strings.Repeat(`{"text":""},`, most-1) + `{"text":""}`, false},
		{"one more", strings.Repeat(`{"text":""},`, most) + `{"text":""}`, true},
		{"wide objects side by side", `{"data":[` + object(most-10) + "," + object(most-10) + `]}`, false},
		{"a wider one", `{"data":` + object(most) + `}`, true},
		{"colons in a text", `{"text":"\"` + strings.Repeat(":", 2*most) + `"}`, false},
	} {
		for version, body := range map[a2a.Version]string{
			a2a.V1:  `{"result":{"message":{"parts":[` + c.parts + `]}}}`,
			a2a.V03: `{"result":{"kind":"message","parts":[` + c.parts + `]}}`,
		} {
			if _, _, err := a2a.ParseAnswer([]byte(body), a2a.SendMessage, version); (err != nil) != c.refused {
				t.Errorf("%s in %s: got %v", c.name, version, err)
			}
		}
	}
}

func TestAnErrorsDetailsAreReadUpToTheLimit(t *testing.T) {
	for before, want := range map[int]string{a2a.MaxItems - 1: "WHY", 2 * a2a.MaxItems: ""} {
		body := `{"error":{"code":-32602,"message":"No","data":[` + strings.Repeat("0,", before) + `{"reason":"WHY"}]}}`
		if _, refusal, err := a2a.ParseAnswer([]byte(body), a2a.SendMessage, a2a.V1); err != nil || refusal.Code != a2a.InvalidParams || refusal.Reason != want {
			t.Errorf("after %d details: got %+v, %v", before, refusal, err)
		}
	}
}

func TestValuesAreCountedExactly(t *testing.T) {
	for _, value := range []string{"0", `"a,[b"`, "{ }", "[]"} {
		for _, n := range []int{a2a.MaxItems, a2a.MaxItems + 1} {
			if got := a2a.TooManyValues([]byte("[" + strings.Repeat(value+", ", n-1) + value + "]")); got != (n > a2a.MaxItems) {
				t.Errorf("%d of %s: got %t", n, value, got)
			}
		}
	}
}
