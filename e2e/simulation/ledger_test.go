package simulation_test

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
)

// A ledger is everything that callers, skills and webhooks have seen.
type ledger struct {
	t     *testing.T
	mu    sync.Mutex
	tasks []*record
	runs  map[label]script // by message and attempt
}

// A record is what has been promised about one task.
type record struct {
	id, owner, skill        string
	asked, hooked, lateHook bool
	// messages were acknowledged, and so were the replicas, each at a status.
	messages []string
	replicas []replica
	// posts are the notifications by URL, without repeats.
	posts map[string][]string
}

func newLedger(t *testing.T) *ledger { return &ledger{t: t, runs: map[label]script{}} }

func (l *ledger) note(id string, change func(*record)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.tasks, func(t *record) bool { return t.id == id })
	if i < 0 {
		i, l.tasks = len(l.tasks), append(l.tasks, &record{id: id, posts: map[string][]string{}})
	}
	change(l.tasks[i])
}

// recent picks one of the latest tasks that fit, as those are the ones still running.
func (l *ledger) recent(dice *rand.Rand, fits func(*record) bool) (record, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	tasks := slices.DeleteFunc(slices.Clone(l.tasks), func(t *record) bool { return t.owner == "" || !fits(t) })
	if len(tasks) == 0 {
		return record{}, false
	}
	return *tasks[len(tasks)-1-dice.IntN(min(len(tasks), 2))], true
}

// identify learns a task's owner and skill from the id of one of its messages.
func (t *record) identify(messageID string) {
	fields := strings.Split(messageID, "-")
	t.owner, t.skill = fields[1], fields[2]
}

func (l *ledger) ran(call *hosted.Call, in script) {
	l.private(call.Caller.Subject, []byte(call.Message.ID))
	l.note(call.TaskID, func(t *record) {
		t.identify(call.Message.ID)
		run := label{message: call.Message.ID, attempt: call.Attempt}
		if _, again := l.runs[run]; again || call.Attempt > 3 || call.Attempt > 1 && t.skill != "retry" {
			l.t.Errorf("the skill ran again for %s, as attempt %d", run.message, run.attempt)
		}
		l.runs[run] = in
	})
}

// private fails if data holds anything of a caller other than reader.
func (l *ledger) private(reader string, data []byte) {
	if bytes.Count(data, []byte("from-")) != bytes.Count(data, []byte("from-"+reader+"-")) {
		l.t.Errorf("%q was shown another's data: %.500s", reader, data)
	}
}

func (l *ledger) logged(err error) {
	if text := err.Error(); strings.Contains(text, "panic") || strings.Contains(text, "damaged") || strings.Contains(text, "from-") {
		l.t.Errorf("logged: %v", err)
	}
}

func decode[T any](t *testing.T, data []byte) (value T) {
	if err := json.Unmarshal(data, &value, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Errorf("%v in %.200s", err, data)
	}
	return value
}

// heard takes in one answer or event, of the stream that r has followed.
func (l *ledger) heard(reader string, r *replica, answer gatetest.Answer) {
	l.private(reader, answer.Body)
	event := decode[struct{ Result result }](l.t, answer.Body).Result
	if event.Task != nil {
		event.Tasks = []task{*event.Task}
	} else if event.Status.State != "" {
		event.Tasks = []task{event.task}
	}
	acknowledge := func(t *record) {
		t.replicas, t.asked = append(t.replicas, r.clone()), r.status.State == "TASK_STATE_INPUT_REQUIRED"
	}
	for _, snapshot := range event.Tasks {
		r.snapshot(&snapshot)
		l.note(r.id, func(t *record) {
			t.identify(snapshot.History[0].MessageID)
			acknowledge(t)
		})
	}
	if event.StatusUpdate == nil && event.ArtifactUpdate == nil {
		return
	}
	if err := r.apply(event); err != nil {
		l.t.Errorf("a stream of %s: %v", r.id, err)
	}
	if event.StatusUpdate != nil {
		l.note(r.id, acknowledge)
	}
}

func (l *ledger) notified(config *a2a.PushConfig, body gatetest.Answer) error {
	l.private(strings.Split(config.Token, "-")[1], body.Body)
	l.note(config.TaskID, func(t *record) {
		if !slices.Contains(t.posts[config.URL], string(body.Body)) {
			t.posts[config.URL] = append(t.posts[config.URL], string(body.Body))
		}
	})
	return nil
}

// audit compares every task, as it has ended up, with all that was promised.
func (w *world) audit() {
	if len(w.runs) == 0 || w.faults.Load() == 0 {
		w.t.Error("nothing happened")
	}
	for _, t := range w.tasks {
		posts := map[string][]string{}
		w.note(t.id, func(t *record) { posts, t.posts = t.posts, posts }) // before a read can prompt more
		answer := w.nodes[0].Load().Call(context.Background(), "operator", "GetTask", fmt.Sprintf(`{"id":%q}`, t.id))
		stored := decode[struct{ Result task }](w.t, answer.Body).Result
		final := new(replica)
		final.snapshot(&stored)
		fail := func(format string, args ...any) {
			w.t.Errorf("task %s, %v: "+format, append([]any{t.id, final.status}, args...)...)
		}
		if stored.ID == "" || running(final.status.State) {
			fail("it is lost or stuck: %s", answer)
			continue
		}
		if strings.Contains(answer.Get("result.status.message"), "waited too long") {
			fail("its job was lost")
		}
		w.auditTurns(t, &stored, final, fail)
		auditReplicas(t, final, fail)
		w.auditWebhooks(t, posts, &stored, final, fail)
	}
}

type failure func(format string, args ...any)

func (w *world) auditTurns(t *record, stored *task, final *replica, fail failure) {
	times := map[string]int{}
	for i, m := range stored.History {
		times[m.MessageID]++
		chunks := final.chunks[m.MessageID]
		if len(chunks) == 0 {
			continue
		}
		all := chunksOf(m.MessageID, chunks[0].attempt, w.runs[label{m.MessageID, chunks[0].attempt, 0}].Steps)
		finished := i < len(stored.History)-1 || final.status.State == "TASK_STATE_COMPLETED" || !terminal(final.status.State)
		if !startsWith(all, chunks) || finished && len(chunks) != len(all) {
			fail("it has the chunks %v of %v", chunks, all)
		}
	}
	for _, id := range t.messages {
		if times[id] != 1 {
			fail("the acknowledged message %s is in its history %d times", id, times[id])
		}
	}
}

func auditReplicas(t *record, final *replica, fail failure) {
	for _, r := range t.replicas {
		if terminal(r.status.State) && (r.status.String() != final.status.String() || !r.sameChunks(final)) {
			fail("it has changed since it was %v with %v; it has %v", r.status, r.chunks, final.chunks)
		}
		for id, chunks := range r.chunks {
			kept := final.chunks[id]
			retried := t.skill == "retry" && running(r.status.State) && (len(kept) == 0 || kept[0].attempt > chunks[0].attempt)
			if !retried && !startsWith(kept, chunks) {
				fail("the chunks %v were acknowledged, but it has %v", chunks, kept)
			}
		}
	}
}

func (w *world) auditWebhooks(t *record, posts map[string][]string, stored *task, final *replica, fail failure) {
	replay := func(url string, r *replica, owed bool) {
		for _, post := range posts[url] {
			if err := r.apply(decode[result](w.t, []byte(post))); err != nil {
				fail("%s: %v", url, err)
			}
		}
		if (owed || len(posts[url]) > 0) && r.status.String() != final.status.String() {
			fail("the last that %s heard was %v", url, r.status)
		}
	}
	replay("https://hooks.test/late", &replica{midway: true}, t.lateHook)
	inline := new(replica)
	replay("https://hooks.test/inline", inline, t.hooked)
	if t.hooked && (!inline.sameChunks(final) || inline.asked < len(stored.History)/2) {
		fail("its webhook had %d questions and %v, of %v", inline.asked, inline.chunks, final.chunks)
	}
}
