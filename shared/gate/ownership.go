package gate

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
)

// lookups is how many of a request's ids are looked up at once.
const lookups = 16

// found is what a request's ids turned out to name.
type found struct {
	task         *backend.Task
	conversation *backend.Conversation
	// references has the owner of each referenced task, empty if it has none.
	references []identity.Owner
	// claiming says that the caller is taking over an anonymous task.
	claiming bool
}

// checkIDs makes sure that the caller may reach every task and conversation that
// the request names. Somebody else's gets the same answer as one that is not there.
func (x *exchange) checkIDs(ctx context.Context) (*found, error) {
	f, err := x.lookUp(ctx)
	if err != nil {
		return nil, err
	}
	req, caller := &x.request, x.call.Caller
	isAdmin := sync.OnceValue(func() bool { return x.auth.IsTaskAdmin(ctx, caller) })
	reaches := func(owner identity.Owner) bool {
		return owner == x.call.Owner || owner != "" && owner.Tenant() == x.call.Owner.Tenant() && isAdmin()
	}
	x.call.Reaches = reaches

	if req.TaskID != "" {
		f.claiming = f.task != nil && f.task.Claimable && req.Op.Sends()
		if f.task == nil || !f.claiming && !reaches(f.task.Owner) {
			return nil, a2a.NoTask()
		}
	}
	for _, owner := range f.references {
		if !reaches(owner) {
			return nil, a2a.NoTask()
		}
	}

	switch {
	case req.Op == a2a.ListTasks:
		req.Filter.ContextID = x.backendContext(req.Filter.ContextID, f.conversation)
	case !req.Op.Sends():
	case f.task != nil:
		return f, x.checkFollowUp(ctx, f, reaches)
	case req.Message.ContextID == "":
	case x.namesOwnContexts():
		if id := x.backendContext(req.Message.ContextID, f.conversation); id != req.Message.ContextID {
			req.Message.ContextID, f.conversation = id, nil
		}
	case f.conversation == nil || !reaches(f.conversation.Owner):
		return nil, a2a.NoConversation()
	}
	return f, nil
}

// lookUp reads the owners of the request's ids side by side.
func (x *exchange) lookUp(ctx context.Context) (*found, error) {
	var (
		f     found
		req   = &x.request
		reads []func() error
	)
	if req.TaskID != "" {
		reads = append(reads, func() (err error) {
			f.task, err = x.opts.Backend.Open(ctx, req.TaskID, req.HistoryLength)
			return err
		})
	}
	var contextID string
	if x.namesOwnContexts() {
		contextID = req.Filter.ContextID
	}
	if req.Message != nil {
		contextID = req.Message.ContextID
		ids := slices.Compact(slices.Sorted(slices.Values(req.Message.ReferenceTaskIDs)))
		f.references = make([]identity.Owner, len(ids))
		for i, id := range ids {
			reads = append(reads, func() (err error) {
				f.references[i], err = x.opts.Backend.TaskOwner(ctx, id)
				return err
			})
		}
	}
	if contextID != "" {
		reads = append(reads, func() (err error) {
			f.conversation, err = x.opts.Backend.Conversation(ctx, contextID)
			return err
		})
	}

	if len(reads) == 1 {
		return &f, reads[0]()
	}
	var group errgroup.Group
	group.SetLimit(lookups)
	for _, read := range reads {
		group.Go(read)
	}
	return &f, group.Wait()
}

// checkFollowUp puts a message in its task's conversation.
func (x *exchange) checkFollowUp(ctx context.Context, f *found, reaches func(identity.Owner) bool) (err error) {
	message, contextID := x.request.Message, f.task.ContextID
	if message.ContextID != contextID {
		if message.ContextID != "" && message.ContextID != x.callerContext(contextID) {
			return a2a.Invalid("message.contextId", "is not the conversation of that task")
		}
		message.ContextID = contextID
		if f.conversation, err = x.opts.Backend.Conversation(ctx, contextID); err != nil {
			return err
		}
	}
	// An anonymous conversation can be claimed through one of its tasks, and the
	// others must not remain a way into it.
	if c := f.conversation; f.task.Owner == identity.AnonymousOwner && c != nil && c.Owner != identity.AnonymousOwner && !reaches(c.Owner) {
		return a2a.NoTask()
	}
	return nil
}

// keepConversation renews the conversation that a message is added to, and
// hands it over to a caller who is claiming it.
func (x *exchange) keepConversation(ctx context.Context, f *found) error {
	if f.conversation == nil || !x.request.Op.Sends() {
		return nil
	}
	owner := f.conversation.Owner
	if f.claiming && owner == identity.AnonymousOwner {
		owner = x.call.Owner
	}
	if err := x.call.Cleared(); err != nil {
		return err
	}
	switch kept, err := f.conversation.Keep(ctx, owner); {
	case err != nil || kept:
		return err
	case f.task != nil:
		return a2a.NoTask()
	default:
		return a2a.NoConversation()
	}
}

// namesOwnContexts reports whether the caller may make up conversation ids.
// Anonymous callers never may: they cannot be told apart.
func (x *exchange) namesOwnContexts() bool {
	return x.agent.Contexts == config.ClientContexts && x.call.Caller.Kind != identity.Anonymous
}

// backendContext turns a conversation id that the caller made up into one that
// no other caller can arrive at. An id that the backend gave the caller stays.
func (x *exchange) backendContext(id string, known *backend.Conversation) string {
	if id == "" || !x.namesOwnContexts() || known != nil && known.Owner == x.call.Owner {
		return id
	}
	return backend.ScopeContext(x.agent.ID, x.call.Owner, id)
}

// callerContext is the inverse of backendContext.
func (x *exchange) callerContext(id string) string {
	if own, ok := backend.UnscopeContext(x.agent.ID, x.call.Owner, id); ok && x.namesOwnContexts() {
		return own
	}
	return id
}
