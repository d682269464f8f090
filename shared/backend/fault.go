package backend

import "github.com/a2agate/a2agate/shared/a2a"

// A Fault is a failure with two sides: the gate logs Cause, and tells the caller
// only Public.
type Fault struct {
	Public *a2a.Error
	Cause  error
}

func (f *Fault) Error() string { return f.Cause.Error() }
func (f *Fault) Unwrap() error { return f.Cause }
