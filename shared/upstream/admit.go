package upstream

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
)

// lookups is how many of an answer's ids are looked up at once.
const lookups = 16

// A name is the id of a task, or of a conversation.
type name struct {
	id           string
	conversation bool
}

// admit makes a result fit for the caller, or says why it must not be shown.
func (r *relay) admit(ctx context.Context, result a2a.Result) error {
	if task, ok := result.(*a2a.Task); ok {
		task.KeepHistory(r.call.HistoryLength)
	}
	for _, message := range messagesOf(result) {
		message.ID = message.ID[len(messageTag.FindString(message.ID)):]
	}
	taskID, contextID := subjectOf(result)
	if taskID == nil {
		return r.checkPushTask(result)
	}
	if _, isMessage := result.(*a2a.Message); !isMessage {
		if *taskID = cmp.Or(*taskID, r.taskID); *taskID == "" {
			return nonsense(errors.New("the upstream sent an update that names no task"))
		}
		*contextID = cmp.Or(*contextID, r.contextID)
	}
	// What is nested comes first, so that a withheld answer claims nothing.
	if err := r.vet(ctx, result, *taskID, *contextID); err != nil {
		return err
	}
	status := statusOf(result)
	if r.starts && r.taskID == "" {
		if err := r.adopt(ctx, *taskID, *contextID, status); err != nil {
			return err
		}
	}
	if r.contextID == "" && *contextID != "" && *taskID == r.taskID {
		if err := r.learnConversation(ctx, *contextID); err != nil {
			return err
		}
	}
	if *taskID != "" && *taskID != r.taskID || *contextID != "" && *contextID != r.contextID {
		return withheld("it is about task %.80q in conversation %.80q, not %.80q in %.80q", *taskID, *contextID, r.taskID, r.contextID)
	}
	if status != nil {
		r.tracker.observe(ctx, *status, r.bytes)
	}
	if r.taskID != "" && r.call.Op != a2a.ListTasks {
		r.tracker.renew(ctx) // a stream may last longer than the retention
	}
	return nil
}

// adopt claims what the answer to a first message is about.
func (r *relay) adopt(ctx context.Context, taskID, contextID string, status *a2a.Status) error {
	var newContext string
	if contextID = cmp.Or(contextID, r.contextID); contextID != r.contextID || !r.claimed {
		newContext = contextID
	}
	var task *record
	if taskID != "" {
		task = &record{ID: taskID, Context: contextID, Owner: r.owner, Skill: r.call.Skill}
		if status != nil {
			task.see(status, r.now(), r.bytes)
		}
	}
	r.call.Began(taskID)
	if err := r.claim(ctx, r.owner, task, newContext); err != nil {
		r.call.Began("") // The id may be somebody else's.
		return err
	}
	r.taskID, r.contextID, r.claimed, r.tracker.record = taskID, contextID, true, task
	return nil
}

// learnConversation takes the conversation of a task that first came without one.
// Only the task's first message can make it the caller's.
func (r *relay) learnConversation(ctx context.Context, contextID string) error {
	r.contextID = contextID
	if !r.starts {
		owner, err := r.ownerOf(ctx, name{id: contextID, conversation: true})
		if err == nil && owner != "" && !sameCaller(owner, r.owner) {
			err = withheld("its conversation %.80q is somebody else's", contextID)
		}
		return err
	}
	if err := r.claim(ctx, r.owner, nil, contextID); err != nil {
		return err
	}
	r.tracker.edit(ctx, func(task *record) bool {
		task.Context = contextID
		return true
	})
	return nil
}

// madeUpBy reports whether a conversation's id is one that owner chose under
// `contexts: client`, as the gate passes those on.
func madeUpBy(agent string, owner identity.Owner, contextID string) bool {
	_, madeUp := backend.UnscopeContext(agent, owner, contextID)
	return madeUp
}

// vet checks the ids in a result's messages, other than the result's own. One
// that has no owner is shown and stays nobody's: it opens nothing.
func (r *relay) vet(ctx context.Context, result a2a.Result, taskID, contextID string) error {
	var group errgroup.Group
	group.SetLimit(lookups)
	check := func(n name, own string, reference bool) {
		if n.id == "" || n.id == own || r.vetted[n] {
			return
		}
		r.vetted[n] = true // or else the answer ends here
		group.Go(func() error {
			owner, err := r.ownerOf(ctx, n)
			// Anonymous callers cannot be told apart, and may refer to any such task.
			if err != nil || owner == "" || sameCaller(owner, r.owner) || r.call.Reaches(owner) && (reference || owner != r.owner) {
				return err
			}
			return withheld("a message in it names %.80q, which is somebody else's", n.id)
		})
	}
	for _, message := range messagesOf(result) {
		check(name{id: message.TaskID}, taskID, false)
		check(name{id: message.ContextID, conversation: true}, contextID, false)
		for _, id := range message.ReferenceTaskIDs {
			check(name{id: id}, taskID, true)
		}
	}
	return group.Wait()
}

func (r *relay) ownerOf(ctx context.Context, n name) (identity.Owner, error) {
	if !n.conversation {
		return r.TaskOwner(ctx, n.id)
	}
	conversation, err := r.Conversation(ctx, n.id)
	if conversation == nil {
		return "", err
	}
	return conversation.Owner, nil
}

// subjectOf points to the ids that an event is about, and is nil for other results.
func subjectOf(result a2a.Result) (taskID, contextID *string) {
	if _, ok := result.(a2a.Event); ok {
		a2a.VisitIDs(result, func(task, conversation *string) {
			if taskID == nil {
				taskID, contextID = task, conversation
			}
		})
	}
	return taskID, contextID
}

func statusOf(result a2a.Result) *a2a.Status {
	switch r := result.(type) {
	case *a2a.Task:
		return &r.Status
	case *a2a.StatusUpdate:
		return &r.Status
	}
	return nil
}

func messagesOf(result a2a.Result) (messages []*a2a.Message) {
	switch r := result.(type) {
	case *a2a.Message:
		messages = append(messages, r)
	case *a2a.Task:
		messages = append(messages, r.History...)
	}
	if status := statusOf(result); status != nil && status.Message != nil {
		messages = append(messages, status.Message)
	}
	return messages
}
