package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/a2agate/a2agate/shared/app"
)

func (b *bench) taskFeatures(gate *server) []feature {
	alice, small := b.alice(gate.url), prose(200)
	ask, answer := skill("tickets/escalate", `{}`), skill("tickets/escalate", `{"priority":"high"}`)
	waiting, repeated := alice.send(ask).in("INPUT_REQUIRED").ID, alice.message(small)
	listing := func(path string, w wire) side {
		c := b.client(gate.url+path, b.issuer.person(fmt.Sprint("lister", w)))
		c.wire = w
		for range 50 {
			c.echo(small)
		}
		return gate.doing(func() { c.list("", 50) })
	}
	old, stranger, outsider := b.alice(gate.url), b.client(gate.url, ""), b.client(gate.url, must(b.issuer.Person("bob", nil, time.Hour)))
	old.wire = rpc03
	return []feature{
		{"Ask for input, then follow up", gate.doing(func() { alice.send(answer.following(alice.send(ask).in("INPUT_REQUIRED").ID)).in("COMPLETED") })},
		{"Ask for input, then cancel", gate.doing(func() { alice.decode(alice.rpc("CancelTask", byID(alice.send(ask).ID))).in("CANCELED") })},
		{"A repeated messageId", gate.doing(func() { alice.decode(alice.rpc("SendMessage", repeated)).echoes(small) })},
		{"Send in the background, then subscribe", gate.doing(func() { background(alice) })},
		{"Create, read and delete a push configuration", gate.doing(func() {
			config := fmt.Sprintf(`{"taskId":%q,"id":"hook"`, waiting)
			contains(alice.rpc("CreateTaskPushNotificationConfig", config+`,"url":"`+gate.url+`/hook"}`), "/hook")
			contains(alice.rpc("GetTaskPushNotificationConfig", config+"}"), "/hook")
			contains(alice.rpc("DeleteTaskPushNotificationConfig", config+"}"), `"result"`)
		})},
		{"Send, and deliver to a webhook", gate.doing(b.notifying(alice, small))},
		{"List 50 tasks, JSON-RPC", listing("", rpc10)},
		{"List 50 tasks, HTTP+JSON", listing("", rest)},
		{"List 50 tasks, upstream", listing(frontPath, rpc10)},
		{"Refuse: no credential", gate.doing(func() {
			stranger.do(http.StatusUnauthorized, http.MethodPost, "/a2a", rpcBody("SendMessage", stranger.message(small)))
		})},
		{"Refuse: not allowed", gate.doing(func() {
			outsider.do(http.StatusForbidden, http.MethodPost, "/a2a", rpcBody("SendMessage", outsider.message(ask)))
		})},
		{"Serve the card, 1.0", gate.doing(func() { contains(alice.get(cardPath), `"signatures"`) })},
		{"Serve the card, 0.3", gate.doing(func() { contains(old.get(cardPath), `"preferredTransport"`) })},
		{"Serve the extended card", gate.doing(func() { contains(alice.rpc("GetExtendedAgentCard", "{}"), "tickets/escalate") })},
		{"Serve the keys", gate.doing(func() { contains(alice.get(app.JWKSPath), `"kid"`) })},
	}
}

// rewriting shows what is saved by a skill that passes its message's parts on.
func (b *bench) rewriting(probe string) []feature {
	gate := b.dev(probe, project{config: configHead + triage + "      - {id: text/rewrite, public: true}\n", policy: supportMayDo})
	alice, text := b.alice(gate.url), prose(64<<10)
	return []feature{
		{"Send 64 KiB to a skill that returns the same part", gate.doing(alice.echoing(text))},
		{"Send 64 KiB to a skill that returns as much new text", gate.doing(alice.echoing(text.naming("text/rewrite")))},
	}
}

// notifying returns what sends a message, and waits for a webhook to hear that it is completed.
func (b *bench) notifying(c *client, p payload) func() {
	completed := make(chan []byte, 1)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if event, _ := io.ReadAll(r.Body); bytes.Contains(event, []byte("TASK_STATE_COMPLETED")) {
			completed <- event
		}
	}))
	b.cleanup(webhook.Close)
	p.request = fmt.Sprintf(`"configuration":{"taskPushNotificationConfig":{"url":%q}},`, webhook.URL)
	return func() {
		id := c.echo(p).ID
		select {
		case event := <-completed:
			contains(event, id)
		case <-time.After(20 * time.Second):
			expect(false, "the webhook did not hear of the task's end")
		}
	}
}

// background runs a task in the worker, and follows it to its end.
func background(c *client) {
	count := skill("text/count", `{"to":2,"delayMs":20}`)
	count.request = `"configuration":{"returnImmediately":true},`
	id := c.send(count).ID
	c.rpc("SubscribeToTask", byID(id)) // It is refused if the task has ended already.
	c.task(id).in("COMPLETED")
}
