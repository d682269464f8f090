package config

import (
	"errors"
	"fmt"
)

// A Problem is a fault in a configuration.
type Problem struct {
	// Options point to the fields that it is about, the one to change first.
	Options []any
	// Text says what is wrong and what to do.
	Text string
}

// Prepare fills in every default, and returns what is not valid.
func (c *Config) Prepare() []Problem {
	var r report
	c.prepare(&r)
	return r
}

// Prepare fills in the defaults of an Agent built in Go and validates it, as
// [Config.Prepare] does for each of its own. Calling it again changes nothing.
func (a *Agent) Prepare() error {
	var r report
	if a.prepare(&r); len(r) == 0 {
		return nil
	}
	var errs []error
	seen := map[string]bool{}
	for _, p := range r {
		if !repeated(seen, p.Text) {
			errs = append(errs, errors.New(p.Text))
		}
	}
	return fmt.Errorf("agent %q: %w", a.ID, errors.Join(errs...))
}

type report []Problem

// at reports a problem with the field that option points to.
func (r *report) at(option any, format string, args ...any) {
	*r = append(*r, Problem{[]any{option}, fmt.Sprintf(format, args...)})
}
