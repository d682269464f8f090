package iam

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/audit"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	activityLife = 30 * day
	// An instance stores a call that only repeats another once in repeatWindow,
	// and remembers up to maxRepeats such calls.
	repeatWindow = time.Minute
	maxRepeats   = 4096
	// entryTimeout bounds a write that goes on when its caller has left.
	entryTimeout = 5 * time.Second
)

// A Journal is a [Directory] that keeps account: it stores what agents do for
// people, for those people to list, and audits the [API].
type Journal struct {
	*Directory
	onDecision func(context.Context, audit.Record)
	entries    atomic.Uint32

	mu     sync.Mutex
	stored map[[32]byte]time.Time
}

// NewJournal returns a directory's journal. OnDecision may be nil.
func NewJournal(directory *Directory, onDecision func(context.Context, audit.Record)) *Journal {
	return &Journal{Directory: directory, onDecision: onDecision, stored: map[[32]byte]time.Time{}}
}

func activityPartition(person string) string { return "run#activity#" + personRef(person) }

// Note stores a delegated call that has ended, unless it was over a rate limit or
// only repeats another. A message that was accepted is never a repeat.
func (j *Journal) Note(ctx context.Context, r audit.Record) {
	if r.Kind != identity.Delegated || r.Verdict == audit.RateLimited {
		return
	}
	sends := r.Method == a2a.SendMessage.String() || r.Method == a2a.SendStreamingMessage.String()
	if sends && r.Verdict == audit.Allowed || !j.repeats(r) {
		j.write(ctx, j.newEntry(r.Person), r)
	}
}

// Begin starts storing a delegated call that is under way. End waits for that,
// and corrects the entry if the call turned out otherwise.
func (j *Journal) Begin(ctx context.Context, r audit.Record) (end func(audit.Record)) {
	entry, written := j.newEntry(r.Person), make(chan bool, 1)
	go func() { written <- j.write(ctx, entry, r) }()
	return func(final audit.Record) {
		if !<-written || final.Verdict != r.Verdict || final.Reason != r.Reason || final.Task != r.Task {
			j.write(ctx, entry, final)
		}
	}
}

func (j *Journal) repeats(r audit.Record) bool {
	call, now := identity.Digest(r.Delegation, r.Agent, r.Method, r.Skill, r.Task, string(r.Verdict), r.Reason), j.opts.Now()
	j.mu.Lock()
	defer j.mu.Unlock()
	if now.Before(j.stored[call].Add(repeatWindow)) {
		return true
	}
	if len(j.stored) >= maxRepeats {
		clear(j.stored)
	}
	j.stored[call] = now
	return false
}

// newEntry has a sort key that counts down, so that the newest comes first.
func (j *Journal) newEntry(person string) record[iamapi.Activity] {
	now := j.opts.Now().UTC()
	sort := fmt.Sprintf("%016x%08x%s", math.MaxInt64-now.UnixMicro(), ^j.entries.Add(1), newID()[:8])
	return record[iamapi.Activity]{v: iamapi.Activity{Time: now}, item: table.Item{
		Key: table.Key{Partition: activityPartition(person), Sort: sort}, Version: table.AnyVersion, Expires: now.Add(activityLife),
	}}
}

func (j *Journal) write(ctx context.Context, entry record[iamapi.Activity], r audit.Record) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), entryTimeout)
	defer cancel()
	entry.v = iamapi.Activity{
		Time: entry.v.Time, Chain: r.Chain, Delegation: r.Delegation, Agent: r.Agent,
		Skill: r.Skill, Method: r.Method, Verdict: string(r.Verdict), Reason: r.Reason, Task: r.Task,
	}
	err := j.read(ctx).save(&entry)
	if err != nil {
		j.opts.OnError(ctx, fmt.Errorf("storing a person's activity: %w", err))
	}
	return err == nil
}

func (x *request) listActivity(iamapi.None) (page iamapi.Page[iamapi.Activity], err error) {
	if err := x.need(identity.Person); err != nil {
		return page, err
	}
	after, err := x.after()
	if err != nil {
		return page, err
	}
	records, err := x.query[iamapi.Activity](activityPartition(x.caller.Subject), after, pageSize)
	for _, found := range records {
		page.Items = append(page.Items, found.v)
	}
	if len(records) == pageSize {
		page.Next = records[pageSize-1].item.Sort
	}
	return page, err
}

// audited starts the clock on a call of the API, and returns what records it if it
// changes something or is refused.
func (j *Journal) audited(r *http.Request, operation string) func(caller *identity.Caller, out any, err error) {
	arrived := j.opts.Now()
	return func(caller *identity.Caller, out any, err error) {
		if j.onDecision == nil || err == nil && r.Method == http.MethodGet {
			return
		}
		record := audit.Begin(backend.WithTrace(r.Context(), backend.TraceOf(r.Header)), audit.IAM, arrived)
		record.Method, record.Latency = operation, j.opts.Now().Sub(arrived)
		record.SetCaller(caller)
		switch failure, refused := errors.AsType[*iamapi.Error](err); {
		case err == nil:
			record.Verdict, record.Target = audit.Allowed, target(r, out)
		case !refused:
			record.Verdict, record.Reason = audit.Failed, "INTERNAL"
		case failure.Status == http.StatusTooManyRequests:
			record.Verdict, record.Reason = audit.RateLimited, failure.Code
		default:
			record.Verdict, record.Reason = audit.Refused, failure.Code
		}
		j.onDecision(r.Context(), record)
	}
}

// target names what a call made or changed. It is not for a refused call, whose
// path could hold anything.
func target(r *http.Request, out any) string {
	switch made := out.(type) {
	case iamapi.Agent:
		return made.ID
	case iamapi.Delegation:
		return made.ID
	case iamapi.Key:
		return r.PathValue("agent") + "/" + made.ID
	case iamapi.Suspended:
		return strings.Join(made.Agents, ",")
	}
	var ids []string
	for _, name := range []string{"person", "agent", "key", "delegation", "confirmation"} {
		if id := r.PathValue(name); id != "" {
			ids = append(ids, id)
		}
	}
	return strings.Join(ids, "/")
}
