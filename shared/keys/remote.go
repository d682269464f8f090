package keys

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	setLifetime = 300 * time.Second
	// unknownKeyPause keeps made-up key ids from causing a fetch each.
	unknownKeyPause = 30 * time.Second
	// failurePause is short, because nobody is admitted while it runs.
	failurePause = 2 * time.Second
)

// The ways in which [Remote.Key] fails.
var (
	ErrUnknownKey = errors.New("the key set has no such key")
	ErrFetch      = errors.New("cannot fetch the key set")
)

// RemoteOptions are a [Remote]'s surroundings. The zero value is the real world.
type RemoteOptions struct {
	Client *http.Client
	Now    func() time.Time
}

// A Remote is somebody else's key set, got with [Fetch] when it is needed and
// kept for 300 seconds. An unknown key id fetches it again, at most every 30
// seconds. An expired set is never used. A Remote is safe for concurrent use and
// starts no goroutine.
type Remote struct {
	locate  func(context.Context) (string, error)
	options RemoteOptions
	// turn is a lock, held while fetching, that a waiter can give up on.
	turn chan struct{}
	last atomic.Pointer[fetched]
}

// fetched is the last good set, and the outcome of the last attempt.
type fetched struct {
	set     Set
	expires time.Time
	tried   time.Time
	err     error
}

// NewRemote returns the key set at url.
func NewRemote(url string, options RemoteOptions) *Remote {
	return NewRemoteFunc(func(context.Context) (string, error) { return url, nil }, options)
}

// NewRemoteFunc returns the key set whose URL locate finds before each fetch.
// The two share one time limit.
func NewRemoteFunc(locate func(context.Context) (string, error), options RemoteOptions) *Remote {
	if options.Now == nil {
		options.Now = time.Now
	}
	r := &Remote{locate: locate, options: options, turn: make(chan struct{}, 1)}
	r.last.Store(&fetched{})
	return r
}

// Key finds a key as [Set.Find] does, and says until when it may be relied on.
// Its error wraps [ErrUnknownKey] or [ErrFetch].
//
// Concurrent callers share one fetch. The caller who started it sees it through
// even if ctx ends, so that the others do not fail.
func (r *Remote) Key(ctx context.Context, id string) (key Key, expires time.Time, err error) {
	last, now := r.last.Load(), r.options.Now()
	if key, ok := last.find(id, now); ok {
		return key, last.expires, nil
	}
	if last.due(now) {
		if last, err = r.refresh(ctx, last); err != nil {
			return Key{}, time.Time{}, fmt.Errorf("%w: %w", ErrFetch, err)
		}
		if key, ok := last.find(id, r.options.Now()); ok {
			return key, last.expires, nil
		}
	}
	if last.err != nil {
		return Key{}, time.Time{}, fmt.Errorf("%w: %w", ErrFetch, last.err)
	}
	return Key{}, time.Time{}, ErrUnknownKey
}

func (f *fetched) find(id string, now time.Time) (Key, bool) {
	if !now.Before(f.expires) {
		return Key{}, false
	}
	return f.set.Find(id)
}

// due reports whether a key that was not found is worth a fetch.
func (f *fetched) due(now time.Time) bool {
	if now.Before(f.expires) {
		return now.Sub(f.tried) >= unknownKeyPause
	}
	return now.Sub(f.tried) >= failurePause
}

// refresh returns an attempt that is newer than seen. It fails only if ctx ends
// while another caller fetches.
func (r *Remote) refresh(ctx context.Context, seen *fetched) (*fetched, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if last := r.last.Load(); last != seen {
		return last, nil
	}
	set, err := r.fetch(context.WithoutCancel(ctx))
	next := &fetched{set: seen.set, expires: seen.expires, tried: r.options.Now(), err: err}
	if err == nil {
		next.set, next.expires = set, next.tried.Add(setLifetime)
	}
	r.last.Store(next)
	return next, nil
}

func (r *Remote) fetch(ctx context.Context) (Set, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	url, err := r.locate(ctx)
	if err != nil {
		return nil, err
	}
	body, err := Fetch(ctx, r.options.Client, url)
	if err != nil {
		return nil, err
	}
	var set Set
	err = set.UnmarshalJSON(body)
	return set, err
}
