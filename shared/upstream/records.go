package upstream

import (
	"context"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const format = 1

// digest makes ids, which are the upstream's to choose, fit for keys and headers.
func digest(fields ...string) string {
	sum := identity.Digest(fields...)
	return hex.EncodeToString(sum[:])
}

func (b *Backend) key(kind, name string) table.Key {
	return table.Key{Partition: "run#upstream#" + b.agent.ID + "#" + name, Sort: kind}
}

// A record says whose a task is, and how it was last seen.
type record struct {
	ID      string         `json:"id"`
	Context string         `json:"context,omitempty"`
	Owner   identity.Owner `json:"owner"`
	Skill   string         `json:"skill,omitempty"`

	// Listed is false while only a message has named the task, and once the
	// upstream has forgotten it.
	Listed bool      `json:"listed,omitzero"`
	State  a2a.State `json:"state,omitzero"`
	Time   time.Time `json:"time,omitzero"`
	Bytes  int       `json:"bytes,omitzero"`

	version table.Version
	expires time.Time
}

// read returns an item at [table.Absent] if there is none.
func (b *Backend) read(ctx context.Context, key table.Key) (table.Item, error) {
	item, err := b.opts.Items.Get(ctx, key)
	switch {
	case errors.Is(err, table.ErrNotFound), err == nil && item.Expired(b.now()):
		return table.Item{Key: key, Format: format}, nil
	case err != nil:
		return item, fmt.Errorf("reading an owner: %w", err)
	case item.Format != format:
		return item, fmt.Errorf("an owner's record has the unknown format %d", item.Format)
	}
	return item, nil
}

// readTask returns the record of the task whose id has the digest name, or nil.
func (b *Backend) readTask(ctx context.Context, name string) (*record, error) {
	item, err := b.read(ctx, b.key("task", name))
	if err != nil || item.Data == nil {
		return nil, err
	}
	task := &record{version: item.Version, expires: item.Expires}
	if err := json.Unmarshal(item.Data, task); err != nil {
		return nil, fmt.Errorf("reading an owner: %w", err)
	}
	return task, nil
}

func (b *Backend) writeTask(ctx context.Context, task *record) (err error) {
	name := digest(task.ID)
	item := table.Item{Key: b.key("task", name), Version: task.version, Format: format, Expires: task.expires}
	if item.Data, err = json.Marshal(task); err != nil {
		return err
	}
	if task.Listed {
		item.Index, item.Summary = backend.Listing{
			Agent: b.agent.ID, Owner: task.Owner, TaskID: name, ContextID: task.Context,
			State: task.State, Time: task.Time, Bytes: task.Bytes, BareBytes: task.Bytes,
		}.Index()
	}
	version, err := b.opts.Items.Put(ctx, item)
	if err != nil {
		return fmt.Errorf("writing an owner: %w", err)
	}
	task.version = version
	return nil
}

// conversationLife covers the slack of a task's renewal, so that a conversation
// outlives its tasks.
func (b *Backend) conversationLife() time.Duration {
	now := b.now()
	return backend.Renewal(now, b.agent.Retention).Sub(now)
}

// Conversation implements [backend.Backend].
func (b *Backend) Conversation(ctx context.Context, contextID string) (*backend.Conversation, error) {
	item, err := b.read(ctx, b.key("context", digest(contextID)))
	if err != nil || item.Data == nil {
		return nil, err
	}
	return &backend.Conversation{Owner: identity.Owner(item.Data), Keep: func(ctx context.Context, owner identity.Owner) (bool, error) {
		return backend.KeepOwner(ctx, b.opts.Items, item, owner, b.now(), b.conversationLife())
	}}, nil
}
