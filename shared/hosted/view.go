package hosted

import (
	"context"
	"slices"

	"github.com/a2agate/a2agate/shared/a2a"
)

// everything is more messages than any task has.
const everything = maxTaskBytes

// A view is a task's log, or the end of it, added up.
type view struct {
	task  a2a.Task
	turns []*turn
	// said is the conversation as a skill sees it, without refused messages.
	said []*a2a.Message
	// artifactAt finds an artifact by id. The first kept of them are from earlier turns.
	artifactAt map[string]int
	kept       int
	// replaced has those of them that this turn has overwritten, as they were.
	replaced map[int]a2a.Artifact
}

// view adds up enough of the log's end to have the status and the latest messages
// of the history. It has all the artifacts only if messages is everything.
func (t *task) view(ctx context.Context, messages int) (*view, error) {
	// A turn with no reports is three entries, and makes two messages. Artifacts
	// aside, the last entry is the status.
	for back := 1 + messages*3/2; ; back *= 2 {
		from := max(t.Seq-back, 0)
		entries, err := t.entries(ctx, from)
		if err != nil {
			return nil, err
		}
		v := t.emptyView()
		if v.apply(entries); from == 0 || len(v.task.History) >= messages {
			return v, nil
		}
	}
}

// extent returns the messages that a view needs for an answer with historyLength.
func (t *task) extent(historyLength *int) int {
	if historyLength == nil || t.Artifacts {
		return everything
	}
	return min(*historyLength, everything)
}

func (t *task) emptyView() *view { return &view{task: a2a.Task{ID: t.id, ContextID: t.Context}} }

// snapshot returns the task as it stands.
func (t *task) snapshot(ctx context.Context, historyLength *int) (*a2a.Task, error) {
	if err := t.settle(ctx); err != nil {
		return nil, err
	}
	v, err := t.view(ctx, t.extent(historyLength))
	if err != nil {
		return nil, err
	}
	v.task.KeepHistory(historyLength)
	return &v.task, nil
}

func (v *view) apply(entries []entry) {
	for _, e := range entries {
		switch event := e.event.(type) {
		case *a2a.StatusUpdate:
			v.task.Status = event.Status
		case *a2a.ArtifactUpdate:
			v.addArtifact(event)
		}
		switch {
		case e.turn != nil:
			v.addTurn(e.turn)
		case e.restart:
			for i, artifact := range v.replaced {
				v.task.Artifacts[i] = artifact
			}
			for _, artifact := range v.task.Artifacts[v.kept:] {
				delete(v.artifactAt, artifact.ID)
			}
			if v.task.Artifacts = v.task.Artifacts[:v.kept]; v.kept == 0 {
				v.task.Artifacts = nil
			}
		}
	}
}

func (v *view) addTurn(t *turn) {
	// The question that this message answers becomes history.
	if question := v.task.Status.Message; question != nil {
		v.task.History = append(v.task.History, question)
		if len(v.turns) > 0 && !v.lastTurn().Refused {
			v.said = append(v.said, question)
		}
	}
	v.task.History, v.turns, v.kept = append(v.task.History, t.message), append(v.turns, t), len(v.task.Artifacts)
	clear(v.replaced)
	if !t.Refused {
		v.said = append(v.said, t.message)
	}
}

func (v *view) lastTurn() *turn { return v.turns[len(v.turns)-1] }

func (v *view) addArtifact(update *a2a.ArtifactUpdate) {
	artifact := update.Artifact
	artifact.Parts = slices.Clip(artifact.Parts)
	switch i, known := v.artifactAt[artifact.ID]; {
	case known && update.Append:
		v.task.Artifacts[i].Parts = append(v.task.Artifacts[i].Parts, artifact.Parts...)
	case known:
		if _, saved := v.replaced[i]; i < v.kept && !saved {
			if v.replaced == nil {
				v.replaced = map[int]a2a.Artifact{}
			}
			v.replaced[i] = v.task.Artifacts[i]
		}
		v.task.Artifacts[i] = artifact
	default:
		if v.artifactAt == nil {
			v.artifactAt = map[string]int{}
		}
		v.artifactAt[artifact.ID] = len(v.task.Artifacts)
		v.task.Artifacts = append(v.task.Artifacts, artifact)
	}
}

// answer returns what a send answers with: the task, or its direct message.
func (v *view) answer(direct bool, historyLength *int) a2a.Event {
	if direct {
		message := *v.task.Status.Message
		message.TaskID = ""
		return &message
	}
	// The gate may change ids in an answer, and a running skill holds these messages.
	task := v.task
	task.KeepHistory(historyLength)
	task.History = slices.Clone(task.History)
	for i, message := range task.History {
		task.History[i] = new(*message)
	}
	return &task
}
