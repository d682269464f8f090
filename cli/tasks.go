package cli

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/a2agate/a2agate/shared/a2a"
)

type tasksCommand struct {
	agentFlags
	List   tasksList   `cmd:"" default:"withargs" help:"List your tasks, the latest first."`
	Get    tasksGet    `cmd:"" help:"Show a task, and what it has made."`
	Watch  tasksWatch  `cmd:"" help:"Print a task's events until it stops, and exit as send does."`
	Cancel tasksCancel `cmd:"" help:"Cancel a task."`
}

func (*tasksCommand) Help() string {
	return `Examples:

    a2agate tasks --state working
    a2agate tasks watch "$(a2agate send --no-wait Hello)"`
}

// ProvidePeer gives the subcommands their agent.
func (c *tasksCommand) ProvidePeer(ctx context.Context) (*peer, error) { return c.dial(ctx) }

type tasksList struct {
	State   string `help:"Only tasks in this state." enum:",submitted,working,completed,failed,canceled,input-required,rejected,auth-required" default:""`
	Context string `help:"Only the tasks of this conversation." placeholder:"ID"`
	Limit   uint16 `help:"The most to list." default:"50"`
}

func (c *tasksList) Run(ctx context.Context, agent *peer, out *output) error {
	query := struct {
		Status        string `json:"status,omitempty"`
		ContextID     string `json:"contextId,omitempty"`
		PageToken     string `json:"pageToken,omitempty"`
		PageSize      int    `json:"pageSize"`
		HistoryLength int    `json:"historyLength"`
	}{ContextID: c.Context}
	for state := a2a.Submitted; state <= a2a.AuthRequired; state++ {
		if stateName(state) == c.State {
			query.Status = state.String()
		}
	}
	var tasks []shownTask
	for len(tasks) < int(c.Limit) {
		query.PageSize = min(int(c.Limit)-len(tasks), a2a.MaxPageSize)
		params, err := json.Marshal(query)
		if err != nil {
			return err
		}
		// The gate never forwards a list, so package a2a does not write one.
		raw, err := ask[a2a.Raw](ctx, agent, &a2a.Request{Op: a2a.Other, Method: a2a.ListTasks.String(), Params: params})
		if err != nil {
			return err
		}
		var page struct {
			Tasks         []shownTask `json:"tasks"`
			NextPageToken string      `json:"nextPageToken"`
		}
		if err := json.Unmarshal(raw, &page); err != nil {
			return fmt.Errorf("read the list of tasks: %w", err)
		}
		tasks = append(tasks, page.Tasks...)
		if query.PageToken = page.NextPageToken; query.PageToken == "" || len(page.Tasks) == 0 {
			break
		} else if len(tasks) >= int(c.Limit) && !out.json {
			out.note("There are more than these; raise --limit.")
		}
	}
	return showAll(out, tasks, taskFields)
}

type taskArg struct {
	ID string `arg:"" help:"The task."`
}

type tasksGet struct{ taskArg }

func (c *tasksGet) Run(ctx context.Context, agent *peer, out *output) error {
	task, err := ask[*a2a.Task](ctx, agent, &a2a.Request{Op: a2a.GetTask, TaskID: c.ID})
	if err := showResult(out, taskFields)(shownTask{task}, err); err != nil {
		return err
	}
	view := &taskView{out: out}
	defer view.endLine()
	for _, artifact := range task.Artifacts {
		view.parts(artifact.Parts, false)
	}
	return nil
}

type tasksCancel struct{ taskArg }

func (c *tasksCancel) Run(ctx context.Context, agent *peer, out *output) error {
	task, err := ask[*a2a.Task](ctx, agent, &a2a.Request{Op: a2a.CancelTask, TaskID: c.ID})
	return showResult(out, taskFields)(shownTask{task}, err)
}

type tasksWatch struct{ taskArg }

func (c *tasksWatch) Run(ctx context.Context, agent *peer, out *output) error {
	view := &taskView{out: out}
	return view.follow(func(yield func(a2a.Result, error) bool) {
		for event, err := range agent.answers(ctx, &a2a.Request{Op: a2a.SubscribeToTask, TaskID: c.ID}) {
			// A task that has ended has no stream.
			if refusal, ok := errors.AsType[*a2a.Error](err); ok && refusal.Code == a2a.UnsupportedOperation {
				event, err = agent.call(ctx, &a2a.Request{Op: a2a.GetTask, TaskID: c.ID})
			}
			// A subscription stays open while its task waits for the caller.
			if !yield(event, err) || view.status.State.Settled() {
				return
			}
		}
	})
}

// ask makes a call whose answer has one type.
func ask[T a2a.Result](ctx context.Context, agent *peer, request *a2a.Request) (T, error) {
	result, err := agent.call(ctx, request)
	typed, ok := result.(T)
	if err == nil && !ok {
		err = fmt.Errorf("the agent answered %s with a %T", request.Op, result)
	}
	return typed, err
}

// A shownTask is read and written as A2A 1.0 spells a task.
type shownTask struct{ *a2a.Task }

func (t shownTask) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteValue(a2a.Member(a2a.AppendEvent(nil, a2a.V1, t.Task), "task"))
}

func (t *shownTask) UnmarshalJSON(text []byte) error {
	event, err := a2a.ParseEvent(a2a.WithMember(nil, "task", text))
	if t.Task, _ = event.(*a2a.Task); err == nil && t.Task == nil {
		return errors.New("that is not a task")
	}
	return err
}

func taskFields(t shownTask) []field {
	return []field{
		{"id", t.ID}, {"state", stateName(t.Status.State)}, {"since", moment(t.Status.Time)},
		{"conversation", t.ContextID}, {"status", (&taskView{status: t.Status}).said()},
	}
}
