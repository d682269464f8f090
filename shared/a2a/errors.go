package a2a

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A Code is a JSON-RPC error code.
type Code int

// The codes of JSON-RPC, of A2A, and from -32050 those of the gate.
const (
	ParseError     Code = -32700
	InvalidRequest Code = -32600
	MethodNotFound Code = -32601
	InvalidParams  Code = -32602
	Internal       Code = -32603

	TaskNotFound              Code = -32001
	TaskNotCancelable         Code = -32002
	PushNotSupported          Code = -32003
	UnsupportedOperation      Code = -32004
	ContentTypeNotSupported   Code = -32005
	InvalidAgentResponse      Code = -32006
	ExtendedCardNotConfigured Code = -32007
	ExtensionRequired         Code = -32008
	VersionNotSupported       Code = -32009

	AccessDenied          Code = -32050
	ConfirmationRequested Code = -32051
	Unauthenticated       Code = -32052
	RateLimited           Code = -32053
)

type codeInfo struct {
	reason, grpc string
	// rest and rpc are the HTTP statuses in the two bindings. JSON-RPC clients
	// drop the body of anything but a 200, so only what HTTP itself must act on
	// has another status there.
	rest, rpc int
}

var codes = map[Code]codeInfo{
	ParseError:                {"PARSE_ERROR", "INVALID_ARGUMENT", 400, 200},
	InvalidRequest:            {"INVALID_REQUEST", "INVALID_ARGUMENT", 400, 200},
	MethodNotFound:            {"METHOD_NOT_FOUND", "NOT_FOUND", 404, 200},
	InvalidParams:             {"INVALID_PARAMS", "INVALID_ARGUMENT", 400, 200},
	Internal:                  {"INTERNAL_ERROR", "INTERNAL", 500, 500},
	TaskNotFound:              {"TASK_NOT_FOUND", "NOT_FOUND", 404, 200},
	TaskNotCancelable:         {"TASK_NOT_CANCELABLE", "FAILED_PRECONDITION", 400, 200},
	PushNotSupported:          {"PUSH_NOTIFICATION_NOT_SUPPORTED", "FAILED_PRECONDITION", 400, 200},
	UnsupportedOperation:      {"UNSUPPORTED_OPERATION", "FAILED_PRECONDITION", 400, 200},
	ContentTypeNotSupported:   {"CONTENT_TYPE_NOT_SUPPORTED", "INVALID_ARGUMENT", 400, 200},
	InvalidAgentResponse:      {"INVALID_AGENT_RESPONSE", "INTERNAL", 500, 200},
	ExtendedCardNotConfigured: {"EXTENDED_AGENT_CARD_NOT_CONFIGURED", "FAILED_PRECONDITION", 400, 200},
	ExtensionRequired:         {"EXTENSION_SUPPORT_REQUIRED", "FAILED_PRECONDITION", 400, 200},
	VersionNotSupported:       {"VERSION_NOT_SUPPORTED", "FAILED_PRECONDITION", 400, 200},
	AccessDenied:              {"ACCESS_DENIED", "PERMISSION_DENIED", 403, 403},
	ConfirmationRequested:     {"CONFIRMATION_REQUESTED", "PERMISSION_DENIED", 403, 403},
	Unauthenticated:           {"UNAUTHENTICATED", "UNAUTHENTICATED", 401, 401},
	RateLimited:               {"RATE_LIMITED", "RESOURCE_EXHAUSTED", 429, 429},
}

func (c Code) info() codeInfo {
	if info, ok := codes[c]; ok {
		return info
	}
	return codeInfo{"AGENT_ERROR", "UNKNOWN", 500, 200}
}

// An Error is a failure that is told to the caller, all of it.
type Error struct {
	Code    Code
	Message string
	// Reason replaces the code's own reason, such as TASK_NOT_FOUND.
	Reason   string
	Metadata map[string]string
	// Field is the parameter at fault, such as "message.parts[0]".
	Field string
	// Status replaces the code's own HTTP status.
	Status int
}

// Errorf returns an error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns the error for a bad parameter.
func Invalid(field, format string, args ...any) *Error {
	return &Error{Code: InvalidParams, Message: field + ": " + fmt.Sprintf(format, args...), Field: field}
}

// NoTask is the answer for a task that does not exist or is somebody else's.
func NoTask() *Error { return &Error{Code: TaskNotFound, Message: "Task not found"} }

// NoConversation is the same for a conversation.
func NoConversation() *Error {
	return Invalid("message.contextId", "no such conversation; leave it out to start one")
}

// WithStatus sets the error's HTTP status, and returns it.
func (e *Error) WithStatus(status int) *Error {
	e.Status = status
	return e
}

func (e *Error) Error() string { return e.Message }

// Cause returns the error's reason: its own, or else its code's.
func (e *Error) Cause() string {
	if e.Reason != "" {
		return e.Reason
	}
	return e.Code.info().reason
}

// Quote makes a caller's text fit for an error message: short, and on one line.
func Quote(text string) string {
	const limit = 80
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strconv.Quote(text)
}

func (e *Error) httpStatus(binding Binding) int {
	switch {
	case e.Status != 0:
		return e.Status
	case binding == REST:
		return e.Code.info().rest
	default:
		return e.Code.info().rpc
	}
}

func (e *Error) encode(w *writer, binding Binding) {
	w.open()
	if binding == REST {
		status := e.httpStatus(REST)
		w.int("code", status)
		if status == http.StatusServiceUnavailable {
			w.string("status", "UNAVAILABLE")
		} else {
			w.string("status", e.Code.info().grpc)
		}
		w.key("message").quote(e.Message)
		e.encodeDetails(w.key("details"))
	} else {
		w.int("code", int(e.Code))
		w.key("message").quote(e.Message)
		e.encodeDetails(w.key("data"))
	}
	w.close()
}

// encodeDetails writes one flat object in 0.3, and google.rpc details in 1.0.
func (e *Error) encodeDetails(w *writer) {
	metadata := func() {
		for _, name := range slices.Sorted(maps.Keys(e.Metadata)) {
			if name != "reason" {
				w.anyMember(name, appendString(nil, e.Metadata[name]))
			}
		}
	}
	if w.version == V03 {
		w.open()
		w.string("reason", e.Cause())
		metadata()
		w.close()
		return
	}
	w.text(`[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","domain":"a2a-protocol.org"`)
	w.string("reason", e.Cause())
	if len(e.Metadata) > 0 {
		w.key("metadata").open()
		metadata()
		w.close()
	}
	w.close()
	if e.Field != "" {
		w.text(`,{"@type":"type.googleapis.com/google.rpc.BadRequest","fieldViolations":[{`)
		w.string("field", e.Field)
		w.string("description", strings.TrimPrefix(e.Message, e.Field+": "))
		w.text("}]}")
	}
	w.text("]")
}
