package e2e_test

import (
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func TestATaskAdminReachesTasksButListsOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{})
	asked, operator := l.Person("alice").Send("ask", `{"topic":"x"}`), l.Person("bob", "operators")
	task := byID(asked.Get(taskID))
	want(t, operator.Call("GetTask", task), "result.status.state", inputRequired)
	want(t, operator.Call("ListTasks", `{}`), "result.totalSize", "0")
	wantError(t, l.OAuth("bob", "operate").Call("GetTask", task), 200, a2a.TaskNotFound, "")
	want(t, operator.Call("CancelTask", task), "result.status.state", "TASK_STATE_CANCELED")
	want(t, l.Person("alice").Call("ListTasks", `{}`), "result.tasks.0.status.state", "TASK_STATE_CANCELED")
	// A new token is the same owner, whatever its groups and whichever instance it reaches.
	want(t, l.Person("alice", "staff").At(l.Instance().URL).Call("ListTasks", `{}`), "result.totalSize", "1")
}

func TestConversationsThatClientsNameStayApart(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{options: "contexts: client\nanonymous: allow"})
	alice, bob, chat := l.Person("alice"), l.Person("bob").At(l.Instance().URL), member("contextId", "chat")
	asked := want(t, alice.Send("ask", `{"topic":"x"}`, chat), contextID, "chat", "result.task.history.0.contextId", "chat")
	for event := range bob.Stream("SendStreamingMessage", gatetest.Message("echo", `{}`, chat)) {
		if body := string(event.Body); strings.Count(body, chat) == 0 || strings.Count(body, chat) != strings.Count(body, `"contextId"`) {
			t.Errorf("the conversation has another name in %v", event)
		}
	}
	want(t, alice.Send("ask", `{"answer":1}`, chat, inTask(asked)), state, completed, contextID, "chat")
	want(t, alice.Call("ListTasks", "{"+chat+"}"), "result.totalSize", "1", "result.tasks.0.id", asked.Get(taskID))
	wantError(t, l.Bearer("").Send("echo", `{}`, chat), 200, a2a.InvalidParams, "no such conversation")

	// An id that the server gave alice is, for bob, one more name of his own.
	given := alice.Send("echo", `{}`)
	want(t, alice.Send("echo", `{}`, inContext(given)), contextID, given.Get(contextID))
	want(t, bob.Send("echo", `{}`, inContext(given)), state, completed, contextID, given.Get(contextID))
	want(t, alice.Call("ListTasks", "{"+inContext(given)+"}"), "result.totalSize", "2")
	want(t, bob.Call("ListTasks", "{"+inContext(given)+"}"), "result.totalSize", "1")
}

func TestARepeatedMessageIDRunsOnce(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{options: "anonymous: allow"})
	alice := l.Person("alice")
	instances := []*gatetest.Client{alice, alice.At(l.Instance().URL)}
	twenty := func(send, wantState string) gatetest.Answer {
		answers := together(20, func(i int) gatetest.Answer { return instances[i%2].Call("SendMessage", send) })
		for _, answer := range answers {
			want(t, answer, state, wantState, "result", answers[0].Get("result"))
		}
		return answers[0]
	}
	first := message("1", `"parts":[{"data":{"skill":"ask","params":{"topic":"x"}}}]`)
	asked := twenty(first, inputRequired)
	twenty(message("2", inTask(asked), `"parts":[{"data":{"answer":1}}]`), completed)
	want(t, alice.Call("SendMessage", message("1", `"parts": [{"data": {"params": {"topic": "x"}, "skill": "ask"}}]`)), taskID, asked.Get(taskID))
	for _, different := range []string{
		strings.Replace(first, `"x"`, `"y"`, 1),
		message("2", inTask(asked), `"parts":[{"data":{"answer":2}}]`),
		message("2", `"parts":[{"text":"echo"}]`),
	} {
		wantError(t, alice.Call("SendMessage", different), 200, a2a.InvalidParams, "used before")
	}
	l.wantRuns(t, 2)

	// Other owners have their own ids, and anonymous callers cannot be told apart.
	for _, other := range []*gatetest.Client{l.Person("bob"), l.Bearer(""), l.Bearer("")} {
		want(t, other.Call("SendMessage", first), state, inputRequired)
	}
	l.wantRuns(t, 5)
}
