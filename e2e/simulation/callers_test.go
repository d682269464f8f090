package simulation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
)

// A script tells the skill what to do in one turn.
type script struct {
	Steps   int    `json:"steps"`
	PauseMs int    `json:"pauseMs"`
	Padding int    `json:"padding"`
	End     string `json:"end"`
}

// Each step of a turn is one event, labelled "message attempt step". Every
// third is a status, and the others are chunks of the turn's one artifact.
func isStatus(step int) bool { return step%3 == 2 }

func (w *world) skills() hosted.Skills {
	skill := hosted.Func(func(ctx context.Context, call *hosted.Call, in script) (none hosted.None, err error) {
		w.ran(call, in)
		chunks := call.Stream("out")
		for step := 0; step < in.Steps && err == nil; step++ {
			select {
			case <-time.After(time.Duration(in.PauseMs) * time.Millisecond):
			case <-ctx.Done():
			}
			switch text := fmt.Sprintf("%s %d %d ", call.Message.ID, call.Attempt, step); {
			case isStatus(step):
				err = call.Progress(text)
			case step == 1:
				err = chunks.Send(a2a.Text(text + strings.Repeat(".", in.Padding)))
			default:
				err = chunks.Send(a2a.Text(text))
			}
		}
		switch {
		case err != nil:
			return none, err
		case in.End == "ask":
			return none, hosted.NeedInput("More?")
		case in.End == "fail":
			return none, hosted.Fail("No.")
		}
		return none, nil
	})
	return hosted.Skills{"once": skill, "retry": skill.SafeToRetry()}
}

type caller struct {
	*world
	name string
	dice *rand.Rand
}

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// act starts random operations, which overlap, while the storm lasts.
func (c caller) act() {
	for range 30 {
		time.Sleep(upTo(c.dice, oneOf(c.dice, time.Second, stormTime/15)))
		op := c
		op.dice = rand.New(rand.NewPCG(c.dice.Uint64(), 0))
		c.busy.Go(op.operate)
	}
}

func (c caller) operate() {
	task, known := c.recent(c.dice, func(t *record) bool { return t.owner == c.name })
	id := fmt.Sprintf(`{"id":%q}`, task.id)
	switch roll := c.dice.IntN(20); {
	case roll < 7 || !known:
		c.send(record{skill: oneOf(c.dice, "once", "retry"), hooked: c.dice.IntN(2) == 0})
	case roll < 10:
		if task, known = c.recent(c.dice, func(t *record) bool { return t.owner == c.name && t.asked }); known {
			c.send(task)
		}
	case roll < 13:
		for range 3 { // as a client that resubscribes
			c.stream("SubscribeToTask", id)
		}
	case roll < 15:
		c.call("CancelTask", id)
	case roll < 16:
		c.call("GetTask", id)
	case roll < 17:
		c.call("ListTasks", `{"includeArtifacts":true,"pageSize":3}`)
	case roll < 19:
		// A webhook that is in place while the task runs is owed its outcome.
		created := c.call("CreateTaskPushNotificationConfig", fmt.Sprintf(`{"taskId":%q,"url":"https://hooks.test/late","token":"from-%s-"}`, task.id, c.name))
		if state := c.call("GetTask", id).Get("result.status.state"); created.Get("result.id") != "" && running(state) {
			c.note(task.id, func(t *record) { t.lateHook = true })
		}
	default:
		c.pry()
	}
}

// send starts a task or continues it, and may repeat itself as an unsure client does.
func (c caller) send(task record) {
	id := fmt.Sprintf("from-%s-%s-%x", c.name, task.skill, c.dice.Uint32())
	params := fmt.Sprintf(`{"steps":%d,"pauseMs":%d,"padding":%d,"end":%q}`, c.dice.IntN(9), oneOf(c.dice, 0, 70, 900, 7000),
		oneOf(c.dice, 0, 0, 0, 0, 0, 3000, 3000, 3000, 3000, 100_000), oneOf(c.dice, "ask", "ask", "done", "done", "fail"))
	message := fmt.Sprintf(`{"messageId":%q,"taskId":%q,"role":"ROLE_USER","parts":[{"data":{"skill":%q,"params":%s}}]}`, id, task.id, task.skill, params)
	var options string
	if task.hooked {
		options = fmt.Sprintf(`,"taskPushNotificationConfig":{"url":"https://hooks.test/inline","token":"from-%s-%d"}`, c.name, c.dice.IntN(2))
	}
	if len(task.messages)%2 == 1 {
		options += `,"historyLength":1` // so that the log is read in pieces
	}
	for again := true; again; again = c.dice.IntN(3) == 0 {
		mode := c.dice.IntN(3)
		params := fmt.Sprintf(`{"message":%s,"configuration":{"returnImmediately":%t%s}}`, message, mode == 0, options)
		var taskID string
		if mode == 2 {
			taskID = c.stream("SendStreamingMessage", params)
		} else {
			taskID = c.call("SendMessage", params).Get("result.task.id")
		}
		if taskID != "" {
			c.note(taskID, func(t *record) { t.messages, t.hooked = append(t.messages, id), task.hooked })
		}
	}
}

// pry tries another caller's task.
func (c caller) pry() {
	task, known := c.recent(c.dice, func(t *record) bool { return t.owner != c.name })
	if !known {
		return
	}
	method, params := oneOf(c.dice, "GetTask", "CancelTask", "SubscribeToTask"), fmt.Sprintf(`{"id":%q}`, task.id)
	for answer := range c.pick(c.dice).Stream(context.Background(), c.name, method, params) {
		if code := answer.Get("error.code"); code != "-32001" && code != "-32603" && code != "-32053" {
			c.t.Errorf("%s of %s's task gave %s %s", method, task.owner, c.name, answer)
		}
	}
}

func (c caller) call(method, params string) gatetest.Answer {
	ctx, cancel := context.WithTimeout(context.Background(), invocationTime)
	defer cancel()
	n := c.pick(c.dice)
	answer := n.Call(ctx, c.name, method, params)
	if n.dead.Load() {
		return gatetest.Answer{}
	}
	c.heard(c.name, new(replica), answer)
	return answer
}

// stream listens for a while, or to the end, and returns the task's id if it heard it.
func (c caller) stream(method, params string) string {
	ctx, cancel := context.WithTimeout(context.Background(), invocationTime)
	defer cancel()
	if method == "SubscribeToTask" {
		defer time.AfterFunc(upTo(c.dice, time.Minute), cancel).Stop()
	}
	n, seen, patience := c.pick(c.dice), new(replica), oneOf(c.dice, 2, 5, 100, 100)
	for answer := range n.Stream(ctx, c.name, method, params) {
		if patience--; n.dead.Load() || patience < 0 || answer.Get("error") != "" {
			return seen.id
		}
		c.heard(c.name, seen, answer)
	}
	if ctx.Err() == nil && !n.dead.Load() && running(seen.status.State) {
		c.t.Errorf("%s of %s ended while the task was %s", method, seen.id, seen.status.State)
	}
	return seen.id
}
