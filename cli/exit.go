package cli

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

// Scripts rely on these numbers.
const (
	exitError       = 1
	exitUsage       = 2
	exitSignIn      = 3
	exitRefused     = 4
	exitNotFound    = 5
	exitTaskFailed  = 6
	exitWaiting     = 7
	exitUnreachable = 8
	exitInterrupted = 130
)

// An exit is an error that chooses its exit code.
type exit struct {
	code int
	error
}

func (e *exit) Unwrap() error { return e.error }

func exitf(code int, format string, args ...any) error {
	return &exit{code, fmt.Errorf(format, args...)}
}

// A failure is an error as the user is told of it.
type failure struct {
	Exit     int               `json:"exit"`
	Message  string            `json:"message"`
	Reason   string            `json:"reason,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func failureOf(err error) failure {
	f := failure{Exit: exitError, Message: err.Error()}
	if refusal, ok := errors.AsType[*a2a.Error](err); ok {
		f.Exit, f.Reason, f.Metadata = exitForCode(refusal.Code), refusal.Cause(), refusal.Metadata
		f.Message = oneLine(f.Message + " (" + f.Reason + ")")
	} else if refusal, ok := errors.AsType[*iamapi.Error](err); ok {
		f.Exit, f.Reason, f.Message = exitForStatus(refusal.Status), refusal.Code, oneLine(f.Message)
	} else if errors.Is(err, context.Canceled) {
		return failure{Exit: exitInterrupted, Message: "interrupted"}
	} else if _, ok := errors.AsType[*url.Error](err); ok {
		f.Exit = exitUnreachable
	}
	if chosen, ok := errors.AsType[*exit](err); ok {
		f.Exit = chosen.code
	}
	return f
}

func exitForCode(code a2a.Code) int {
	switch code {
	case a2a.Unauthenticated:
		return exitSignIn
	case a2a.AccessDenied:
		return exitRefused
	case a2a.TaskNotFound:
		return exitNotFound
	case a2a.ConfirmationRequested:
		return exitWaiting
	case a2a.RateLimited:
		return exitUnreachable
	}
	return exitError
}

func exitForStatus(status int) int {
	switch {
	case status == http.StatusUnauthorized:
		return exitSignIn
	case status == http.StatusForbidden:
		return exitRefused
	case status == http.StatusNotFound:
		return exitNotFound
	case status == http.StatusTooManyRequests, status >= http.StatusBadGateway:
		return exitUnreachable
	}
	return exitError
}

// fail reports an error on standard error, and returns its exit code.
func (o *output) fail(err error) int {
	f := failureOf(err)
	if o.json {
		text, _ := json.Marshal(map[string]failure{"error": f}, lenient()) // strings and a number cannot fail
		fmt.Fprintln(o.stderr, safeJSON(text))
		return f.Exit
	}
	fmt.Fprintln(o.stderr, "a2agate:", safe(f.Message))
	if _, unreached := errors.AsType[*url.Error](err); unreached && f.Exit == exitUnreachable {
		o.note("Is it running? `a2agate dev` starts the local server, and --url names another.")
	} else if id := f.Metadata["confirmationId"]; id != "" {
		o.note("Once the person has run `a2agate confirmations approve %s`, send it again.", id)
	} else if f.Exit == exitSignIn && f.Reason != "" {
		o.note("Sign in with `a2agate login URL`, give --token, or for the local server --as NAME --group G.")
	}
	return f.Exit
}
