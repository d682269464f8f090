package upstream_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func TestAnAnswerThatNamesSomebodyElsesIDIsWithheld(t *testing.T) {
	for name, result := range map[string]string{
		"the task":           sent(task("hers", "new-c", "COMPLETED")),
		"the conversation":   sent(task("new", "her-c", "COMPLETED")),
		"a message's task":   `{"message":{"messageId":"m","role":"ROLE_AGENT","taskId":"hers","parts":[{"text":"private"}]}}`,
		"a message's thread": `{"message":{"messageId":"m","role":"ROLE_AGENT","contextId":"her-c","parts":[{"text":"private"}]}}`,
		"history's task":     sent(task("new", "new-c", "COMPLETED", history(`"task_id":"hers"`))),
		"history's thread":   sent(task("new", "new-c", "COMPLETED", history(`"contextId":"her-c"`))),
		"a reference":        sent(task("new", "new-c", "COMPLETED", history(`"referenceTaskIds":["hers"]`))),
		"a status message":   `{"task":{"id":"new","contextId":"new-c","status":{"state":2,"message":{"taskId":"hers"}}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, open)
			r.give(r.alice, "hers", "her-c")
			r.answer(result)
			answer := r.bob.Send("echo", "{}")
			check(t, answer, "error.code", "-32006")
			hides(t, answer, "hers", "her-c", "private")
			r.logged("withheld")

			r.taken()
			check(t, get(r.bob, "new"), "error.code", "-32001")
			check(t, get(r.bob, "hers"), "error.code", "-32001")
			check(t, r.bob.Send("echo", "{}", `"contextId":"new-c"`), "error.code", "-32602")
			check(t, r.bob.Call("ListTasks", "{}"), "result.totalSize", "0")
			if n := len(r.taken()); n != 0 {
				t.Errorf("%d of bob's requests reached the upstream", n)
			}
			r.answer(task("hers", "her-c", "WORKING"))
			check(t, get(r.alice, "hers"), "result.id", "hers")
		})
	}
}

func TestAnAnswerMustBeAboutTheTaskAskedFor(t *testing.T) {
	r := start(t, open)
	r.give(r.alice, "t1", "c1")
	r.give(r.alice, "t2", "c2")
	for _, who := range []*gatetest.Client{r.alice, r.admin} {
		for _, wrong := range []string{task("t2", "c1", "WORKING"), task("unknown", "c1", "WORKING"), task("t1", "c2", "WORKING")} {
			r.answer(wrong)
			check(t, get(who, "t1"), "error.code", "-32006")
			check(t, who.Call("CancelTask", `{"id":"t1"}`), "error.code", "-32006")
			r.answer(sent(wrong))
			check(t, who.Send("echo", "{}", `"taskId":"t1"`), "error.code", "-32006")
			r.stream(sent(task("t1", "c1", "WORKING")), sent(wrong))
			events := slices.Collect(who.Stream("SubscribeToTask", `{"id":"t1"}`))
			check(t, events[len(events)-1], "error.code", "-32006")
		}
		check(t, get(who, "unknown"), "error.code", "-32001")
	}
	r.answer(`{"taskId":"t2","id":"p",` + webhook + `}`)
	check(t, r.alice.Call("GetTaskPushNotificationConfig", `{"taskId":"t1","id":"p"}`), "error.code", "-32006")
}

func TestOnlyAFirstMessageClaims(t *testing.T) {
	r := start(t, open)
	r.give(r.alice, "t1", "c1")
	r.give(r.bob, "his", "his-c")
	mentions := task("t1", "c1", "WORKING", history(`"referenceTaskIds":["stray"]`))
	r.answer(mentions)
	check(t, get(r.alice, "t1"), "result.history.0.referenceTaskIds.0", "stray")
	check(t, get(r.alice, "stray"), "error.code", "-32001")

	r.answer(sent(mentions))
	check(t, r.admin.Send("echo", "{}", `"taskId":"t1"`), "result.task.id", "t1")
	check(t, r.admin.Send("echo", "{}", `"taskId":"t1"`, `"referenceTaskIds":["his"]`), "error.code", "-32602")
	check(t, r.admin.Send("echo", "{}"), "error.code", "-32006")
	check(t, r.admin.Call("ListTasks", "{}"), "result.totalSize", "0")
	r.answer(sent(task("admins", "c1", "WORKING")))
	check(t, r.admin.Send("echo", "{}", `"contextId":"c1"`), "result.task.id", "admins")
	r.answer(sent(task("t3", "c1", "WORKING")))
	check(t, r.alice.Send("echo", "{}", `"contextId":"c1"`), "result.task.id", "t3")
}

func TestAnyIDIsSafeAsAKey(t *testing.T) {
	r := start(t, open)
	for _, id := range []string{"a#b", "A#B", "../é 💥", strings.Repeat("x", 5000)} {
		r.give(r.alice, id, id)
		r.answer(task(id, id, "INPUT_REQUIRED"))
		check(t, r.alice.Call("ListTasks", `{"pageSize":1}`), "result.tasks.0.id", id)
	}
}

func TestAConversationThatIsNamedLateIsClaimed(t *testing.T) {
	r := start(t, open)
	r.stream(sent(task("t1", "", "SUBMITTED")), update("t1", "c1", "INPUT_REQUIRED"))
	check(t, slices.Collect(r.alice.Stream("SendStreamingMessage", gatetest.Message("echo", "{}")))[1], "result.statusUpdate.contextId", "c1")
	r.answer(sent(task("t1", "c1", "COMPLETED")))
	check(t, r.alice.Send("echo", "{}", `"taskId":"t1"`, `"contextId":"c1"`), "result.task.id", "t1")
}

func TestStoreCosts(t *testing.T) {
	r := start(t, open)
	r.meter.Delay = 50 * time.Millisecond
	// Besides calls, each request reads whether the agent is suspended.
	costs := func(what string, calls, trips int) {
		t.Helper()
		if usage := r.meter.Take(); usage.Calls != calls+1 || usage.RoundTrips > trips {
			t.Errorf("%s: %+v, want %d calls in at most %d round trips", what, usage, calls, trips)
		}
	}
	r.give(r.alice, "t1", "c1")
	costs("a new conversation", 2, 2)
	r.answer(task("t1", "c1", "INPUT_REQUIRED"))
	get(r.alice, "t1")
	costs("a task that has not changed", 1, 1)
	r.answer(sent(task("t2", "c1", "COMPLETED")))
	r.alice.Send("echo", "{}", `"contextId":"c1"`)
	costs("a new task in a conversation", 2, 2)

	events := []string{sent(task("t3", "c3", "SUBMITTED"))}
	for range 100 {
		events = append(events, update("t3", "c3", "WORKING"), `{"artifactUpdate":{"taskId":"t3","artifact":{"parts":[{"text":"x"}]}}}`)
	}
	r.stream(append(events, update("t3", "c3", "COMPLETED"))...)
	if n := len(slices.Collect(r.alice.Stream("SendStreamingMessage", gatetest.Message("echo", "{}")))); n != 202 {
		t.Errorf("got %d events, want 202", n)
	}
	costs("a stream", 3, 3)
}

func TestOwnersLastWhileInUse(t *testing.T) {
	r := start(t, open+", retention: 1h")
	r.give(r.alice, "used", "used-c")
	r.give(r.alice, "idle", "idle-c")
	r.answer(task("used", "used-c", "WORKING"))
	for range 5 {
		r.skew.Add(int64(50 * time.Minute))
		check(t, get(r.alice, "used"), "result.id", "used")
	}
	check(t, get(r.alice, "idle"), "error.code", "-32001")
	r.answer(sent(task("next", "used-c", "WORKING")))
	check(t, r.alice.Send("echo", "{}", `"contextId":"idle-c"`), "error.code", "-32602")
	check(t, r.alice.Send("echo", "{}", `"contextId":"used-c"`), "result.task.id", "next")
}

func TestATaskIsRecordedWhenItsCallerHasLeft(t *testing.T) {
	r := start(t, open)
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan struct{})
	r.handle(func(w http.ResponseWriter, _ *http.Request) {
		leave()
		<-left
		time.Sleep(50 * time.Millisecond) // for the gate to notice
		_, _ = io.WriteString(w, response(sent(task("t1", "c1", "WORKING"))))
	})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+"/rest/message:send", strings.NewReader(gatetest.Message("echo", "{}")))
	request.Header.Set("Authorization", "Bearer "+r.alice.Token)
	if _, err := http.DefaultClient.Do(request); err == nil {
		t.Fatal("the caller was answered before it left")
	}
	r.answer(task("t1", "c1", "WORKING"))
	close(left)
	for range 500 {
		if get(r.alice, "t1").Get("result.id") == "t1" {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("the task is nobody's")
}

func TestListsArePrivatePagedAndRefreshed(t *testing.T) {
	r := start(t, open)
	for i := range 7 {
		r.skew.Add(int64(time.Second))
		r.give(r.alice, fmt.Sprint("t", i), fmt.Sprint("c", i%2))
		r.give(r.bob, fmt.Sprint("his", i), "his-c")
	}
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		switch id := (gatetest.Answer{Body: body}).Get("params.id"); id {
		case "t0":
			_, _ = io.WriteString(w, `{"error":{"code":-32001}}`)
		case "t3":
			_, _ = io.WriteString(w, response(task(id, "c1", "COMPLETED")))
		default:
			_, _ = io.WriteString(w, response(task(id, fmt.Sprint("c", id[1]%2), "INPUT_REQUIRED")))
		}
	})
	r.skew.Add(int64(time.Second))
	var ids []string
	for token, pages := "", 0; pages < 5 && (pages == 0 || token != ""); pages++ {
		page := r.alice.Call("ListTasks", fmt.Sprintf(`{"pageSize":3,"pageToken":%q}`, token))
		check(t, page, "result.totalSize", "7")
		for i := range 3 {
			ids = append(ids, page.Get(fmt.Sprintf("result.tasks.%d.id", i)))
		}
		token = page.Get("result.nextPageToken")
	}
	if got := strings.TrimSpace(strings.Join(ids, " ")); got != "t6 t5 t4 t3 t2 t1" {
		t.Errorf("listed %q", got)
	}
	check(t, r.alice.Call("ListTasks", `{"status":"TASK_STATE_COMPLETED"}`), "result.tasks.0.id", "t3", "result.totalSize", "1")
	check(t, r.alice.Call("ListTasks", `{"contextId":"c0"}`), "result.totalSize", "3")
	check(t, r.alice.Call("ListTasks", `{"contextId":"his-c"}`), "result.totalSize", "0")
}

func TestMessageIDsNeverCollideAndComeBack(t *testing.T) {
	r := start(t, open+", anonymous: allow")
	var ids []string
	for i, who := range []*gatetest.Client{r.alice, r.alice, r.bob, r.Bearer(""), r.Bearer("")} {
		r.handle(func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			message := gatetest.Answer{Body: body}.Get("params.message")
			_, _ = io.WriteString(w, response(sent(task(fmt.Sprint(i), fmt.Sprint(i), "WORKING", `"history":[`+message+`]`))))
		})
		answer := who.Call("SendMessage", `{"message":{"messageId":"m.1","role":"ROLE_USER","parts":[{"text":"hi"}]}}`)
		check(t, answer, "result.task.history.0.messageId", "m.1")
		ids = append(ids, r.last().Get("params.message.messageId"))
	}
	if ids[0] != ids[1] || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 4 {
		t.Errorf("the upstream saw %q; want only alice's two to be the same", ids)
	}
	// The script now gives every caller the last one's task.
	check(t, r.Bearer("").Send("echo", "{}"), "error.code", "-32006")
}

func TestMadeUpConversationsAreSeparate(t *testing.T) {
	r := start(t, open+", contexts: client")
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		message := gatetest.Answer{Body: body}
		_, _ = io.WriteString(w, response(sent(task(message.Get("params.message.messageId"), message.Get("params.message.contextId"), "WORKING"))))
	})
	var seen []string
	for _, who := range []*gatetest.Client{r.alice, r.bob, r.alice} {
		check(t, who.Send("echo", "{}", `"contextId":"c1"`), "result.task.contextId", "c1")
		seen = append(seen, r.last().Get("params.message.contextId"))
	}
	if seen[0] == seen[1] || seen[0] != seen[2] {
		t.Errorf("the upstream saw the conversations %q", seen)
	}
	r.answer(sent(task("t", seen[0], "WORKING")))
	check(t, r.bob.Send("echo", "{}"), "error.code", "-32006")
}

func TestPushSecretsStayWithWhoeverGaveThem(t *testing.T) {
	r := start(t, open)
	r.give(r.alice, "t1", "c1")
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		_, _ = io.WriteString(w, response(gatetest.Answer{Body: body}.Get("params")))
	})
	stored := map[string]string{}
	callers := map[string]*gatetest.Client{"hers": r.alice, "admins": r.admin}
	for token, who := range callers {
		check(t, who.Call("CreateTaskPushNotificationConfig", `{"taskId":"t1","id":"p","token":"`+token+`",`+webhook+`}`), "result.id", "p")
		stored[token] = r.last().Get("params")
	}
	for token, who := range callers {
		r.answer(`{"configs":[` + stored["admins"] + "," + stored["hers"] + `]}`)
		check(t, who.Call("ListTaskPushNotificationConfigs", `{"taskId":"t1"}`), "result.configs.#", "1", "result.configs.0.token", token)
		check(t, who.Call("tasks/pushNotificationConfig/get", `{"id":"t1"}`), "result.pushNotificationConfig.token", token)
		r.answer(stored[map[string]string{"hers": "admins", "admins": "hers"}[token]])
		check(t, who.Call("GetTaskPushNotificationConfig", `{"taskId":"t1","id":"p"}`), "error.code", "-32001")
	}
	adminsID := gatetest.Answer{Body: []byte(stored["admins"])}.Get("id")
	check(t, r.alice.Call("DeleteTaskPushNotificationConfig", `{"taskId":"t1","id":"`+adminsID+`"}`), "error.code", "-32602")

	r.answer(`{"id":"its-own",` + webhook + `}`)
	check(t, r.admin.Call("CreateTaskPushNotificationConfig", `{"taskId":"t1",`+webhook+`}`), "error.code", "-32004")
	check(t, r.last().Answer, "method", "DeleteTaskPushNotificationConfig", "params.id", "its-own")
}
