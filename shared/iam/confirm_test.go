package iam_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/platform/queue"
)

// held is a session of bot for alice, who confirms every write.
type held struct {
	*world
	alice, bot, session *iamapi.Client
	delegation          iamapi.Delegation
}

func newHeld(t *testing.T, adjust ...func(*app.Platform)) held {
	t.Helper()
	h := held{world: newWorld(t, adjust...)}
	h.alice, h.bot = h.person("alice", "staff"), h.agent("bot")
	h.delegation = ok(h.alice.Grant(h.ctx, confirming(grant("bot", "*"), "*:write", "money:*")))
	h.session = h.assume(h.bot, h.delegation)
	return h
}

// ask sends a write that must be held back, and returns its confirmation's id.
func (h held) ask(params string) string {
	h.t.Helper()
	answer := h.as(h.session).Send("docs/write", params)
	id := answer.Get("error.data.0.metadata.confirmationId")
	if answer.Status != 403 || answer.Get("error.code") != "-32051" || id == "" {
		h.t.Fatalf("got %v", answer)
	}
	return id
}

func TestAnApprovalAdmitsThatRequestOnce(t *testing.T) {
	var written recorder
	h := newHeld(t, written.install)
	const params = `{"amount":12345678901234567890,"to":"bob"}`
	written.take()
	id := h.ask(params)
	for _, item := range written.take() {
		if !strings.HasPrefix(item.Partition, "run#") {
			t.Errorf("asking wrote %v, which the role of the function that runs skills may not", item.Key)
		}
	}
	if again := h.ask(`{"to": "bob", "amount": 12345678901234567890}`); again != id || len(h.told()) != 1 {
		t.Errorf("asking again gave %s, with %d notices", again, len(h.told()))
	}
	if notice := h.told()[0]; notice.Person != "alice" || notice.ID != id || strings.Contains(fmt.Sprint(notice), "bob") {
		t.Errorf("the notice is %+v", notice)
	}
	shown := ok(h.alice.Confirmations(h.ctx))
	if len(shown) != 1 || shown[0].Chain[0] != "bot" || shown[0].Agent != "desk" || shown[0].Skill != "docs/write" || string(shown[0].Params) != params {
		t.Fatalf("the person sees %+v", shown)
	}
	ok(h.alice.ApproveConfirmation(h.ctx, id))

	if other := h.ask(`{"amount":12345678901234567891,"to":"bob"}`); other == id {
		t.Error("other parameters got the same confirmation")
	}
	twin := h.assume(h.agent("twin"), ok(h.alice.Grant(h.ctx, confirming(grant("twin", "*"), "*"))))
	for name, answer := range map[string]gatetest.Answer{
		"another skill":  h.as(h.session).Send("tickets/write", params),
		"another caller": h.as(twin).Send("docs/write", params),
		"more metadata":  h.as(h.session).Send("docs/write", params, `"metadata":{"x":1}`),
	} {
		if outcome(answer) != "CONFIRMATION_REQUESTED" {
			t.Errorf("%s: got %v", name, answer)
		}
	}

	var group sync.WaitGroup
	instances := []string{h.URL, h.Instance().URL}
	for i := range 20 {
		group.Go(func() { h.as(h.session).At(instances[i%2]).Send("docs/write", params) })
	}
	if group.Wait(); h.runs.Load() != 1 {
		t.Errorf("the skill ran %d times", h.runs.Load())
	}
	if h.ask(params) == id {
		t.Error("a used confirmation is still pending")
	}
}

func TestARetryOfTheAdmittedMessageGetsItsTask(t *testing.T) {
	h := newHeld(t)
	const old = `{"message":{"messageId":"m1","role":"user","parts":[{"kind":"data","data":{"skill":"docs/write","params":{}}}]}}`
	id := h.as(h.session).Call("message/send", old).Get("error.data.confirmationId")
	if h.ask("{}") != id {
		t.Fatal("the two versions got different confirmations")
	}
	ok(h.alice.ApproveConfirmation(h.ctx, id))
	first, again := h.as(h.session).Call("message/send", old), h.as(h.session).Call("message/send", old)
	if first.Get("result.status.state") != "completed" || again.Get("result.id") != first.Get("result.id") || h.runs.Load() != 1 {
		t.Errorf("got %v, then %v, in %d runs", first, again, h.runs.Load())
	}
	if got := ok(h.session.Confirmation(h.ctx, id)).Status; got != iamapi.Used {
		t.Errorf("the status is %s", got)
	}
}

func TestOnlyThePersonsOwnSignInDecides(t *testing.T) {
	h := newHeld(t)
	id := h.ask("{}")
	h.status(403)(h.session.ApproveConfirmation(h.ctx, id))
	h.status(403)(h.bot.ApproveConfirmation(h.ctx, id))
	h.status(403)(h.agent("alice").ApproveConfirmation(h.ctx, id))
	h.status(403)(h.api(ok(h.Issuer.Client("app", "alice", []string{"*"}, time.Hour))).ApproveConfirmation(h.ctx, id))
	h.status(404)(h.admin.ApproveConfirmation(h.ctx, id))
	h.status(404)(h.admin.Confirmation(h.ctx, id))
	if h.ask("{}") != id {
		t.Error("it is no longer pending")
	}
}

func TestADenialIsToldApartAndAnApprovalExpires(t *testing.T) {
	h := newHeld(t)
	denied, approved := h.ask("{}"), h.ask(`{"n":1}`)
	ok(h.alice.DenyConfirmation(h.ctx, denied))
	ok(h.alice.ApproveConfirmation(h.ctx, approved))
	h.status(409)(h.alice.ApproveConfirmation(h.ctx, denied))
	if answer := h.as(h.session).Send("docs/write", "{}"); answer.Get("error.code") != "-32050" || outcome(answer) != "CONFIRMATION_DENIED" {
		t.Errorf("got %v", answer)
	}
	if pending := ok(h.alice.Confirmations(h.ctx)); len(pending) != 0 {
		t.Errorf("still listed: %v", pending)
	}
	h.pass(time.Hour)
	if h.session = h.assume(h.bot, h.delegation); h.ask(`{"n":1}`) == approved {
		t.Error("the old confirmation came back")
	}
}

func TestThePersonIsNotAskedInVain(t *testing.T) {
	h := newHeld(t)
	h.expect(h.session, "money/pay", "ACCESS_DENIED")
	if answer := h.as(h.session).Send("docs/write", `{"x":"`+strings.Repeat("a", 70<<10)+`"}`); answer.Get("error.code") != "-32602" {
		t.Errorf("too long to read: %v", answer)
	}
	if answer := h.as(h.session).Send("docs/write", "[]"); answer.Get("error.code") != "-32602" {
		t.Errorf("parameters that the skill cannot take: %v", answer)
	}
	ok(h.admin.SuspendAgent(h.ctx, "desk"))
	h.expect(h.session, "docs/write", "AGENT_SUSPENDED")
	ok(h.admin.ResumeAgent(h.ctx, "desk"))
	if len(h.told()) != 0 {
		t.Errorf("notices: %v", h.told())
	}
	for n := range 20 {
		h.ask(fmt.Sprintf(`{"n":%d}`, n))
	}
	if answer := h.as(h.session).Send("docs/write", "{}"); answer.Status != 429 || len(ok(h.alice.Confirmations(h.ctx))) != 20 {
		t.Errorf("past the cap: %v", answer)
	}
}

func TestAFailedNoticeIsSentWhenTheAgentAsksAgain(t *testing.T) {
	h := newHeld(t)
	h.notifyErr = errors.New("no topic")
	id := h.ask("{}")
	h.mu.Lock()
	h.notifyErr = nil
	h.mu.Unlock()
	if second, third := h.ask("{}"), h.ask("{}"); second != id || third != id || len(h.told()) != 1 {
		t.Errorf("notices: %v", h.told())
	}
}

// A hasty queue has no delays, and holds its messages back while it is locked.
type hasty struct {
	queue.Queue
	sync.RWMutex
}

func (q *hasty) install(p *app.Platform) { q.Queue, p.Queue = p.Queue, q }

func (q *hasty) Send(ctx context.Context, body []byte, _ time.Duration) error {
	go func() {
		time.Sleep(5 * time.Millisecond)
		q.RLock()
		defer q.RUnlock()
		_ = q.Queue.Send(context.WithoutCancel(ctx), body, 0) // fails only once the test is over
	}()
	return nil
}

// settled waits for a task to end, and returns it.
func settled(t *testing.T, c *gatetest.Client, id string) gatetest.Answer {
	t.Helper()
	for range 2000 {
		task := c.Call("GetTask", `{"id":"`+id+`"}`)
		if state := task.Get("result.status.state"); state == "TASK_STATE_COMPLETED" || state == "TASK_STATE_REJECTED" {
			return task
		}
		time.Sleep(5 * time.Millisecond)
	}
	t.Fatal("the task never ended")
	return gatetest.Answer{}
}

func TestAHeldTaskContinuesOnceThePersonApproves(t *testing.T) {
	for name, c := range map[string]struct {
		decide func(h held, id string)
		reason string
	}{
		"approved": {func(h held, id string) { ok(h.alice.ApproveConfirmation(h.ctx, id)) }, ""},
		"denied":   {func(h held, id string) { ok(h.alice.DenyConfirmation(h.ctx, id)) }, "CONFIRMATION_DENIED"},
		"ignored":  {func(h held, _ string) { h.pass(time.Hour) }, "CONFIRMATION_EXPIRED"},
		"approved after a revocation": {func(h held, id string) {
			ok(h.alice.RevokeDelegation(h.ctx, h.delegation.ID))
			ok(h.alice.ApproveConfirmation(h.ctx, id))
		}, "ACCESS_DENIED"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHeld(t, new(hasty).install)
			patient := h.as(h.session).At(h.URL + "/agents/patient")
			waiting := patient.Send("docs/write", "{}")
			id, task := waiting.Get("result.task.status.message.parts.1.data.confirmationId"), waiting.Get("result.task.id")
			if waiting.Get("result.task.status.state") != "TASK_STATE_AUTH_REQUIRED" || id == "" {
				t.Fatalf("got %v", waiting)
			}
			same, other := patient.Send("docs/write", "{}", `"taskId":"`+task+`"`), patient.Send("docs/write", `{"n":1}`, `"taskId":"`+task+`"`)
			if same.Get("result.task.status.state") != "TASK_STATE_AUTH_REQUIRED" || outcome(other) != "UNSUPPORTED_OPERATION" || h.runs.Load() != 0 || len(h.told()) != 1 {
				t.Fatalf("sent again: %v\nchanged: %v", same, other)
			}
			c.decide(h, id)
			patient.Token = h.assume(h.bot, ok(h.alice.Grant(h.ctx, grant("bot", "x")))).Credential
			ended := settled(t, patient, task)
			if reason := ended.Get("result.status.message.parts.1.data.reason"); reason != c.reason || (h.runs.Load() == 1) != (reason == "") {
				t.Errorf("after %d runs: %v", h.runs.Load(), ended)
			}
		})
	}
}

func TestQueuedWorkIsDecidedAgainBeforeItStarts(t *testing.T) {
	for name, change := range map[string]func(held){
		"unchanged":           nil,
		"revoked":             func(h held) { ok(h.alice.RevokeDelegation(h.ctx, h.delegation.ID)) },
		"boundary narrowed":   func(h held) { ok(h.admin.UpdateAgent(h.ctx, "bot", iamapi.AgentChange{Boundary: &[]string{"x"}})) },
		"person lost a group": func(h held) { ok(h.person("alice").Me(h.ctx)) },
	} {
		t.Run(name, func(t *testing.T) {
			var jobs hasty
			h := newHeld(t, jobs.install)
			ok(h.alice.ApproveConfirmation(h.ctx, h.ask("{}")))
			reader := h.assume(h.bot, ok(h.alice.Grant(h.ctx, grant("bot", "x"))))
			jobs.Lock()
			params := strings.Replace(gatetest.Message("docs/write", "{}"), "{", `{"configuration":{"returnImmediately":true},`, 1)
			task := h.as(h.session).Call("SendMessage", params).Get("result.task.id")
			want := "TASK_STATE_COMPLETED"
			if change != nil {
				change(h)
				want = "TASK_STATE_REJECTED"
			}
			jobs.Unlock()
			if ended := settled(t, h.as(reader), task); ended.Get("result.status.state") != want {
				t.Errorf("got %v", ended)
			}
		})
	}
}

func TestConfirmingASkillInsteadOfItsActionIsRefused(t *testing.T) {
	h := newHeld(t)
	for pattern, status := range map[string]int{"docs/write": 400, "docs/*": 400, "ping": 400, "docs*": 200, "calendar:write": 200} {
		h.status(status)(h.alice.Grant(h.ctx, confirming(grant("bot", "*"), pattern)))
	}
}
