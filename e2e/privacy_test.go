package e2e_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

// probes tries every way of naming a task or a conversation, and returns each
// answer whole: status, headers and body.
func probes(c *gatetest.Client, hook, task, conversation string) map[string]string {
	push := `{"id":"p",` + member("url", hook) + "," + member("taskId", task) + "}"
	answers := map[string]gatetest.Answer{
		"follow-up":    c.Send("ask", `{"answer":1}`, member("taskId", task)),
		"proto name":   c.Send("echo", `{}`, member("task_id", task)),
		"reference":    c.Send("echo", `{}`, `"referenceTaskIds":["`+task+`"]`),
		"conversation": c.Send("echo", `{}`, member("contextId", conversation)),
		"stream":       c.Call("SendStreamingMessage", gatetest.Message("ask", `{}`, member("taskId", task))),
		"list":         c.Call("ListTasks", "{"+member("contextId", conversation)+"}"),
		"REST get":     c.Do("GET", "/rest/tasks/"+task, ""),
		"REST cancel":  c.Do("POST", "/rest/tasks/"+task+":cancel", ""),
		"REST stream":  c.Do("GET", "/rest/tasks/"+task+":subscribe", ""),
	}
	for _, method := range []string{"GetTask", "CancelTask", "SubscribeToTask", "tasks/get", "tasks/cancel", "tasks/resubscribe"} {
		answers[method] = c.Call(method, byID(task))
	}
	for _, method := range []string{"CreateTaskPushNotificationConfig", "GetTaskPushNotificationConfig", "ListTaskPushNotificationConfigs", "DeleteTaskPushNotificationConfig"} {
		answers[method] = c.Call(method, push)
	}
	whole := map[string]string{}
	for name, answer := range answers {
		answer.Header.Del("Date")
		whole[name] = fmt.Sprintf("%d %v %s", answer.Status, answer.Header, answer.Body)
	}
	return whole
}

// flip returns an id of the same form that names nothing.
func flip(id string) string { return "00000000" + id[8:] }

func TestAnotherCallersIDsLookLikeNoIDs(t *testing.T) {
	t.Parallel()
	now, _ := stoppedClock() // so that the running task never renews its lease
	l := startLab(t, setup{options: "anonymous: allow", now: now})
	alice, elsewhere := l.Person("alice"), l.Instance().URL
	finished := make(chan gatetest.Answer, 1)
	go func() { finished <- alice.Send("hold", `{}`) }()
	tasks := map[string]string{"running": <-l.held, "waiting": alice.Send("ask", `{"topic":"x"}`).Get(taskID), "done": alice.Send("echo", `{}`).Get(taskID)}

	for who, stranger := range map[string]*gatetest.Client{
		"a person":             l.Person("bob").At(elsewhere),
		"a client named alice": l.OAuth("alice"),
		"anonymous":            l.Bearer("").At(elsewhere),
		"alice, another agent": alice.At(l.URL + "/agents/other"),
	} {
		for stage, task := range tasks {
			conversation := want(t, alice.At(elsewhere).Call("GetTask", byID(task)), "result.id", task).Get("result.contextId")
			l.untouched(t, func() {
				absent := probes(stranger, l.URL, flip(task), flip(conversation))
				for name, got := range probes(stranger, l.URL, task, conversation) {
					if got != absent[name] || name != "list" && !strings.Contains(got, `"error"`) {
						t.Errorf("%s, %s task, %s:\n got %s\nwant %s", who, stage, name, got, absent[name])
					}
				}
			})
		}
		want(t, stranger.Call("ListTasks", `{}`), "result.tasks", "[]", "result.totalSize", "0")
	}
	l.release <- struct{}{}
	want(t, <-finished, state, completed)
	// A new token is the same owner, whatever its groups.
	want(t, l.Person("alice", "staff").At(elsewhere).Call("ListTasks", `{}`), "result.totalSize", "3")
}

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

	theirs, absent := probes(bob, l.URL, asked.Get(taskID), "chat"), probes(bob, l.URL, flip(asked.Get(taskID)), "chat")
	for _, answers := range []map[string]string{theirs, absent} {
		delete(answers, "conversation") // These two are about bob's own chat.
		delete(answers, "list")
	}
	if !maps.Equal(theirs, absent) {
		t.Errorf("got %v\nwant %v", theirs, absent)
	}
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
