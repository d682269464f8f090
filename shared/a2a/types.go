// Package a2a is the Agent2Agent wire: its types, errors and event streams, in
// protocol versions 1.0 and 0.3, over JSON-RPC and HTTP+JSON.
//
// Every version and binding is read into the same types, strictly enough that
// no other server can find a different meaning in what is written back out.
// Payloads (text, data, bytes, metadata and unknown members) are never decoded
// on the way: they stay raw JSON, so big integers and extensions survive.
//
// A skill needs only [Message], [Artifact] and the [Part] constructors [Text],
// [Data], [File] and [Link].
package a2a

import (
	"encoding/json/jsontext"
	"strings"
	"time"
)

// A Version is a protocol version, as the A2A-Version header spells it.
type Version string

// The versions that this package speaks.
const (
	V1  Version = "1.0"
	V03 Version = "0.3"
)

// ParseVersion drops a version's patch number, which never affects the wire.
func ParseVersion(s string) Version {
	if major, rest, ok := strings.Cut(strings.TrimSpace(s), "."); ok {
		minor, _, _ := strings.Cut(rest, ".")
		return Version(major + "." + minor)
	}
	return Version(s)
}

// The limits on a request, besides its size.
const (
	maxDepth      = 64   // nested JSON objects and arrays
	MaxIDBytes    = 256  // any id
	maxReferences = 100  // referenceTaskIds of a message
	maxParts      = 1000 // parts of a message
	MaxPageSize   = 100  // tasks on a page
)

// Extra holds the members of an object that the protocol does not define, as
// they were received.
type Extra struct{ members []byte }

// A Role says who sent a message.
type Role uint8

// The roles.
const (
	RoleUser Role = iota + 1
	RoleAgent
)

// A State is where a task stands. The numbers are the protocol's.
type State uint8

// The states of a task.
const (
	Unspecified State = iota
	Submitted
	Working
	Completed
	Failed
	Canceled
	InputRequired
	Rejected
	AuthRequired
)

// spellings are an enumeration's names by number, in 1.0 and in 0.3.
type spellings []struct{ v1, v03 string }

var (
	roleNames  = spellings{{"ROLE_UNSPECIFIED", "unspecified"}, {"ROLE_USER", "user"}, {"ROLE_AGENT", "agent"}}
	stateNames = spellings{
		{"TASK_STATE_UNSPECIFIED", "unknown"}, {"TASK_STATE_SUBMITTED", "submitted"}, {"TASK_STATE_WORKING", "working"},
		{"TASK_STATE_COMPLETED", "completed"}, {"TASK_STATE_FAILED", "failed"}, {"TASK_STATE_CANCELED", "canceled"},
		{"TASK_STATE_INPUT_REQUIRED", "input-required"}, {"TASK_STATE_REJECTED", "rejected"}, {"TASK_STATE_AUTH_REQUIRED", "auth-required"},
	}
)

func (s spellings) name(number uint8, version Version) string {
	if int(number) >= len(s) {
		number = 0
	}
	if version == V03 {
		return s[number].v03
	}
	return s[number].v1
}

// String returns the state's name in 1.0.
func (s State) String() string { return stateNames.name(uint8(s), V1) }

// Terminal reports whether a task in this state can never change again.
func (s State) Terminal() bool {
	return s == Completed || s == Failed || s == Canceled || s == Rejected
}

// Settled reports whether the agent has stopped: for good, or to wait for the caller.
func (s State) Settled() bool { return s.Terminal() || s == InputRequired || s == AuthRequired }

// A Message is one turn of a conversation.
type Message struct {
	ID               string
	ContextID        string
	TaskID           string
	Role             Role
	Parts            []Part
	Metadata         jsontext.Value
	Extensions       []string
	ReferenceTaskIDs []string
	Extra            Extra
}

// Text returns the message's text parts, a line each.
func (m *Message) Text() string {
	var lines []string
	for _, part := range m.Parts {
		if part.Kind() == TextPart {
			lines = append(lines, part.Text())
		}
	}
	return strings.Join(lines, "\n")
}

// An Artifact is something that a task produced.
type Artifact struct {
	ID          string
	Name        string
	Description string
	Parts       []Part
	Metadata    jsontext.Value
	Extensions  []string
	Extra       Extra
}

// A Status is a task's state, since when, and what the agent said about it.
type Status struct {
	State   State
	Message *Message
	Time    time.Time
	Extra   Extra
}

// A Task is a unit of work. Nil Artifacts and History are left off the wire.
type Task struct {
	ID        string
	ContextID string
	Status    Status
	Artifacts []Artifact
	History   []*Message
	Metadata  jsontext.Value
	Extra     Extra
}

// KeepHistory drops all but the latest length messages. Nil keeps them all.
func (t *Task) KeepHistory(length *int) {
	switch {
	case length == nil:
	case *length == 0:
		t.History = nil
	case *length < len(t.History):
		t.History = t.History[len(t.History)-*length:]
	}
}

// A StatusUpdate says that a task has a new status.
type StatusUpdate struct {
	TaskID    string
	ContextID string
	Status    Status
	Metadata  jsontext.Value
	Extra     Extra
}

// An ArtifactUpdate adds an artifact to a task, or parts to an artifact.
type ArtifactUpdate struct {
	TaskID    string
	ContextID string
	Artifact  Artifact
	Append    bool
	LastChunk bool
	Metadata  jsontext.Value
	Extra     Extra
}

// A TaskList is a page of tasks.
type TaskList struct {
	Tasks         []*Task
	NextPageToken string
	PageSize      int
	TotalSize     int
}

// A PushConfig says where to send a task's updates.
type PushConfig struct {
	TaskID string
	ID     string
	URL    string
	Token  string
	// Scheme and Credentials make the notifications' Authorization header.
	Scheme      string
	Credentials string
}

// A PushConfigList is a page of a task's push configurations.
type PushConfigList struct {
	Configs       []*PushConfig
	NextPageToken string
}

// A Raw result is JSON that is the same in every version: a card, or the answer
// to a method that is not A2A's.
type Raw jsontext.Value

// Deleted is the result of deleting a push configuration.
type Deleted struct{}

// A Result is what an operation answers: an [Event], a [*TaskList], a
// [*PushConfig], a [*PushConfigList], [Deleted] or [Raw].
type Result interface{ encode(*writer) }

// An Event is an element of a stream: a [*Task], a [*Message], a
// [*StatusUpdate] or an [*ArtifactUpdate].
type Event interface {
	Result
	// member is the name that wraps the event in 1.0.
	member() string
}

func (*Task) member() string           { return "task" }
func (*Message) member() string        { return "message" }
func (*StatusUpdate) member() string   { return "statusUpdate" }
func (*ArtifactUpdate) member() string { return "artifactUpdate" }

// VisitIDs calls visit with every pair of task and conversation ids in result,
// those of nested messages included. Either id may be empty, and visit may
// change them. A message's referenceTaskIds are not visited.
func VisitIDs(result Result, visit func(taskID, contextID *string)) {
	nested := func(m *Message) {
		if m != nil {
			visit(&m.TaskID, &m.ContextID)
		}
	}
	switch r := result.(type) {
	case *Message:
		nested(r)
	case *Task:
		visit(&r.ID, &r.ContextID)
		nested(r.Status.Message)
		for _, m := range r.History {
			nested(m)
		}
	case *StatusUpdate:
		visit(&r.TaskID, &r.ContextID)
		nested(r.Status.Message)
	case *ArtifactUpdate:
		visit(&r.TaskID, &r.ContextID)
	case *TaskList:
		for _, task := range r.Tasks {
			VisitIDs(task, visit)
		}
	case *PushConfig:
		visit(&r.TaskID, new(string))
	case *PushConfigList:
		for _, config := range r.Configs {
			VisitIDs(config, visit)
		}
	}
}
