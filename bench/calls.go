package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A wire is a protocol version with a binding.
type wire int

const (
	rpc10 wire = iota
	rpc03
	rest
)

// A reply holds what is checked of a task, an event or a page, on any wire.
type reply struct {
	ID     string `json:"id"`
	Status struct {
		State string `json:"state"`
	} `json:"status"`
	Artifacts []artifact       `json:"artifacts"`
	Artifact  artifact         `json:"artifact"`
	History   []jsontext.Value `json:"history"`

	Tasks     []reply `json:"tasks"`
	TotalSize int     `json:"totalSize"`
	Next      string  `json:"nextPageToken"`

	Task           *reply `json:"task"`
	StatusUpdate   *reply `json:"statusUpdate"`
	ArtifactUpdate *reply `json:"artifactUpdate"`
}

type artifact struct {
	Parts []part `json:"parts"`
}

// is compares the state, given as 1.0 spells it without its prefix.
func (r reply) is(state string) bool {
	return r.Status.State == "TASK_STATE_"+state || r.Status.State == strings.ToLower(strings.ReplaceAll(state, "_", "-"))
}

func (r reply) in(state string) reply {
	expect(r.is(state), "the task is %q and not %s", r.Status.State, state)
	return r
}

func (r reply) echoes(p payload) reply {
	r.in("COMPLETED")
	expect(len(r.Artifacts) == 1 && slices.EqualFunc(r.Artifacts[0].Parts, p.parts, part.equal), "the task's artifact is not the input")
	return r
}

func (c *client) decode(answer []byte) reply {
	var envelope struct {
		Result *reply `json:"result"`
	}
	if c.wire == rest {
		check(json.Unmarshal(answer, &envelope.Result))
	} else {
		check(json.Unmarshal(answer, &envelope))
	}
	r := envelope.Result
	expect(r != nil, "%s gave no result: %.300s", c.url, answer)
	for _, inner := range []*reply{r.Task, r.StatusUpdate, r.ArtifactUpdate} {
		if inner != nil {
			return *inner
		}
	}
	return *r
}

func rpcBody(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

// rpc calls a JSON-RPC method.
func (c *client) rpc(method, params string) []byte {
	return c.do(http.StatusOK, http.MethodPost, "/a2a", rpcBody(method, params))
}

// call makes one operation on the client's wire. route is HTTP+JSON's.
func (c *client) call(method10, method03, route, params string) []byte {
	switch c.wire {
	case rpc03:
		return c.rpc(method03, params)
	case rest:
		method, path, _ := strings.Cut(route, " ")
		if method == http.MethodGet {
			params = ""
		}
		return c.do(http.StatusOK, method, "/rest"+path, params)
	default:
		return c.rpc(method10, params)
	}
}

// message returns a send's parameters, with a new messageId.
func (c *client) message(p payload) string {
	role, parts := `"role":"ROLE_USER"`, p.v10
	if c.wire == rpc03 {
		role, parts = `"kind":"message","role":"user"`, p.v03
	}
	return `{` + p.request + `"message":{` + p.members + `"messageId":"` + rand.Text() + `",` + role + `,"parts":` + parts + `}}`
}

func (c *client) send(p payload) reply {
	return c.decode(c.call("SendMessage", "message/send", "POST /message:send", c.message(p)))
}

func (c *client) echo(p payload) reply { return c.send(p).echoes(p) }

func (c *client) echoing(p payload) func() { return func() { c.echo(p) } }

func byID(id string) string { return `{"id":` + strconv.Quote(id) + `}` }

func (c *client) task(id string) reply {
	found := c.decode(c.call("GetTask", "tasks/get", "GET /tasks/"+id, byID(id)))
	expect(found.ID == id, "asked for the task %s and got %q", id, found.ID)
	return found
}

// getting makes a task, and returns what reads it.
func (c *client) getting(p payload) func() {
	id := c.echo(p).ID
	return func() { c.task(id).echoes(p) }
}

func (c *client) list(after string, size int) reply {
	page := c.decode(c.call("ListTasks", "", fmt.Sprintf("GET /tasks?pageSize=%d&pageToken=%s", size, after),
		fmt.Sprintf(`{"pageSize":%d,"pageToken":%q}`, size, after)))
	expect(len(page.Tasks) == size, "a page has %d tasks and not %d", len(page.Tasks), size)
	return page
}

const completedOnly = `"status":"TASK_STATE_COMPLETED"`

// listing returns what reads the first page of a list that has total tasks.
func (c *client) listing(filter string, total int) func() {
	return func() {
		page := c.decode(c.rpc("ListTasks", "{"+filter+"}"))
		expect(len(page.Tasks) == 50 && page.TotalSize == total, "a page has %d tasks of %d, and not 50 of %d", len(page.Tasks), page.TotalSize, total)
	}
}

// chunks calls seen with the text of each chunk of a stream, as it arrives. The
// stream must complete its task.
func (c *client) chunks(stream io.Reader, opened func(task reply), seen func(text string)) {
	var last reply
	for data, err := range a2a.ReadStream(stream, 64<<20) {
		check(err)
		if last = c.decode(data); last.ID != "" && opened != nil {
			opened(last)
		}
		for _, chunk := range last.Artifact.Parts {
			seen(chunk.Text)
		}
	}
	expect(last.is("COMPLETED"), "the stream ended without completing its task")
}

// counting returns what streams the numbers up to n.
func (c *client) counting(n int) func() {
	p := skill("text/count", fmt.Sprintf(`{"to":%d}`, n))
	return func() {
		got := 0
		c.chunks(bytes.NewReader(c.call("SendStreamingMessage", "message/stream", "POST /message:stream", c.message(p))), nil, func(text string) {
			got++
			expect(text == strconv.Itoa(got), "chunk %d is %q", got, text)
		})
		expect(got == n, "the stream had %d chunks and not %d", got, n)
	}
}

// streamingBack returns what streams a message, and checks its echo.
func (c *client) streamingBack(p payload) func() {
	return func() {
		var echo string
		c.chunks(bytes.NewReader(c.rpc("SendStreamingMessage", c.message(p))), nil, func(text string) { echo += text })
		expect(echo == p.parts[0].Text, "the stream's artifact is not the input")
	}
}

// stream opens a JSON-RPC stream.
func (c *client) stream(method, params string) io.ReadCloser {
	return c.open(http.MethodPost, "/a2a", rpcBody(method, params)).Body
}
