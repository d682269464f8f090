package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// storeTimeout bounds the writes that go on when their caller has left.
const storeTimeout = 10 * time.Second

func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
}

// claim gives owner a task and a conversation, side by side: both or neither.
// Either may be left out. If the task is owner's already, it is read into task.
func (b *Backend) claim(ctx context.Context, owner identity.Owner, task *record, contextID string) error {
	ctx, cancel := detached(ctx)
	defer cancel()
	var (
		both                sync.WaitGroup
		madeTask            bool
		madeContext         table.Item
		taskErr, contextErr error
	)
	if contextID != "" {
		both.Go(func() { madeContext, contextErr = b.claimConversation(ctx, owner, contextID) })
	}
	if task != nil {
		madeTask, taskErr = b.claimTask(ctx, task)
	}
	both.Wait()

	// Half a claim would be a way into the other half. Nobody has been told of it.
	var err error
	past := time.Unix(1, 0)
	if contextErr != nil && madeTask {
		task.Listed, task.expires = false, past
		err = b.writeTask(ctx, task)
	} else if taskErr != nil && madeContext.Version != table.Absent {
		madeContext.Expires = past
		_, err = b.opts.Items.Put(ctx, madeContext)
	}
	if err != nil {
		b.opts.OnError(ctx, fmt.Errorf("taking back half a claim: %w", err))
	}
	return cmp.Or(taskErr, contextErr)
}

// sameCaller is never true of anonymous callers, who only share an owner.
func sameCaller(a, b identity.Owner) bool { return a == b && a != identity.AnonymousOwner }

func (b *Backend) claimTask(ctx context.Context, task *record) (made bool, err error) {
	task.expires = backend.Renewal(b.now(), b.agent.Retention)
	if err = b.writeTask(ctx, task); !errors.Is(err, table.ErrConflict) {
		return err == nil, err
	}
	stored, err := b.readTask(ctx, digest(task.ID))
	if err != nil {
		return false, err
	}
	if stored == nil || !sameCaller(stored.Owner, task.Owner) || stored.Context != task.Context {
		return false, withheld("its task %.80q is somebody else's, or in another conversation", task.ID)
	}
	*task = *stored
	return false, nil
}

// claimConversation returns the item, if it made one.
func (b *Backend) claimConversation(ctx context.Context, owner identity.Owner, contextID string) (made table.Item, err error) {
	item := table.Item{
		Key: b.key("context", digest(contextID)), Format: format, Data: []byte(owner), Expires: backend.Renewal(b.now(), b.conversationLife()),
	}
	if item.Version, err = b.opts.Items.Put(ctx, item); err == nil {
		return item, nil
	} else if !errors.Is(err, table.ErrConflict) {
		return made, fmt.Errorf("writing an owner: %w", err)
	}
	stored, err := b.Conversation(ctx, contextID)
	kept := stored != nil && sameCaller(stored.Owner, owner)
	if kept {
		kept, err = stored.Keep(ctx, owner)
	}
	if err == nil && !kept {
		err = withheld("its conversation %.80q is somebody else's", contextID)
	}
	return made, err
}
