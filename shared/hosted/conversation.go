package hosted

import (
	"context"
	"fmt"

	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// Conversation implements [backend.Backend]. Most conversations have one task,
// so none gets a record until it is used again: until then its first task's head
// says whose it is.
func (b *Backend) Conversation(ctx context.Context, contextID string) (*backend.Conversation, error) {
	if !isID(contextID, threadVariant) {
		return nil, nil
	}
	key := b.key(withVariant(contextID, taskVariant), conversationKey)
	for item, err := range b.opts.Table.Query(ctx, table.Query{Partition: key.Partition, From: headSort, Descending: true, PageSize: 1}) {
		if err != nil {
			return nil, fmt.Errorf("reading a conversation: %w", err)
		}
		if item.Sort == conversationKey {
			return b.conversation(item), checkFormat(item.Format, format)
		}
		first, _, err := parseHead(item)
		if err != nil || first.Context != contextID {
			return nil, err
		}
		return b.conversation(table.Item{Key: key, Format: format, Data: []byte(first.Owner)}), nil
	}
	return nil, nil
}

func (b *Backend) conversation(record table.Item) *backend.Conversation {
	return &backend.Conversation{
		Owner: identity.Owner(record.Data),
		Keep: func(ctx context.Context, owner identity.Owner) (bool, error) {
			return backend.KeepOwner(ctx, b.opts.Table, record, owner, b.now(), b.agent.Retention)
		},
	}
}
