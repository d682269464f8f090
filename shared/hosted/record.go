package hosted

import (
	"encoding/json/jsontext"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/identity"
)

// A task is a head and a numbered log of entries, in one partition:
//
//	e<end><nonce>  a page: a link to the page before, then entries up to number <end>
//	h              the head, then the latest entries (the tail)
//	i              the owner of the conversation that the task began, once it has a second
//
// Writing the head is the only commit. A page or blob is written first, and
// counts only once a head leads to it, so a writer that loses leaves no trace.
const (
	// logFormat is that of heads and pages, and format that of all else.
	logFormat       = 2
	format          = 1
	pageSort        = "e"
	headSort        = "h"
	conversationKey = "i"
)

// A head is a task's state. Times are Unix microseconds.
type head struct {
	Owner   identity.Owner `json:"owner"`
	Context string         `json:"context,omitempty"`
	Skill   string         `json:"skill,omitempty"`
	State   a2a.State      `json:"state,omitzero"`
	Time    int64          `json:"time,omitzero"`
	// Says is whether the status has a message, which only the log holds.
	Says bool `json:"says,omitzero"`

	// Seq counts the log's entries, Bytes their size once read, and Page is its last page.
	Seq   int    `json:"seq,omitzero"`
	Bytes int    `json:"bytes,omitzero"`
	Page  string `json:"page,omitempty"`
	// Turns counts the callers' messages in the log, and Artifacts is whether it has
	// any artifact. They and Params spare a turn the reading of those before it.
	Turns     int  `json:"turns,omitzero"`
	Artifacts bool `json:"artifacts,omitzero"`
	// Params is the parameters of all turns, merged. Without it they are in the log alone.
	Params jsontext.Value `json:"params,omitzero"`
	// Write names the last write that added entries, so that a writer who got no
	// reply can see whether it went through.
	Write string `json:"write,omitempty"`

	Run  *lease `json:"run,omitempty"`
	Hold *hold  `json:"hold,omitempty"`
	// Claimable marks an anonymous message that was refused for want of credentials.
	Claimable bool `json:"claimable,omitzero"`
	// Direct marks a task that was answered as a message, and so is not listed.
	Direct bool `json:"direct,omitzero"`
	// Push has the names of the push configurations' items.
	Push []string `json:"push,omitempty"`
	// FollowUp, when set, makes this no task but the claim on the messageId of a
	// follow-up to that task, which had Turns turns before the message first came.
	FollowUp string `json:"followUp,omitempty"`
}

// A lease is the right to run the skill for the latest message.
type lease struct {
	ID string `json:"id"`
	// Until is when a runner counts as dead, or a queued task as forgotten.
	Until   int64 `json:"until"`
	Attempt int   `json:"attempt,omitzero"`
	// Retry says that another attempt follows if this one dies.
	Retry bool `json:"retry,omitzero"`
	// Streaming says that the runner may have sent chunks that are not stored yet.
	// Stop asks it to store them and cancel the task.
	Streaming bool `json:"streaming,omitzero"`
	Stop      bool `json:"stop,omitzero"`
	// Pinned says that a list, or a retry of the first message, has been shown the task.
	Pinned bool `json:"pinned,omitzero"`
	// Unlisted keeps the task out of the index until its next write. A task that
	// is over at once is then indexed one time instead of three.
	Unlisted bool `json:"unlisted,omitzero"`
	// Caller is kept when the worker may need it.
	Caller *identity.Caller `json:"caller,omitempty"`
}

// A hold is the latest message, waiting for its person to confirm it.
type hold struct {
	ID           string           `json:"id"`
	Confirmation string           `json:"confirmation"`
	Message      string           `json:"message"`
	Caller       *identity.Caller `json:"caller"`
}

// failsAt is when a task that is not heard from counts as failed; zero for never.
func (h *head) failsAt() time.Time {
	switch {
	case h.Run == nil:
		return time.Time{}
	case h.Run.Retry && !h.Run.Stop:
		return time.UnixMicro(h.Run.Until).Add(queuePatience)
	default:
		return time.UnixMicro(h.Run.Until)
	}
}
