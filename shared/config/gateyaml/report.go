package gateyaml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/a2agate/a2agate/shared/config"
)

// A report collects a file's problems. It knows each option by its address.
type report struct {
	file  string
	lines map[any]int
	// unreadable holds options that did not decode, whose zero value would
	// only cause a second, misleading problem.
	unreadable map[any]bool
	problems   []problem
}

type problem struct {
	line int
	text string
}

func (r *report) add(p config.Problem) {
	if !slices.ContainsFunc(p.Options, func(option any) bool { return r.unreadable[option] }) {
		r.atLine(r.lines[p.Options[0]], "%s", p.Text)
	}
}

func (r *report) atLine(line int, format string, args ...any) {
	r.problems = append(r.problems, problem{line, fmt.Sprintf(format, args...)})
}

func (r *report) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	seen := map[problem]bool{} // an alias repeats its anchor's problems
	for _, p := range r.problems {
		if seen[p] {
			continue
		}
		seen[p] = true
		errs = append(errs, fmt.Errorf("%s:%d: %s", r.file, p.line, p.text))
	}
	return errors.Join(errs...)
}
