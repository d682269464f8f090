package stored_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/delegation"
)

// A story makes a stack store one of everything, and notes how to read it back.
type story struct {
	*stack
	// reads are answered when the stores are dumped, and must get the same answers for ever.
	reads []line
	// later are calls that change something, with a part of their answers.
	later []line
}

// tell returns a fixture's lines.
func tell(t *testing.T, stores layout, webhook string) []line {
	var hanging sync.WaitGroup
	hang := func(s *stack, skill string) {
		hanging.Go(func() { s.call("carol", "POST", "/a2a", send(skill, `{"chunks":2,"end":"hang"}`)) })
		time.Sleep(5 * time.Second)
	}
	// A stack that starts from another's stores finds that one's task abandoned, and retries it.
	crashed := start(t, stores, nil)
	hang(crashed, "again")
	must(t, crashed.data.Platform.Queue.Send(t.Context(), []byte("a dead letter"), 0))
	s := &story{stack: start(t, stores, crashed.dump())}
	close(crashed.thaw)
	s.work(3 * time.Minute)

	s.tasks(webhook)
	s.delegations()
	hang(s.stack, "act")
	hang(s.stack, "again")
	list := rpc("ListTasks", `{"includeArtifacts":true}`)
	s.read("carol", "POST", "/a2a", list)
	s.then("carol", "/a2a", rpc("ListTasks", `{"status":"TASK_STATE_COMPLETED"}`), `{"result":{"totalSize":2}}`)
	s.then("carol", "/a2a", rpc("ListTasks", `{"status":"TASK_STATE_FAILED"}`), `{"result":{"totalSize":1}}`)
	_, err := delegation.NewTableGuard(s.data.Platform.Table).Use(t.Context(), "https://issuer.example", "token", time.Now().Add(time.Hour))
	must(t, err)

	synctest.Wait()
	lines := slices.Concat([]line{{"time", time.Now().UTC().Format(time.RFC3339Nano)}}, s.dump(), []line{{"used", "https://issuer.example", "token"}})
	for _, read := range s.reads {
		lines = append(lines, append(read, strings.TrimSpace(string(s.call(read[1], read[2], read[3], read[4]).Body))))
	}
	close(s.thaw)
	hanging.Wait()
	return slices.Concat(lines, []line{{"work"}}, s.later)
}

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

func send(skill, params string, members ...string) string {
	return rpc("SendMessage", gatetest.Message(skill, params, members...))
}

func with(request, members string) string {
	return strings.TrimSuffix(request, "}}") + "," + members + "}}"
}

func get(id string) string { return rpc("GetTask", `{"id":"`+id+`"}`) }

func inState(state string) string { return `{"status":{"state":"TASK_STATE_` + state + `"}}` }

func (s *story) read(who, method, path, body string) {
	s.reads = append(s.reads, line{"call", who, method, path, body})
}

func (s *story) then(who, path, body, want string) {
	s.later = append(s.later, line{"call", who, "POST", path, body, want})
}

func (s *story) thenSends(who, request, state string) {
	s.then(who, "/a2a", request, `{"result":{"task":`+inState(state)+`}}`)
}

func (s *story) task(who, request, state string) (id string) {
	s.Helper()
	answer := s.call(who, "POST", "/a2a", request)
	if answer.Get("result.task.status.state") != "TASK_STATE_"+state {
		s.Fatalf("want a task that is %s, got %v", state, answer)
	}
	id = answer.Get("result.task.id")
	s.read(who, "POST", "/a2a", get(id))
	return id
}

func (s *story) iam(who, path, body string) gatetest.Answer {
	s.Helper()
	answer := s.call(who, "POST", "/iam/v1"+path, body)
	if answer.Status != http.StatusOK {
		s.Fatalf("%s: %v", path, answer)
	}
	return answer
}

func (s *story) tasks(webhook string) {
	for end, state := range map[string]string{"done": "COMPLETED", "auth": "AUTH_REQUIRED", "reject": "REJECTED", "fail": "FAILED"} {
		s.task("alice", send("act", `{"end":"`+end+`"}`), state)
	}
	const ask = `{"end":"input"}`
	s.call("alice", "POST", "/a2a", rpc("CancelTask", `{"id":"`+s.task("alice", send("act", ask), "INPUT_REQUIRED")+`"}`))
	s.task("alice", send("shut", "{}"), "REJECTED")
	s.task("alice", send("act", `{"chunks":8}`), "COMPLETED")
	s.task("alice", send("act", "{}", `"metadata":{"large":"`+padding()+`"}`), "COMPLETED")
	s.task("alice", strings.Replace(send("act", `{"end":"echo"}`), "]", `,{"text":"`+padding()[:2000]+`","filename":"f"}]`, 1), "COMPLETED")
	s.task("alice", send("rare", "{}"), "COMPLETED")
	s.then("alice", "/a2a", send("rare", "{}"), `{"error":{"code":-32053}}`)
	reply := send("act", `{"end":"reply"}`)
	s.call("alice", "POST", "/a2a", reply)
	s.then("alice", "/a2a", reply, `{"result":{"message":{"parts":[{"text":"Hello"}]}}}`)

	first := with(send("act", ask), `"metadata":{"big":9007199254740993},"configuration":{"acceptedOutputModes":["text/plain"]}`)
	waiting := s.task("alice", first, "INPUT_REQUIRED")
	inTask := `"taskId":"` + waiting + `"`
	followUp := send("act", ask, inTask)
	s.task("alice", followUp, "INPUT_REQUIRED")
	for _, retry := range []string{first, followUp} {
		s.then("alice", "/a2a", retry, `{"result":{"task":{"id":"`+waiting+`","history":[{},{},{}]}}}`)
	}
	inContext := `"contextId":"` + s.call("alice", "POST", "/a2a", get(waiting)).Get("result.contextId") + `"`
	s.task("alice", send("act", "{}", inContext), "COMPLETED")
	s.thenSends("alice", send("act", "{}", inContext), "COMPLETED")
	s.then("bob", "/a2a", send("act", "{}", inContext), `{"error":{"code":-32602}}`)
	s.then("bob", "/a2a", get(waiting), `{"error":{"code":-32001}}`)
	s.thenSends("alice", send("act", `{"end":"done"}`, inTask), "COMPLETED")

	claimable := s.task("", send("work", "{}"), "AUTH_REQUIRED")
	s.thenSends("bob", send("work", "{}", `"taskId":"`+claimable+`"`), "COMPLETED")

	queued := s.task("alice", with(send("act", "{}"), `"configuration":{"returnImmediately":true}`), "SUBMITTED")
	s.call("alice", "POST", "/a2a", rpc("CreateTaskPushNotificationConfig",
		fmt.Sprintf(`{"taskId":%q,"id":"hook","url":%q,"token":"sample","authentication":{"scheme":"Bearer","credentials":"sample"}}`, queued, webhook)))
	s.read("alice", "POST", "/a2a", rpc("ListTaskPushNotificationConfigs", `{"taskId":"`+queued+`"}`))
	s.then("alice", "/a2a", get(queued), `{"result":`+inState("COMPLETED")+`}`)
	s.later = append(s.later, line{"notified", queued})
	s.read("alice", "POST", "/a2a", rpc("ListTasks", "{}"))
	cursor := s.call("alice", "POST", "/a2a", rpc("ListTasks", `{"pageSize":10}`)).Get("result.nextPageToken")
	s.read("alice", "POST", "/a2a", rpc("ListTasks", `{"pageSize":10,"pageToken":"`+cursor+`"}`))

	const front = "/agents/front/a2a"
	hello := func(members string) string {
		return rpc("SendMessage", `{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Hello"}]`+members+`}}`)
	}
	s.call("alice", "POST", front, hello(""))
	s.read("alice", "POST", front, get("theirs"))
	s.read("alice", "POST", front, rpc("ListTasks", "{}"))
	s.then("bob", front, get("theirs"), `{"error":{"code":-32001}}`)
	s.then("alice", front, hello(`,"contextId":"talk"`), `{"result":{"task":{"id":"theirs"}}}`)
}

func (s *story) delegations() {
	for _, id := range []string{"planner", "helper", "paused", "gone"} {
		s.iam("alice", "/agents", `{"id":"`+id+`","delegable":true,"model":"m","groups":["bots"],"boundary":["*"],"tokenAudiences":["https://calendar.example"]}`)
	}
	s.iam("dave", "/agents/paused/suspend", "")
	s.call("alice", "DELETE", "/iam/v1/agents/gone", "")
	s.then("alice", "/iam/v1/agents", `{"id":"gone"}`, `{"error":{"code":"CONFLICT"}}`)
	s.iam("alice", "/people/erin/disable", "")
	s.iam("alice", "/agents/own/keys", `{"name":"scoped","scopes":["do:work"]}`)
	key, helperKey := s.iam("alice", "/agents/planner/keys", "{}").Get("secret"), s.iam("alice", "/agents/helper/keys", "{}").Get("secret")
	grant := func() string {
		return s.iam("alice", "/delegations", `{"agent":"planner","scopes":["do:*"],"confirm":["do:pay"],"handoff":{"agents":["helper"],"depth":1}}`).Get("id")
	}
	assume := func(key, id string) string {
		return s.iam(key, "/delegations/"+id+"/assume", `{"expiresInSeconds":3600}`).Get("token")
	}
	session, revoked := assume(key, grant()), grant()
	ended := assume(key, revoked)
	s.iam("alice", "/delegations/"+revoked+"/revoke", "")
	s.then(ended, "/iam/v1/handoffs", `{"agent":"helper","scopes":["do:work"]}`, `{"error":{"code":"UNAUTHENTICATED"}}`)
	handedOff := assume(helperKey, s.iam(session, "/handoffs", `{"agent":"helper","scopes":["do:work"]}`).Get("id"))
	s.iam(key, "/delegation-requests", `{"person":"bob","reason":"To plan","scopes":["do:work"]}`)
	for _, who := range []string{key, session, handedOff} {
		s.task(who, send("work", "{}"), "COMPLETED")
		s.read(who, "GET", "/iam/v1/me", "")
		s.thenSends(who, send("work", "{}"), "COMPLETED")
	}
	for i, outcome := range []struct{ decision, state string }{{"approve", "COMPLETED"}, {"deny", "REJECTED"}, {"", "AUTH_REQUIRED"}} {
		held := s.task(session, send("pay", "{}", fmt.Sprintf(`"metadata":{"n":%d}`, i)), "AUTH_REQUIRED")
		confirmation := "/confirmations/" + s.call("alice", "GET", "/iam/v1/confirmations", "").Get("items.0.id")
		if outcome.decision != "" {
			s.iam("alice", confirmation+"/"+outcome.decision, "")
		}
		s.read("alice", "GET", "/iam/v1"+confirmation, "")
		s.then(session, "/a2a", get(held), `{"result":`+inState(outcome.state)+`}`)
	}
	for _, path := range []string{"/agents", "/agents/own/keys", "/people/erin", "/delegations", "/confirmations", "/activity"} {
		s.read("alice", "GET", "/iam/v1"+path, "")
	}
	s.read("bob", "GET", "/iam/v1/delegations", "")
	s.read(key, "GET", "/iam/v1/delegations", "")
}
