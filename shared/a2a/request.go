package a2a

import (
	"cmp"
	"encoding/json/jsontext"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Op is an operation, whatever version and binding asked for it.
type Op uint8

// The operations. Other is a JSON-RPC method that is not A2A's.
const (
	Other Op = iota
	SendMessage
	SendStreamingMessage
	GetTask
	ListTasks
	CancelTask
	SubscribeToTask
	CreatePushConfig
	GetPushConfig
	ListPushConfigs
	DeletePushConfig
	GetExtendedCard
)

var methods = spellings{
	Other:                {},
	SendMessage:          {"SendMessage", "message/send"},
	SendStreamingMessage: {"SendStreamingMessage", "message/stream"},
	GetTask:              {"GetTask", "tasks/get"},
	ListTasks:            {"ListTasks", ""},
	CancelTask:           {"CancelTask", "tasks/cancel"},
	SubscribeToTask:      {"SubscribeToTask", "tasks/resubscribe"},
	CreatePushConfig:     {"CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"},
	GetPushConfig:        {"GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"},
	ListPushConfigs:      {"ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"},
	DeletePushConfig:     {"DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"},
	GetExtendedCard:      {"GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"},
}

// Ops lists every operation of A2A.
func Ops() (ops []Op) {
	for op := range methods[1:] {
		ops = append(ops, Op(op+1))
	}
	return ops
}

// Method returns the operation's JSON-RPC method, or "" if the version lacks it.
func (op Op) Method(version Version) string { return methods.name(uint8(op), version) }

// String returns the operation's name in 1.0.
func (op Op) String() string { return cmp.Or(op.Method(V1), "Other") }

// Sends reports whether the operation carries a message.
func (op Op) Sends() bool { return op == SendMessage || op == SendStreamingMessage }

// Streams reports whether the operation answers with a stream.
func (op Op) Streams() bool { return op == SendStreamingMessage || op == SubscribeToTask }

// reserved reports whether any server might take method for an A2A operation:
// another spelling of one, or a name from a draft or another version.
func reserved(method string) bool {
	name := strings.ToLower(strings.ToUpper(skeleton(method)))
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return true
	}
	name = strings.NewReplacer(".", "/", ":", "/").Replace(name)
	segments := strings.Split(name, "/")
	last := segments[len(segments)-1]
	return name == "" || strings.Contains(name, "pushnotification") ||
		slices.ContainsFunc(segments, func(s string) bool { return s == "tasks" || s == "message" }) || segments[0] == "agent" ||
		slices.Contains([]string{"tasksubscription", "listtask", "getagentcard", "sendtask", "sendstreamingtask"}, last) ||
		slices.ContainsFunc(Ops(), func(op Op) bool { return strings.EqualFold(last, op.Method(V1)) })
}

// A Binding is a way of carrying operations over HTTP.
type Binding uint8

// The bindings.
const (
	JSONRPC Binding = iota
	REST
)

// A Request is a parsed operation. Only the fields that its Op uses are set, so
// nothing that the gate did not check can reach a backend.
type Request struct {
	Op      Op
	Version Version
	Binding Binding
	// RPCID is the JSON-RPC id to answer with.
	RPCID jsontext.Value
	// Extensions are the URIs in the A2A-Extensions header.
	Extensions []string

	// TaskID is the task acted on; for a send, the task that the message continues.
	TaskID        string
	HistoryLength *int
	// Metadata belongs to a send or a cancel.
	Metadata jsontext.Value

	// For sends.
	Message             *Message
	AcceptedOutputModes []string
	ReturnImmediately   bool
	Extra, ConfigExtra  Extra

	// Push is the configuration to create, on its own or with a send.
	Push *PushConfig
	// PushID is the configuration to get or delete. 0.3 may leave it out of a get.
	PushID string

	// For lists. A zero PageSize asks for the default.
	Filter           Filter
	PageSize         int
	PageToken        string
	IncludeArtifacts bool

	// For Other.
	Method string
	Params jsontext.Value
}

// A Filter selects tasks for a list. Its zero fields select everything.
type Filter struct {
	ContextID string
	State     State
	// Since is the earliest status time.
	Since time.Time
}

var (
	paramsShape = newShape("message id configuration metadata historyLength tenant taskId contextId status pageSize pageToken " +
		"statusTimestampAfter includeArtifacts pushNotificationConfigId pushNotificationConfig url token authentication request name parent")
	configShape = newShape("acceptedOutputModes historyLength returnImmediately blocking taskPushNotificationConfig pushNotificationConfig pushNotification")
)

// params holds every parameter that any operation takes. As id, taskId and the
// members of a flat push configuration share names, push holds them all.
type params struct {
	Request
	push PushConfig
}

func (r *reader) params() *params {
	p := new(params)
	for name := range r.object(paramsShape, &p.Extra) {
		switch name {
		case "message":
			p.Message = r.message()
		case "configuration":
			r.configuration(&p.Request)
		case "metadata":
			p.Metadata = r.metadata()
		case "historyLength":
			p.HistoryLength = new(r.int(0, math.MaxInt32))
		case "contextId":
			p.Filter.ContextID = r.id()
		case "status":
			p.Filter.State = State(r.enum(stateNames))
		case "statusTimestampAfter":
			p.Filter.Since = r.time()
		case "pageSize":
			p.PageSize = cmp.Or(r.int(math.MinInt32, math.MaxInt32), -1) // each list has its own range
		case "pageToken":
			p.PageToken = r.string()
		case "includeArtifacts":
			p.IncludeArtifacts = r.bool()
		case "pushNotificationConfigId":
			p.PushID = r.id()
		case "id", "taskId", "url", "token", "authentication", "pushNotificationConfig":
			r.pushMember(&p.push, name)
		default:
			r.value() // The URL has routed the request, so tenant is not needed.
		}
	}
	return p
}

func (r *reader) configuration(req *Request) {
	for name := range r.object(configShape, &req.ConfigExtra) {
		switch name {
		case "acceptedOutputModes":
			req.AcceptedOutputModes = r.strings()
		case "historyLength":
			req.HistoryLength = new(r.int(0, math.MaxInt32))
		case "returnImmediately":
			req.ReturnImmediately = r.bool()
		case "blocking":
			req.ReturnImmediately = !r.bool()
		default:
			req.Push = r.pushConfig()
			req.Push.TaskID = ""
			r.require(req.Push.URL != "", "url")
		}
	}
}

// take fills req with the parameters that its operation uses.
func (req *Request) take(p *params) *Error {
	taskField := "id"
	req.TaskID = p.push.ID
	switch req.Op {
	case SendMessage, SendStreamingMessage:
		if p.Message == nil {
			return Invalid("message", "is required")
		}
		req.Message, req.TaskID, req.Metadata, req.Push = p.Message, p.Message.TaskID, p.Metadata, p.Push
		req.AcceptedOutputModes, req.HistoryLength, req.Extra, req.ConfigExtra = p.AcceptedOutputModes, p.HistoryLength, p.Extra, p.ConfigExtra
		req.ReturnImmediately = p.ReturnImmediately && req.Op == SendMessage
		return nil
	case ListTasks:
		if p.PageSize < 0 || p.PageSize > MaxPageSize {
			return Invalid("pageSize", "must be a whole number from 1 to %d", MaxPageSize)
		}
		req.TaskID, req.Filter, req.PageSize, req.PageToken = "", p.Filter, p.PageSize, p.PageToken
		req.HistoryLength, req.IncludeArtifacts = p.HistoryLength, p.IncludeArtifacts
		return nil
	case GetExtendedCard, Other:
		req.TaskID = ""
		return nil
	case GetTask:
		req.HistoryLength = p.HistoryLength
	case CancelTask:
		req.Metadata = p.Metadata
	case SubscribeToTask:
	case CreatePushConfig:
		if p.push.URL == "" {
			return Invalid("url", "is required")
		}
		taskField, req.TaskID, req.Push = "taskId", p.push.TaskID, &p.push
	case GetPushConfig, DeletePushConfig, ListPushConfigs:
		configField, configID := "pushNotificationConfigId", p.PushID
		if req.Version == V1 {
			taskField, req.TaskID, configField, configID = "taskId", p.push.TaskID, "id", p.push.ID
		}
		if req.Op == ListPushConfigs {
			req.PageSize, req.PageToken = min(max(p.PageSize, 0), MaxPageSize), p.PageToken
		} else if req.PushID = configID; configID == "" && (req.Version == V1 || req.Op == DeletePushConfig) {
			return Invalid(configField, "is required")
		}
	}
	if req.TaskID == "" {
		return Invalid(taskField, "is required")
	}
	return nil
}

// encodeParams is the inverse of take.
func (req *Request) encodeParams(w *writer, tenant string) {
	w.open()
	if w.version == V1 {
		w.string("tenant", tenant)
	}
	historyLength := func() {
		if req.HistoryLength != nil {
			w.int("historyLength", *req.HistoryLength)
		}
	}
	switch req.Op {
	case SendMessage, SendStreamingMessage:
		req.Message.encode(w.key("message"))
		w.key("configuration").open()
		w.strings("acceptedOutputModes", req.AcceptedOutputModes)
		historyLength()
		pushMember := "taskPushNotificationConfig"
		if w.version == V03 {
			// Servers of 0.3 disagree about the default, so it is always given.
			w.key("blocking").text(strconv.FormatBool(!req.ReturnImmediately))
			pushMember = "pushNotificationConfig"
		} else {
			w.bool("returnImmediately", req.ReturnImmediately)
		}
		if req.Push != nil {
			req.Push.encodeFlat(w.key(pushMember))
		}
		w.finish(nil, req.ConfigExtra)
	case GetTask, CancelTask, SubscribeToTask:
		w.string("id", req.TaskID)
		historyLength()
	case CreatePushConfig:
		config := writer{version: w.version}
		req.Push.encode(&config)
		w.finish(nil, Extra{append([]byte{','}, config.buf[1:len(config.buf)-1]...)})
		return
	case GetPushConfig, DeletePushConfig, ListPushConfigs:
		if w.version == V03 {
			w.string("id", req.TaskID)
			w.string("pushNotificationConfigId", req.PushID)
			break
		}
		w.string("taskId", req.TaskID)
		w.string("id", req.PushID)
		w.string("pageToken", req.PageToken)
		if req.PageSize > 0 {
			w.int("pageSize", req.PageSize)
		}
	case ListTasks, GetExtendedCard, Other: // The gate answers the first two itself.
	}
	w.finish(req.Metadata, req.Extra)
}
