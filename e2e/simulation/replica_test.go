package simulation_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The wire is read with types of the test's own, as any client would.
type (
	part    struct{ Text string }
	message struct {
		MessageID string
		Parts     []part
	}
	status struct {
		State, Timestamp string
		Message          message
	}
	artifact struct {
		ArtifactID string
		Parts      []part
	}
	task struct {
		ID        string
		Status    status
		Artifacts []artifact
		History   []message
	}
	update struct {
		TaskID   string
		Status   status
		Artifact artifact
		Append   bool
	}
	result struct {
		task
		Task                         *task
		Tasks                        []task
		StatusUpdate, ArtifactUpdate *update
	}
)

func running(state string) bool {
	return state == "TASK_STATE_SUBMITTED" || state == "TASK_STATE_WORKING"
}

func terminal(state string) bool { return !running(state) && state != "TASK_STATE_INPUT_REQUIRED" }

func (s status) String() string { return s.State + " at " + s.Timestamp }

// A label names one step of one attempt at a message.
type label struct {
	message       string
	attempt, step int
}

func labelOf(parts []part) (l label, ok bool) {
	if len(parts) == 0 {
		return l, false
	}
	_, err := fmt.Sscanf(parts[0].Text, "%s %d %d", &l.message, &l.attempt, &l.step)
	return l, err == nil
}

// A replica is a task as one client has put it together.
type replica struct {
	id     string
	status status
	// chunks are by message, which has one artifact.
	chunks map[string][]label
	// last is the latest step heard of. midway says that the client missed the start.
	last   label
	midway bool
	asked  int
}

func (r *replica) snapshot(t *task) {
	*r = replica{id: t.ID, status: t.Status, chunks: map[string][]label{}}
	for _, a := range t.Artifacts {
		for i := range a.Parts {
			r.last, _ = labelOf(a.Parts[i:])
			r.chunks[r.last.message] = append(r.chunks[r.last.message], r.last)
		}
	}
	if l, ok := labelOf(t.Status.Message.Parts); ok && l.step > r.last.step {
		r.last = l
	}
	if len(t.History) > 0 && r.last.message != t.History[len(t.History)-1].MessageID {
		r.last = label{}
	}
}

// apply adds an event, and fails unless it is the very next step.
func (r *replica) apply(event result) error {
	if r.chunks == nil {
		r.chunks = map[string][]label{}
	}
	u := event.ArtifactUpdate
	if u == nil {
		u = event.StatusUpdate
		r.status = u.Status
	}
	r.id = u.TaskID
	l, labelled := labelOf(slices.Concat(u.Artifact.Parts, u.Status.Message.Parts))
	if !labelled {
		if u.Status.State == "TASK_STATE_INPUT_REQUIRED" {
			r.asked++
		} else if parts := u.Status.Message.Parts; len(parts) > 0 && strings.Contains(parts[0].Text, "starting again") {
			delete(r.chunks, r.last.message)
		}
		r.last, r.midway = label{}, false
		return nil
	}
	want := label{l.message, l.attempt, 0}
	if r.last != (label{}) {
		want = label{r.last.message, r.last.attempt, r.last.step + 1}
	}
	if l != want && !r.midway {
		return fmt.Errorf("the step %v came in place of %v", l, want)
	}
	if r.last, r.midway = l, false; !isStatus(l.step) {
		if u.Append != (l.step > 0) {
			return fmt.Errorf("the chunk %v has append %t", l, u.Append)
		}
		r.chunks[l.message] = append(slices.Clip(r.chunks[l.message]), l)
	}
	return nil
}

func (r *replica) clone() replica {
	c := *r
	c.chunks = maps.Clone(r.chunks)
	return c
}

func (r *replica) sameChunks(other *replica) bool {
	return maps.EqualFunc(r.chunks, other.chunks, slices.Equal)
}

// chunksOf returns the chunks of an attempt that ran for so many steps.
func chunksOf(message string, attempt, steps int) (chunks []label) {
	for step := range steps {
		if !isStatus(step) {
			chunks = append(chunks, label{message, attempt, step})
		}
	}
	return chunks
}

func startsWith(whole, start []label) bool {
	return len(start) <= len(whole) && slices.Equal(whole[:len(start)], start)
}
