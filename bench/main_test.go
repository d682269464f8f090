//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestAQuickRunChecksAStreamAndReportsItsTarget(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), []string{"-quick", "-only", "^100 chunks", "tasks"}, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"| 100 chunks |", "≤ 4 "} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
}
