package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/hosted"
)

func TestEveryWayOfNamingASkill(t *testing.T) {
	t.Parallel()
	alice := startLab(t, setup{}).Person("alice")
	const params = `{"topic":"x","answer":9007199254740993}`
	for _, send := range []string{
		message("1", `"metadata":{"skillId":"ask"},"parts":[{"data":`+params+`}]`),
		`{"metadata":{"skillId":"ask"},` + message("2", `"parts":[{"data":`+params+`}]`)[1:],
		message("3", `"parts":[{"data":{"skill":"ask","params":`+params+`}}]`),
		message("4", `"parts":[{"text":"ask"},{"data":`+params+`}]`),
		message("5", `"metadata":{"skillId":"ask"},"parts":[{"text":"ask"},{"data":`+params+`}]`),
	} {
		want(t, alice.Call("SendMessage", send), state, completed, output+".data", params)
	}
	if unnamed := want(t, alice.Call("SendMessage", message("6", `"parts":[{"text":"ask me"}]`)), state, rejected); !strings.Contains(unnamed.Get(said), "metadata.skillId") {
		t.Errorf("%v does not say how to name a skill", unnamed)
	}
}

func TestParametersAreCheckedAgainstThePublishedSchema(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{})
	alice := l.Person("alice")
	if card := alice.Do("GET", "/.well-known/agent-card.json", ""); !strings.Contains(card.Get("capabilities.extensions.0.params.schemas.ask"), `"required":["topic"]`) {
		t.Errorf("the card lacks the schema: %s", card.Body)
	}
	for params, says := range map[string]string{
		`{}`: "topic", `{"topic":1}`: "topic", `{"topic":"x","extra":1}`: "extra", `[]`: "object",
		`{"topic":"x","answer":1.5}`: "answer", `{"topic":"x","answer":99999999999999999999}`: "answer",
	} {
		l.untouched(t, func() { wantError(t, alice.Send("ask", params), 200, a2a.InvalidParams, says) })
	}
}

func TestWhatASkillReturns(t *testing.T) {
	t.Parallel()
	returns := func(out any, err error) func() (any, error) { return func() (any, error) { return out, err } }
	hidden := []string{state, failed, said, "The skill failed."}
	for name, test := range map[string]struct {
		code  func() (any, error)
		want  []string
		fault string
	}{
		"text":     {code: returns("hi", nil), want: []string{state, completed, output, `{"text":"hi"}`}},
		"data":     {code: returns(question{Topic: "x"}, nil), want: []string{output, `{"data":{"topic":"x"}}`}},
		"file":     {code: returns(a2a.File("f", "image/png", []byte{1, 2}), nil), want: []string{output, `{"raw":"AQI=","filename":"f","mediaType":"image/png"}`}},
		"artifact": {code: returns(a2a.Artifact{Name: "n", Parts: []a2a.Part{a2a.Link("", "", "u")}}, nil), want: []string{"result.task.artifacts.0.name", "n", output, `{"url":"u"}`}},
		"nothing":  {code: returns(hosted.None{}, nil), want: []string{state, completed, "result.task.artifacts", ""}},
		"reject":   {code: returns(nil, hosted.Reject("No.")), want: []string{state, rejected, said, "No."}},
		"auth":     {code: returns(nil, hosted.NeedAuth("Sign in.")), want: []string{state, authRequired, said, "Sign in."}},
		"fail":     {code: returns(nil, fmt.Errorf("secret: %w", hosted.Fail("Sorry."))), want: []string{state, failed, said, "Sorry."}},
		"error":    {returns(nil, errors.New("secret")), hidden, "secret"},
		"bad part": {returns(a2a.Part{}, nil), hidden, "a2a.Text"},
		"not JSON": {returns(make(chan int), nil), hidden, "result"},
		"panic":    {func() (any, error) { panic("secret") }, hidden, "panic: secret"},
		"exit":     {func() (any, error) { runtime.Goexit(); return nil, nil }, hidden, "goroutine"},
	} {
		t.Run(name, func(t *testing.T) {
			l := startLab(t, setup{try: func(context.Context, *hosted.Call) (any, error) { return test.code() }})
			alice := l.Person("alice")
			sent := want(t, alice.Send("try", `{}`), test.want...)
			want(t, alice.Call("GetTask", byID(sent.Get(taskID))), "result", sent.Get("result.task"))
			if strings.Contains(string(sent.Body), "secret") {
				t.Errorf("the caller saw internals: %v", sent)
			}
			if test.fault != "" {
				l.wantFault(t, test.fault)
			}
		})
	}
}

func TestProgressAndChunksArriveWhileTheSkillRuns(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{}, 8)
	alice := startLab(t, setup{try: func(_ context.Context, call *hosted.Call) (any, error) {
		chunks := call.Stream("story")
		err := errors.Join(call.Progress("Thinking"), chunks.Send(a2a.Text("a")))
		for range 3 {
			<-seen
		}
		return hosted.Reply{a2a.Text("Done")}, errors.Join(err, chunks.SendLast(a2a.Text("b")))
	}}).Person("alice")
	var events []gatetest.Answer
	for event := range alice.Stream("SendStreamingMessage", gatetest.Message("try", `{}`)) {
		events = append(events, event)
		seen <- struct{}{}
	}
	if len(events) != 5 {
		t.Fatalf("got %v", events)
	}
	const status, chunk = "result.statusUpdate.status.", "result.artifactUpdate."
	want(t, events[1], status+"state", "TASK_STATE_WORKING", status+"message.parts.0.text", "Thinking")
	want(t, events[2], chunk+"artifact.name", "story", chunk+"append", "", chunk+"taskId", events[0].Get(taskID))
	want(t, events[3], chunk+"append", "true", chunk+"lastChunk", "true")
	want(t, events[4], status+"state", completed, status+"message.parts.0.text", "Done")
	want(t, alice.Call("GetTask", byID(events[0].Get(taskID))), "result.artifacts.0.parts", `[{"text":"a"},{"text":"b"}]`)
}

func TestAReplyIsADirectMessage(t *testing.T) {
	t.Parallel()
	alice := startLab(t, setup{try: func(context.Context, *hosted.Call) (any, error) { return hosted.Reply{a2a.Text("Hi")}, nil }}).Person("alice")
	answers := append(slices.Collect(alice.Stream("SendStreamingMessage", gatetest.Message("try", `{}`))), alice.Send("try", `{}`))
	if len(answers) != 2 {
		t.Fatalf("the stream must hold one event: %v", answers)
	}
	want(t, alice.Call("ListTasks", `{}`), "result.totalSize", "0")
	for _, answer := range answers {
		want(t, answer, "result.message.parts.0.text", "Hi", "result.message.role", "ROLE_AGENT", "result.message.taskId", "")
		want(t, alice.Send("echo", `{}`, member("contextId", answer.Get("result.message.contextId"))), state, completed)
	}
}

func TestASkillAsksForInput(t *testing.T) {
	t.Parallel()
	l := startLab(t, setup{})
	alice := l.Person("alice")
	// Agents that call agents often give their own role.
	first := strings.Replace(gatetest.Message("ask", `{"topic":"x"}`), "ROLE_USER", "ROLE_AGENT", 1)
	asked := want(t, alice.Call("SendMessage", first), state, inputRequired, said, "How many?")
	elsewhere := alice.Send("echo", `{}`)
	l.untouched(t, func() {
		wantError(t, alice.Send("ask", `{"answer":2}`, inTask(asked), inContext(elsewhere)), 200, a2a.InvalidParams, "contextId")
		wantError(t, alice.Send("echo", `{}`, inTask(asked)), 403, a2a.AccessDenied, "AMBIGUOUS_SKILL")
	})
	wantError(t, alice.Send("ask", `{"answer":"two"}`, inTask(asked)), 200, a2a.InvalidParams, "answer")
	want(t, alice.At(l.Instance().URL).Call("SendMessage", message("2", inTask(asked), `"parts":[{"data":{"answer":2}}]`)),
		state, completed, contextID, asked.Get(contextID), output+".data", `{"topic":"x","answer":2}`, "result.task.history.#", "3")
	want(t, alice.Call("GetTask", `{"historyLength":1,`+member("id", asked.Get(taskID))+`}`), "result.history.#", "1", "result.history.0.messageId", "2")
	wantError(t, alice.Send("ask", `{"answer":3}`, inTask(asked)), 200, a2a.UnsupportedOperation, completed)
}

func TestASkillReadsOnlyTheTasksThatItsMessageRefersTo(t *testing.T) {
	t.Parallel()
	alice := startLab(t, setup{try: func(ctx context.Context, call *hosted.Call) (any, error) {
		id, _ := a2a.String(call.Message.Params())
		task, err := call.Reference(ctx, id)
		if err != nil {
			return nil, err
		}
		return task.Artifacts[0].Parts, nil
	}}).Person("alice")
	earlier := alice.Send("echo", `{"n":1}`)
	id := fmt.Sprintf("%q", earlier.Get(taskID))
	want(t, alice.Send("try", id, `"referenceTaskIds":[`+id+`]`), output+".data.params.n", "1")
	want(t, alice.Send("try", id), state, failed)
}

func TestASkillWithoutCodeStopsStartUp(t *testing.T) {
	t.Parallel()
	data, err := local.Open(t.TempDir(), time.Now)
	must(t, err)
	defer data.Close()
	project := agent.Project()
	delete(project.Skills, "text/count")
	if _, err := local.NewServer(project, data.Platform); err == nil || !strings.Contains(err.Error(), "text/count") {
		t.Errorf("got %v", err)
	}
}

func TestUnlistedCodeIsNeverReached(t *testing.T) {
	t.Parallel()
	strict, lax := startLab(t, setup{}), startLab(t, setup{options: "unlistedSkills: message\nmessage: {action: use}"})
	alice := strict.Person("alice", "staff")
	wantError(t, alice.Send("unlisted", `{}`), 403, a2a.AccessDenied, "UNKNOWN_SKILL")
	wantError(t, alice.At(strict.URL+"/agents/other").Send("guarded", `{}`), 403, a2a.AccessDenied, "UNKNOWN_SKILL")
	want(t, lax.Person("alice", "staff").Send("unlisted", `{}`), state, rejected)
	wantError(t, lax.Person("bob").Send("unlisted", `{}`), 403, a2a.AccessDenied, "ACCESS_DENIED")
	strict.wantRuns(t, 0)
	lax.wantRuns(t, 0)
}

func TestAWholeNumberFitsAnIntegerHoweverItIsWritten(t *testing.T) {
	alice := startLab(t, setup{}).Person("alice")
	for written, read := range map[string]string{"3.0": "3", "1e2": "100", "9007199254740993": "9007199254740993", "9007199254740993.0": "", "2.5": ""} {
		want(t, alice.Send("ask", `{"topic":"t","answer":`+written+`}`), "result.task.artifacts.0.parts.0.data.answer", read)
	}
}
