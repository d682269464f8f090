package backend_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/backend"
)

func FuzzTraceOf(f *testing.F) {
	const ids = "-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	for _, parent := range []string{"00" + ids, "01" + ids + "-more", "00" + ids + "-more", "ff" + ids, "0g" + ids, ""} {
		f.Add(parent, "a=1, b@c=2")
		f.Add(parent, "a=1\r\nInjected: 1")
	}
	grammar, printable := regexp.MustCompile(`(?s)^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$`), regexp.MustCompile(`^[ -~]{0,512}$`)
	f.Fuzz(func(t *testing.T, parent, state string) {
		trace, m := backend.TraceOf(http.Header{"Traceparent": {parent}, "Tracestate": {state}}), grammar.FindStringSubmatch(parent)
		if m == nil || m[1] == "ff" || m[1] == "00" && m[4] != "" || strings.Trim(m[2], "0") == "" || strings.Trim(m[3], "0") == "" {
			if trace != (backend.Trace{}) {
				t.Fatalf("%q is not valid, and gave %+v", parent, trace)
			}
			return
		}
		onward := http.Header{}
		if trace.Inject(onward); trace.ID() != m[2] || !printable.MatchString(trace.State) || backend.TraceOf(onward) != trace {
			t.Fatalf("%q and %q gave %+v", parent, state, trace)
		}
	})
}
