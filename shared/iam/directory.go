// Package iam keeps agents, their keys, delegations and confirmations.
//
// A [Directory] is what the functions that run skills need: it reads who a key or
// a session is and whether they still stand, and asks people for confirmations.
// It writes nothing that grants. The [API] does, under the key prefix "iam#",
// which only its function's role may write. A [Journal] keeps what agents do for people.
//
// Nothing here is cached, so a suspension or a revocation holds from the next request.
package iam

import (
	"context"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	format = 1
	day    = 24 * time.Hour
)

// Options are what a [Directory] runs on.
type Options struct {
	Config  *config.Config
	Table   table.Table
	BaseURL string
	Now     func() time.Time
	// Notify tells a person that something waits for them.
	Notify  func(ctx context.Context, notice Notice) error
	OnError func(ctx context.Context, err error)
}

// A Notice says that a person is wanted. It holds nothing of a message's content.
type Notice struct {
	// Kind is "confirmation" or "delegation", and ID is that thing's.
	Kind   string `json:"kind"`
	ID     string `json:"id"`
	Person string `json:"person"`
	// Agent is the one that asks.
	Agent string `json:"agent"`
	Text  string `json:"text"`
	// URL is the page on which to answer.
	URL string `json:"url"`
}

// A Directory reads the stack's agents and delegations.
type Directory struct {
	opts       Options
	configured map[string]*config.Agent
}

// NewDirectory returns the directory in opts.Table.
func NewDirectory(opts Options) *Directory {
	d := &Directory{opts: opts, configured: map[string]*config.Agent{}}
	for i, agent := range opts.Config.Agents {
		d.configured[agent.ID] = &opts.Config.Agents[i]
	}
	return d
}

func (d *Directory) notify(ctx context.Context, notice Notice) bool {
	notice.URL = d.opts.BaseURL + "/console"
	err := d.opts.Notify(ctx, notice)
	if err != nil {
		d.opts.OnError(ctx, fmt.Errorf("notifying a person of the %s %s: %w", notice.Kind, notice.ID, err))
	}
	return err == nil
}

// personRef stands for a person in keys and ids, whatever their subject is made of.
func personRef(person string) string {
	sum := identity.Digest(person)
	return string(hex.AppendEncode(make([]byte, 0, refLength), sum[:refLength/2]))
}

const refLength = 32

// A record is an item's value, with what is needed to write it back. One that is
// not stored has the zero value.
type record[T any] struct {
	v    T
	item table.Item
}

func (r *record[T]) stored() bool { return r.item.Version != table.Absent }

func decode[T any](item table.Item) (*record[T], error) {
	r := &record[T]{item: item}
	if !r.stored() {
		return r, nil
	}
	if item.Format != format {
		return nil, fmt.Errorf("an item of %s has format %d, but this release reads %d", item.Partition, item.Format, format)
	}
	if err := json.Unmarshal(item.Data, &r.v); err != nil {
		return nil, fmt.Errorf("reading an item of %s: %w", item.Partition, err)
	}
	return r, nil
}

// A reading is one request's view of the table. It reads each item once, and
// remembers in which order it was asked for them.
type reading struct {
	*Directory
	ctx context.Context //nolint:containedctx // a reading is one request
	now time.Time
	// items has nil for one that is known to be absent.
	items map[table.Key]*table.Item
	used  []table.Key
}

func (d *Directory) read(ctx context.Context) *reading {
	return &reading{Directory: d, ctx: ctx, now: d.opts.Now(), items: map[table.Key]*table.Item{}}
}

// fetch reads those of the items that it has not, together.
func (r *reading) fetch(keys ...table.Key) error {
	var missing []table.Key
	for _, key := range keys {
		if _, known := r.items[key]; !known {
			// No item can have a key that the table refuses.
			if r.items[key] = nil; key.Check() == nil {
				missing = append(slices.Grow(missing, len(keys)-len(missing)), key)
			}
		}
	}
	for batch := range slices.Chunk(missing, table.MaxKeys) {
		items, err := r.opts.Table.GetAll(r.ctx, batch)
		if err != nil {
			clear(r.items)
			return fmt.Errorf("reading the directory: %w", err)
		}
		for i := range items {
			r.items[items[i].Key] = &items[i]
		}
	}
	return nil
}

func (r *reading) get[T any](key table.Key) (*record[T], error) {
	if err := r.fetch(key); err != nil {
		return nil, err
	}
	r.used = append(r.used, key)
	if item := r.items[key]; item != nil {
		return decode[T](*item)
	}
	return decode[T](table.Item{Key: key})
}

// query returns up to limit of a partition's records after a sort key, or all of them if limit is 0.
func (r *reading) query[T any](partition, after string, limit int) (records []*record[T], err error) {
	q := table.Query{Partition: partition, PageSize: limit}
	if after != "" {
		q.From = after + "\x00"
	}
	for item, err := range r.opts.Table.Query(r.ctx, q) {
		if err != nil {
			return nil, fmt.Errorf("reading the directory: %w", err)
		}
		found, err := decode[T](item)
		if err != nil {
			return nil, err
		}
		r.items[item.Key] = &item
		if records = append(records, found); len(records) == limit {
			break
		}
	}
	return records, nil
}

// save writes a record if it is still as it was read, else returns [table.ErrConflict].
func (r *reading) save[T any](rec *record[T]) (err error) {
	item := rec.item
	item.Format = format
	if item.Data, err = json.Marshal(&rec.v); err != nil {
		return err
	}
	if item.Version, err = r.opts.Table.Put(r.ctx, item); err != nil {
		return fmt.Errorf("writing the directory: %w", err)
	}
	rec.item, r.items[item.Key] = item, &item
	return nil
}

// errFull means that a record was not kept, as there are too many of its kind.
var errFull = errors.New("too many")

// saveUpTo writes a new record unless its partition would then hold more than
// limit that count. It counts after writing, so a race cannot pass the limit.
func (r *reading) saveUpTo[T any](rec *record[T], limit int, counts func(*T) bool) error {
	if err := r.save(rec); err != nil {
		return err
	}
	records, err := r.query[T](rec.item.Partition, "", 0)
	if err == nil && len(slices.DeleteFunc(records, func(other *record[T]) bool { return !counts(&other.v) })) <= limit {
		return nil
	} else if err == nil {
		err = errFull
	}
	return errors.Join(err, r.opts.Table.Delete(r.ctx, rec.item.Key, table.AnyVersion))
}

// retry runs attempt on a new reading until none of its writes meets a conflict.
func (d *Directory) retry[T any](ctx context.Context, attempt func(*reading) (T, error)) (out T, err error) {
	for range 20 {
		if out, err = attempt(d.read(ctx)); !errors.Is(err, table.ErrConflict) {
			break
		}
	}
	return out, err
}
