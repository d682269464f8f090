package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
)

func unavailable(cause error) error {
	if errors.Is(cause, context.DeadlineExceeded) {
		return fault(a2a.Internal, http.StatusGatewayTimeout, "UPSTREAM_TIMEOUT",
			"The agent did not answer in time; a message may still have been acted on", cause)
	}
	return fault(a2a.Internal, http.StatusBadGateway, "UPSTREAM_UNAVAILABLE", "The agent is not available", cause)
}

var errWithheld = errors.New("the upstream's answer was withheld")

// nonsense is also what a caller is told of a withheld answer, so that it learns
// nothing of whose ids exist.
func nonsense(cause error) error {
	return fault(a2a.InvalidAgentResponse, 0, "", "The agent's answer is not valid", cause)
}

func withheld(format string, args ...any) error {
	return nonsense(fmt.Errorf("%w: %s", errWithheld, fmt.Sprintf(format, args...)))
}

func fault(code a2a.Code, status int, reason, message string, cause error) error {
	return &backend.Fault{Public: &a2a.Error{Code: code, Status: status, Reason: reason, Message: message}, Cause: cause}
}

// unreadable classifies a failure to read an answer's body.
func unreadable(ctx context.Context, err error) error {
	if errors.Is(err, errTooLarge) || errors.Is(err, a2a.ErrEventTooLarge) {
		return fault(a2a.InvalidAgentResponse, 0, "", fmt.Sprintf("The agent's answer is larger than %d MiB", maxAnswerBytes>>20), err)
	}
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	return unavailable(fmt.Errorf("calling the upstream: %w", err))
}

// checkStatus fails for a status that is about the gate's own way to the server.
// None of them reaches the caller, who would take it for the gate's verdict.
func checkStatus(status int) error {
	switch {
	case refusesGate(status):
		return unavailable(fmt.Errorf("the upstream refused the gate with HTTP %d; check upstream.header, oauth or sigv4", status))
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return unavailable(fmt.Errorf("the upstream redirected with HTTP %d; give its final address as upstream.url", status))
	case busy(status) || status < http.StatusOK:
		return unavailable(fmt.Errorf("the upstream answered HTTP %d", status))
	}
	return nil
}

func isNoTask(err error) bool {
	failure, ok := errors.AsType[*a2a.Error](err)
	return ok && failure.Code == a2a.TaskNotFound
}

var refusalMessages = map[a2a.Code]string{
	a2a.InvalidParams:           "The agent refused the request's parameters",
	a2a.TaskNotCancelable:       "The task cannot be canceled",
	a2a.PushNotSupported:        "This agent does not send push notifications",
	a2a.UnsupportedOperation:    "The agent does not support this operation, or not in the task's present state",
	a2a.ContentTypeNotSupported: "The agent does not take this content type",
	a2a.InvalidAgentResponse:    "The agent's answer is not valid",
	a2a.ExtensionRequired:       "The agent requires an extension; list it in the A2A-Extensions header",
	a2a.InvalidRequest:          "The agent refused the request",
}

// translate keeps the code of an upstream's error and none of its words or data:
// they may hold its address, or ids that the gate cannot recognise in free text.
func translate(code a2a.Code, request *a2a.Request) error {
	cause := fmt.Errorf("the upstream answered %v with the error %d", request.Op, code)
	switch message := refusalMessages[code]; {
	case message != "":
		return &a2a.Error{Code: code, Message: message}
	case code == a2a.TaskNotFound:
		return a2a.NoTask()
	case code == a2a.MethodNotFound && request.Op == a2a.Other:
		return a2a.UnknownMethod(request.Method)
	case code == a2a.MethodNotFound:
		return fault(a2a.UnsupportedOperation, 0, "", "The agent does not support this operation", cause)
	case code >= -32768 && code < -32000:
		// The rest of the reserved range is the gate's own, or about its hop.
		return fault(a2a.Internal, http.StatusBadGateway, "UPSTREAM_ERROR", "The agent failed", cause)
	default:
		return fault(code, 0, "", "The agent reported an error", cause)
	}
}
