package cli

import (
	"encoding/json/jsontext"
	"fmt"
	"iter"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A taskView prints a task's events: what the agent made on standard output, and
// the rest on standard error.
type taskView struct {
	out *output
	// continued says that a stream's first snapshot shows earlier turns.
	continued bool

	id, context string
	status      a2a.Status
	replied     bool
	// midLine says that the last text printed did not end its line.
	midLine bool
}

// follow prints events until the agent stops, and returns how the task ended.
func (v *taskView) follow(events iter.Seq2[a2a.Result, error]) error {
	defer v.endLine()
	for event, err := range events {
		if err == nil {
			err = v.show(event)
		}
		if err != nil {
			return err
		}
	}
	if v.id == "" && !v.replied {
		return exitf(exitUnreachable, "the agent sent no answer")
	} else if v.id != "" && !v.status.State.Settled() {
		return exitf(exitUnreachable, "the answer ended before the task did; pick it up with `a2agate tasks watch %s`", oneLine(v.id))
	}
	return v.outcome()
}

func (v *taskView) show(result a2a.Result) error {
	event, ok := result.(a2a.Event)
	if !ok {
		return fmt.Errorf("the agent answered with a %T", result)
	}
	switch e := event.(type) {
	case *a2a.Message:
		v.replied = true
		v.parts(e.Parts, false)
	case *a2a.Task:
		for _, artifact := range e.Artifacts {
			if !v.continued || e.Status.State.Settled() {
				v.parts(artifact.Parts, false)
			}
		}
		v.update(e.ID, e.ContextID, e.Status)
	case *a2a.StatusUpdate:
		v.update(e.TaskID, e.ContextID, e.Status)
	case *a2a.ArtifactUpdate:
		v.parts(e.Artifact.Parts, e.Append)
	}
	if v.out.json {
		return v.out.value(jsontext.Value(a2a.AppendEvent(nil, a2a.V1, event)))
	}
	return nil
}

func (v *taskView) update(id, context string, status a2a.Status) {
	first := v.id == ""
	v.id, v.context, v.status = id, context, status
	if v.out.json {
		return
	}
	if first {
		v.endLine()
		v.out.note("task %s, in the conversation %s", id, context)
	}
	if status.Message != nil && status.State == a2a.Completed {
		v.parts(status.Message.Parts, false)
	} else if said := v.said(); said != "" && !status.State.Settled() {
		v.endLine()
		v.out.note("%s: %s", stateName(status.State), said)
	}
}

// parts joins appended text, as a model's tokens must be. All else gets a line.
func (v *taskView) parts(parts []a2a.Part, appended bool) {
	if v.out.json {
		return
	}
	if !appended {
		v.endLine()
	}
	for _, part := range parts {
		if part.Kind() == a2a.TextPart {
			if text := part.Text(); text != "" {
				fmt.Fprint(v.out.stdout, safe(text))
				v.midLine = !strings.HasSuffix(text, "\n")
			}
			continue
		}
		v.endLine()
		switch part.Kind() {
		case a2a.DataPart:
			_ = v.out.value(part.JSON()) // it has been parsed already
		case a2a.LinkPart:
			v.out.line("%s", part.URL())
		default:
			v.out.line("[file %s, %s, %d bytes; --json has its content]", part.Filename, part.Type(), len(part.Bytes()))
		}
	}
}

func (v *taskView) endLine() {
	if v.midLine {
		fmt.Fprintln(v.out.stdout)
		v.midLine = false
	}
}

func (v *taskView) said() string {
	if v.status.Message == nil {
		return ""
	}
	return v.status.Message.Text()
}

// outcome is nil unless the task has stopped short of completing.
func (v *taskView) outcome() error {
	state := v.status.State
	summary := stateName(state)
	if said := v.said(); said != "" {
		summary += ": " + oneLine(said)
	}
	switch state {
	case a2a.Failed, a2a.Canceled:
		return exitf(exitTaskFailed, "%s", summary)
	case a2a.Rejected:
		return exitf(exitRefused, "%s", summary)
	case a2a.InputRequired, a2a.AuthRequired:
		return exitf(exitWaiting, "%s\nContinue with `a2agate send --task %s`.", summary, oneLine(v.id))
	}
	return nil
}

// stateName spells TASK_STATE_INPUT_REQUIRED as input-required.
func stateName(state a2a.State) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(state.String(), "TASK_STATE_")), "_", "-")
}
