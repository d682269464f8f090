//go:build integration

package limits_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/app/gatetest"
)

const (
	done   = "TASK_STATE_COMPLETED"
	asking = "TASK_STATE_INPUT_REQUIRED"
	// roomy is what a request can hold besides its envelope.
	roomy = 4*mib - kib
)

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

// send takes more members of the message, each after a comma.
func send(parts, members string) string {
	return rpc("SendMessage", `{"message":{"messageId":"`+rand.Text()+`","role":"ROLE_USER","parts":[`+parts+`]`+members+`}}`)
}

func text(n int) string { return `{"text":"` + strings.Repeat("x", n) + `"}` }

func escalate(params string) string {
	return `{"data":{"skill":"tickets/escalate","params":` + params + `}}`
}

func repeat(value string, n int) string { return strings.Repeat(value+",", n-1) + value }

// members returns n members, whose names begin with prefix.
func members(prefix string, n int) string {
	var all strings.Builder
	for i := range int64(n) {
		all.WriteString(`"` + prefix + strings.ToUpper(strconv.FormatInt(i, 36)) + `":0,`)
	}
	return strings.TrimSuffix(all.String(), ",")
}

// wide returns an object that nearly fills a request with the widest objects allowed.
func wide() string { return `{"all":[` + repeat(`{`+members("", 99_000)+`}`, 4) + `]}` }

// A bound is a stated limit, a request of any size, and the words that answer one
// at the limit and one past it.
type bound struct {
	name            string
	limit           int
	request         func(n int) string
	inside, refusal string
}

func (b bound) check(p *process, path string) {
	p.Helper()
	p.expect(path, b.request(b.limit), b.inside)
	p.expect(path, b.request(b.limit+1), b.refusal)
}

func TestRequests(t *testing.T) {
	dev, function := build(t, "cmd/a2agate"), build(t, "functions/rpc")
	for name, start := range map[string]func(*testing.T) *process{
		"dev": func(t *testing.T) *process { return startDev(t, dev, "") },
		"rpc": func(t *testing.T) *process { return startFunction(t, function) },
	} {
		t.Run(name+"/stated limits", func(t *testing.T) { statedLimits(start(t)) })
		for _, c := range []struct{ name, parts, members, want string }{
			{"tiny values as data", `{"data":[` + repeat("0", roomy/2) + `]}`, "", done},
			{"tiny values as parameters", escalate(`{"ticket":[` + repeat("{}", roomy/3) + `]}`), "", "more than 100000 values"},
			{"members as parameters", escalate(`{` + members("", 99_000) + `}`), "", "do not fit"},
			{"too many members", `{"data":{` + members("", roomy/10) + `}}`, "", "more than 100000 members"},
			{"the costliest parameters", escalate(`{"ticket":[` + repeat(`{"":{"":{"":{}}}}`, 24_000) + `]}`), "", "do not fit"},
			{"members as data", `{"data":` + wide() + `}`, "", done},
			{"members as metadata", text(1), `,"metadata":` + wide(), done},
			{"unknown members", text(1), "," + members(strings.Repeat("q", 32), 99_000), done},
			{"a file", `{"raw":"` + strings.Repeat("AAAA", roomy/4) + `"}`, "", done},
		} {
			t.Run(name+"/"+c.name, func(t *testing.T) { start(t).expect("/a2a", send(c.parts, c.members), c.want) })
		}
	}
	// The task and its answer take 64 MiB, and a collector that knows of no cap lets the heap double.
	t.Run("a full task", func(t *testing.T) { fullTask(startDev(t, dev, "", "GOMEMLIMIT=100MiB")) })
	t.Run("a follow-up's parameters", func(t *testing.T) {
		p := startDev(t, dev, "")
		id := p.expect("/a2a", send(escalate("{}"), ""), asking).Get("result.task.id")
		p.expect("/a2a", send(escalate(`{"ticket":`+wide()+`}`), `,"taskId":"`+id+`"`), "more than 100000 values")
	})
	t.Run("references to large tasks, and their list", func(t *testing.T) {
		p := startDev(t, dev, "")
		var ids []string
		for range 100 {
			ids = append(ids, strconv.Quote(p.expect("/a2a", send(text(600*kib), ""), done).Get("result.task.id")))
		}
		p.expect("/a2a", send(text(1), `,"referenceTaskIds":[`+strings.Join(ids, ",")+`]`), done)
		page := p.expect("/a2a", rpc("ListTasks", `{"pageSize":100,"includeArtifacts":true}`), done)
		if len(page.Body) > 9*mib || page.Get("result.nextPageToken") == "" {
			t.Errorf("a page of %d bytes must end early, and lead to the next", len(page.Body))
		}
	})
	t.Run("delegation", func(t *testing.T) { delegationLimits(startDev(t, dev, "")) })
	t.Run("counts", func(t *testing.T) { counts(startDev(t, dev, "push: {allowHosts: [127.0.0.1]}\n")) })
	upstreamAnswers(t, dev)
}

func statedLimits(p *process) {
	known := strconv.Quote(p.expect("/a2a", send(text(1), ""), done).Get("result.task.id"))
	for _, b := range []bound{
		{"body", 4 * mib, func(n int) string {
			return send(escalate("{}")+","+text(n-len(send(escalate("{}")+","+text(0), ""))), "")
		}, asking, "larger than 4194304 bytes"},
		{"nesting", 64, func(n int) string {
			return send(`{"data":`+strings.Repeat("[", n-5)+strings.Repeat("]", n-5)+`}`, "")
		}, done, "more than 64 deep"},
		{"id", 256, func(n int) string { return rpc("GetTask", `{"id":"`+strings.Repeat("x", n)+`"}`) }, "-32001", "longer than 256 bytes"},
		{"parts", 1000, func(n int) string { return send(repeat(text(1), n), "") }, done, "limit of 1000"},
		{"references", 100, func(n int) string { return send(text(1), `,"referenceTaskIds":[`+repeat(known, n)+`]`) }, done, "limit of 100"},
		// The envelope has nine members on the way to the data.
		{"members", 100_000, func(n int) string { return send(`{"data":{`+members("", n-9)+`}}`, "") }, done, "more than 100000 members"},
		{"page", 100, func(n int) string { return rpc("ListTasks", fmt.Sprintf(`{"pageSize":%d}`, n)) }, done, "to 100"},
		{"parameters", 100_000, func(n int) string { return send(escalate(`{"ticket":[`+repeat("0", n-1)+`]}`), "") }, "do not fit", "more than 100000 values"},
	} {
		p.Log(b.name)
		b.check(p, "/a2a")
	}
	p.token = strings.Repeat("x", 16*kib+1)
	if answer := p.post("/a2a", send(text(1), "")); answer.Status != http.StatusUnauthorized {
		p.Errorf("a long credential got %v", answer)
	}
}

func fullTask(p *process) {
	id := p.expect("/a2a", send(escalate("{}"), ""), asking).Get("result.task.id")
	more := func(size int) string {
		return strings.TrimSuffix(send(text(size), `,"taskId":"`+id+`"`), "}}") + `,"configuration":{"historyLength":0}}}`
	}
	for range 8 {
		p.expect("/a2a", more(4*mib-16*kib), asking)
	}
	p.expect("/a2a", more(256*kib), "32 MiB")
	for _, read := range []string{rpc("GetTask", `{"id":"`+id+`"}`), rpc("ListTasks", "{}"), rpc("tasks/get", `{"id":"`+id+`"}`)} {
		if whole := p.expect("/a2a", read, id); len(whole.Body) < 31*mib {
			p.Errorf("%s gave only %d bytes", read, len(whole.Body))
		}
	}
}

func delegationLimits(p *process) {
	const api = "/iam/v1"
	p.expect(api+"/agents", `{"id":"planner","delegable":true}`, "planner")
	key := p.expect(api+"/agents/planner/keys", "{}", "secret").Get("secret")
	lasting := func(prefix string) func(int) string {
		return func(n int) string { return fmt.Sprintf(`{%s"expiresInSeconds":%d}`, prefix, n) }
	}
	const day, terms = 24 * 3600, `"agent":"planner","scopes":["tickets:*"],"confirm":["tickets:*"],`
	for path, bounds := range map[string][]bound{
		"/agents/planner/keys": {
			{"body", 320 * kib, func(n int) string { return strings.Repeat(" ", n-2) + "{}" }, "secret", "INVALID"},
			{"text", 256, func(n int) string { return `{"name":"` + strings.Repeat("x", n) + `"}` }, "secret", "256"},
			{"list", 50, func(n int) string { return `{"scopes":[` + repeat(`"a"`, n) + `]}` }, "secret", "50"},
			{"a key's life", 730 * day, lasting(""), "secret", "expiresInSeconds"},
		},
		"/delegations": {{"a delegation's life", 90 * day, lasting(terms), "active", "expiresInSeconds"}},
	} {
		for _, b := range bounds {
			p.Log(b.name)
			b.check(p, api+path)
		}
	}
	assume := api + "/delegations/" + p.expect(api+"/delegations", lasting(terms)(day), "active").Get("id") + "/assume"
	p.token = key
	bound{"a session's life", 3600, lasting(""), "a2as_", "expiresInSeconds"}.check(p, assume)
	p.token = p.expect(assume, "{}", "a2as_").Get("token")
	p.expect("/a2a", send(escalate("{}")+","+text(63*kib), ""), "CONFIRMATION_REQUESTED")
	for _, parts := range []string{escalate("{}") + "," + text(64*kib), escalate("{}") + `,{"data":` + wide() + `}`} {
		p.expect("/a2a", send(parts, ""), "64 KiB at most")
	}
}

func counts(p *process) {
	// fill returns the last answer before the limit.
	fill := func(limit int, path, body, inside string) (last gatetest.Answer) {
		p.Helper()
		numbered := func(n int) string { return strings.ReplaceAll(body, "$N", strconv.Itoa(n)) }
		for n := range limit {
			last = p.expect(path, numbered(n), inside)
		}
		if answer := p.post(path, numbered(limit)); answer.Status != http.StatusTooManyRequests {
			p.Errorf("%s, past %d: %v", path, limit, answer)
		}
		return last
	}
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	waiting := p.expect("/a2a", send(escalate("{}"), ""), asking).Get("result.task.id")
	webhook := func(n int) string {
		return rpc("CreateTaskPushNotificationConfig", fmt.Sprintf(`{"taskId":%q,"id":"%d","url":%q}`, waiting, n, receiver.URL))
	}
	for n := range 10 {
		p.expect("/a2a", webhook(n), `"result"`)
	}
	p.expect("/a2a", webhook(10), " 10 ")

	for _, id := range []string{"planner", "helper"} {
		p.expect("/iam/v1/agents", `{"id":"`+id+`","delegable":true}`, id)
	}
	key := fill(20, "/iam/v1/agents/planner/keys", "{}", "secret").Get("secret")
	const grant = `{"agent":"planner","scopes":["tickets:*"],"confirm":["tickets:*"],"handoff":{"agents":["helper"],"depth":1}}`
	granted := fill(200, "/iam/v1/delegations", grant, "active").Get("id")
	p.token = key
	fill(5, "/iam/v1/delegation-requests", `{"person":"bob","scopes":["a:$N"]}`, "pending")
	p.token = fill(100, "/iam/v1/delegations/"+granted+"/assume", "{}", "a2as_").Get("token")
	fill(100, "/iam/v1/handoffs", `{"agent":"helper","scopes":["tickets:*"]}`, "active")
	fill(20, "/a2a", send(escalate(`{"ticket":"$N"}`), ""), "CONFIRMATION_REQUESTED")
}

func upstreamAnswers(t *testing.T, dev string) {
	answer := func(parts string) string {
		return `{"jsonrpc":"2.0","id":1,"result":{"task":{"id":"t","contextId":"c","status":{"state":"` + done + `"},` +
			`"artifacts":[{"artifactId":"a","parts":[` + parts + `]}]}}}`
	}
	room := 16*mib - len(answer(text(0)))
	for _, c := range []struct{ name, parts, want string }{
		{"at its bound", text(room), done},
		{"past its bound", text(room + 1), "-32006"},
		{"of many parts", repeat(text(1), 90_000), done},
		{"of too many parts", repeat(text(0), room/12), "-32006"},
		{"of members", `{"data":{` + members("", room/10) + `}}`, "-32006"},
	} {
		t.Run("an upstream's answer "+c.name, func(t *testing.T) {
			upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					_, _ = io.WriteString(w, answer(c.parts))
				}
			}))
			defer upstream.Close()
			p := startDev(t, dev, "  - {id: front, sponsor: alice, message: {public: true}, upstream: {url: '"+upstream.URL+"', protocol: '1.0'}}\n")
			p.expect("/agents/front/a2a", send(text(1), ""), c.want)
		})
	}
}
