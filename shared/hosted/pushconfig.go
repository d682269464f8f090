package hosted

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

// maxPushConfigs is how many push configurations one task may have.
const maxPushConfigs = 10

// A subscription is a push configuration, and how far its deliveries have got.
// It is an item apart from the task, so that reading a task never reads a
// credential. Like a page, it counts only while the head names it.
type subscription struct {
	ID          string `json:"id"`
	URL         string `json:"url"`
	Token       string `json:"token,omitempty"`
	Scheme      string `json:"scheme,omitempty"`
	Credentials string `json:"credentials,omitempty"`
	// Creator alone is shown the configuration. Version is the wire that it spoke.
	Creator identity.Owner `json:"creator"`
	Version a2a.Version    `json:"version"`

	// Sent counts the log's entries that need no more delivering.
	Sent     int `json:"sent"`
	Failures int `json:"failures,omitzero"`
	// NotBefore, in Unix microseconds, is the end of a delivery's lease or of a backoff.
	NotBefore int64 `json:"notBefore,omitzero"`

	item table.Item
}

func (s *subscription) config(taskID string) *a2a.PushConfig {
	return &a2a.PushConfig{TaskID: taskID, ID: s.ID, URL: s.URL, Token: s.Token, Scheme: s.Scheme, Credentials: s.Credentials}
}

// A subscription's name is a digest of its creator and id, a dot, and a nonce.
func pushPrefix(creator identity.Owner, id string) string {
	sum := identity.Digest(string(creator), id)
	return hex.EncodeToString(sum[:8]) + "."
}

func (t *task) pushKey(name string) table.Key {
	return table.Key{Partition: "run#push#" + t.agent.ID + "#" + t.id, Sort: name}
}

func (t *task) putSubscription(ctx context.Context, s *subscription) (err error) {
	item := s.item
	if item.Data, err = json.Marshal(s); err != nil {
		return err
	}
	version, err := t.opts.Table.Put(ctx, item)
	if err != nil {
		return fmt.Errorf("writing a push configuration: %w", err)
	}
	s.item.Version = version
	return nil
}

// subscriptions reads the task's push configurations, oldest first.
func (t *task) subscriptions(ctx context.Context) ([]*subscription, error) {
	if len(t.Push) == 0 {
		return nil, nil
	}
	found := make([]*subscription, len(t.Push))
	for item, err := range t.opts.Table.Query(ctx, table.Query{Partition: t.pushKey("").Partition}) {
		if err != nil {
			return nil, fmt.Errorf("reading push configurations: %w", err)
		}
		if i := slices.Index(t.Push, item.Sort); i >= 0 {
			found[i] = &subscription{item: item}
			if err := cmp.Or(checkFormat(item.Format, format), json.Unmarshal(item.Data, found[i])); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(found, func(s *subscription) bool { return s == nil }), nil
}

// storePush writes the call's configuration, if it has one. It returns the name
// for the head to take up, and the entry that deliveries start at: the next, or
// the first that the configuration it replaces has not had.
func (t *task) storePush(ctx context.Context, call *backend.Call) (name string, from int, err error) {
	c := call.Push
	if c == nil || refused(call) {
		return "", 0, nil
	}
	// A client that gives no id means the same webhook when it gives the same URL.
	c.ID, c.TaskID = cmp.Or(c.ID, strings.TrimSuffix(pushPrefix(call.Owner, c.URL), ".")), t.id
	name, from = pushPrefix(call.Owner, c.ID)+nonce(), t.Seq
	if err := new(t.head).addPush(name); err != nil {
		return "", 0, err
	}
	existing, err := t.subscriptions(ctx)
	if err != nil {
		return "", 0, err
	}
	if i := slices.IndexFunc(existing, func(s *subscription) bool { return s.Creator == call.Owner && s.ID == c.ID }); i >= 0 {
		old := existing[i]
		if from = old.Sent; *old.config(t.id) == *c && old.Version == call.Version {
			return old.item.Sort, from, nil
		}
	}
	return name, from, t.putSubscription(ctx, &subscription{
		ID: c.ID, URL: c.URL, Token: c.Token, Scheme: c.Scheme, Credentials: c.Credentials, Creator: call.Owner, Version: call.Version,
		Sent: from, item: table.Item{Key: t.pushKey(name), Format: format, Expires: t.expires},
	})
}

// addPush takes up a subscription, in place of any that has the same creator and id.
func (h *head) addPush(name string) error {
	if name == "" || slices.Contains(h.Push, name) {
		return nil
	}
	h.dropPush(name[:strings.IndexByte(name, '.')+1])
	if len(h.Push) >= maxPushConfigs {
		return a2a.Errorf(a2a.InvalidParams, "A task may have %d push configurations; delete one first", maxPushConfigs)
	}
	h.Push = append(h.Push, name)
	return nil
}

func (h *head) dropPush(prefix string) {
	h.Push = slices.DeleteFunc(slices.Clone(h.Push), func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// servePush answers the four configuration methods. Each caller who can reach a
// task has configurations of their own on it, and sees no others.
func (t *task) servePush(ctx context.Context, call *backend.Call) (a2a.Result, error) {
	switch call.Op {
	case a2a.CreatePushConfig:
		return call.Push, t.createPush(ctx, call)
	case a2a.DeletePushConfig:
		return a2a.Deleted{}, t.changePush(ctx, func(next *head) error {
			next.dropPush(pushPrefix(call.Owner, call.PushID))
			return nil
		})
	}
	subscriptions, err := t.subscriptions(ctx)
	if err != nil {
		return nil, err
	}
	list := new(a2a.PushConfigList)
	for _, s := range subscriptions {
		if s.Creator == call.Owner && (call.PushID == "" || call.PushID == s.ID) {
			list.Configs = append(list.Configs, s.config(t.id))
		}
	}
	switch {
	case call.Op == a2a.ListPushConfigs:
		return list, nil
	case len(list.Configs) == 0:
		return nil, a2a.Errorf(a2a.TaskNotFound, "The task has no such push configuration")
	default:
		return list.Configs[0], nil
	}
}

func (t *task) createPush(ctx context.Context, call *backend.Call) error {
	if t.Claimable {
		// It would go on receiving the task's events after somebody had claimed it.
		return a2a.Errorf(a2a.UnsupportedOperation, "The task is waiting for credentials; send them first")
	}
	name, from, err := t.storePush(ctx, call)
	if err != nil {
		return err
	}
	return t.changePush(ctx, func(next *head) error {
		if next.Run != nil || next.Seq > from {
			// Events may have come since, and a dying runner sends no job of its own.
			if err := t.enqueue(ctx, job{Kind: pushJob, Task: t.id, Seq: next.Seq, Push: name}, 0); err != nil {
				return err
			}
		}
		return next.addPush(name)
	})
}

// changePush edits the head's configurations, and deletes those that it drops.
func (t *task) changePush(ctx context.Context, edit func(next *head) error) error {
	before := t.Push
	err := t.update(ctx, requestRetries, func(next *head) (*batch, error) {
		if !t.exists() {
			return nil, a2a.NoTask()
		}
		if err := edit(next); err != nil || !slices.Equal(next.Push, t.Push) {
			return nil, err
		}
		return nil, errUnchanged
	})
	if err == nil {
		t.sweepPush(ctx, before)
	}
	return err
}

// sweepPush deletes the subscriptions that the head named before and no longer
// does. One that stays behind is never used, and expires with the task.
func (t *task) sweepPush(ctx context.Context, before []string) {
	for _, name := range before {
		if slices.Contains(t.Push, name) {
			continue
		}
		if err := t.opts.Table.Delete(ctx, t.pushKey(name), table.AnyVersion); err != nil {
			t.opts.OnError(ctx, fmt.Errorf("deleting a push configuration: %w", err))
		}
	}
}
