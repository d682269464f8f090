// Package backend is the contract between the gate and what stands behind it:
// hosted skills, or an upstream server.
//
// A backend never decides who may reach a task. It says who owns an id, and the
// gate calls back only after it has checked. An existing task can be served only
// through the [Task] that Open returned, so no operation can skip that check.
//
// What both backends do alike is here too: [Lister] answers ListTasks, [KeepOwner]
// renews an owner's record, and [Trace] carries a request's trace context.
package backend

import (
	"context"
	"encoding/json/jsontext"
	"iter"
	"net/http"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/identity"
)

// A Backend serves one agent.
type Backend interface {
	// Open returns a task, or nil if nobody owns the id. The request's
	// historyLength says how much of it is worth reading ahead.
	Open(ctx context.Context, taskID string, historyLength *int) (*Task, error)
	// TaskOwner returns a task's owner, or "" if it has none, more cheaply than Open.
	TaskOwner(ctx context.Context, taskID string) (identity.Owner, error)
	// Conversation returns a conversation, or nil if nobody owns the id.
	Conversation(ctx context.Context, contextID string) (*Conversation, error)
	// Serve answers a call that acts on no existing task: a first message, a
	// list, or a method that is not A2A's.
	Serve(ctx context.Context, call *Call) Stream
}

// A Stream is an answer: one result, or for a streaming operation many. An error
// ends it. The caller is shown only an error that is itself an [*a2a.Error], or
// the public side of a [*Fault].
// The gate may change the ids in a result.
type Stream = iter.Seq2[a2a.Result, error]

// Answer returns the stream of the one result that produce gives.
func Answer[R a2a.Result](produce func() (R, error)) Stream {
	return func(yield func(a2a.Result, error) bool) {
		if result, err := produce(); err != nil {
			yield(nil, err)
		} else {
			yield(result, nil)
		}
	}
}

// Emit returns the stream of what produce emits, and then of its error. The emit
// that it is given reports whether the caller is still there, and may go on being
// called when not.
func Emit[R a2a.Result](produce func(emit func(R) bool) error) Stream {
	return func(yield func(a2a.Result, error) bool) {
		listening := true
		err := produce(func(result R) bool {
			listening = listening && yield(result, nil)
			return listening
		})
		if err != nil && listening {
			yield(nil, err)
		}
	}
}

// Fail returns the stream that holds only err.
func Fail(err error) Stream {
	return func(yield func(a2a.Result, error) bool) { yield(nil, err) }
}

// A Task is what the gate needs to know about an existing task.
type Task struct {
	Owner     identity.Owner
	ContextID string
	// Skill is the skill that its first message was decided for.
	Skill string
	// Claimable says that it waits for its anonymous sender to come back with credentials.
	Claimable bool
	// Serve answers a call that acts on the task.
	Serve func(ctx context.Context, call *Call) Stream
}

// A Conversation is what the gate needs to know about an existing conversation.
type Conversation struct {
	Owner identity.Owner
	// Keep makes the conversation last for a task that starts now, and gives it
	// to owner. It reports false if it has changed hands meanwhile.
	Keep func(ctx context.Context, owner identity.Owner) (bool, error)
}

// A Call is a request that the gate has checked. A message's ContextID is the
// backend's own id of the conversation, and is always set on a follow-up.
type Call struct {
	*a2a.Request
	Caller *identity.Caller
	Owner  identity.Owner
	// HTTP is the request as it came, credential included. Its body has been read.
	HTTP *http.Request
	// Trace is the request's trace context, which the backend's context carries too.
	Trace Trace

	// Skill is the skill that a message was decided for; empty if it named none.
	Skill string
	// AllowedSkills lists the agent's skills that the caller may use.
	AllowedSkills func() []string
	// Reaches reports whether the caller may reach what owner owns.
	Reaches func(owner identity.Owner) bool
	// Refusal, under `refusals: task`, is the verdict to store in place of running anything.
	Refusal *a2a.Error
	// Activated are the extensions in effect. A backend may replace them before its first result.
	Activated []string
	// Cleared waits for the checks that can only say no, which run beside the
	// backend's first store call. Call it before a skill, a forward or any change
	// to an existing task, and return its error.
	Cleared func() error
	// Counted says that a rate limit is among those checks.
	Counted bool
	// Began tells the gate a cleared message's task as early as that is known, so
	// that its record is stored beside the work.
	Began func(taskID string)
	// Merged is the parameters that a follow-up gives its skill, with those of the
	// earlier turns. A hosted backend sets it before Admit, if a person may be asked.
	Merged jsontext.Value
	// Admit uses up a confirmation, and may set Refusal instead. A hosted backend
	// calls it once it has found the message sound, before it stores it.
	Admit func() error
}
