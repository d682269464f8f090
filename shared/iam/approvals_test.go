package iam_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

func TestAnApprovalDoesNotOutlastItsTask(t *testing.T) {
	w := newWorldOf(t, strings.Replace(gateYAML, "refusals: task", "refusals: task\n    retention: 2m", 1), new(hasty).install)
	alice := w.person("alice", "staff")
	patient := w.as(w.assume(w.agent("bot"), ok(alice.Grant(w.ctx, confirming(grant("bot", "*"), "*"))))).At(w.URL + "/agents/patient")
	message := gatetest.Message("docs/write", "{}")
	task := patient.Call("SendMessage", message).Get("result.task.id")
	w.pass(50 * time.Second)
	ok(alice.ApproveConfirmation(w.ctx, ok(alice.Confirmations(w.ctx))[0].ID))
	settled(t, patient, task)
	w.pass(90 * time.Second)
	if again := patient.Call("SendMessage", message); w.runs.Load() != 1 {
		t.Errorf("one approval gave %d runs: %v", w.runs.Load(), again)
	}
}

func TestThePersonSeesWhatEarlierTurnsAdd(t *testing.T) {
	h := newHeld(t)
	unwatched := h.assume(h.bot, ok(h.alice.Grant(h.ctx, grant("bot", "*"))))
	task := `"taskId":"` + h.as(unwatched).Send("docs/write", `{"to":"bob","ask":true}`).Get("result.task.id") + `"`
	h.as(h.session).Send("docs/write", `{"ask":false}`, task)
	shown := ok(h.alice.Confirmations(h.ctx))[0]
	if string(shown.Params) != `{"ask":false,"to":"bob"}` {
		t.Errorf("the person sees %s", shown.Params)
	}
	ok(h.alice.ApproveConfirmation(h.ctx, shown.ID))

	h.as(unwatched).Send("docs/write", `{"to":"eve"}`, task)
	if answer := h.as(h.session).Send("docs/write", `{"ask":false}`, task); outcome(answer) != "CONFIRMATION_REQUESTED" {
		t.Errorf("after the recipient changed: %v", answer)
	}
	h.as(unwatched).Send("docs/write", `{"to":"bob"}`, task)
	if answer := h.as(h.session).Send("docs/write", `{"ask":false}`, task); outcome(answer) != "ok" {
		t.Errorf("as it was approved: %v", answer)
	}
}

func TestAnApprovalBindsTheExtensionsAskedFor(t *testing.T) {
	h := newHeld(t)
	ok(h.alice.ApproveConfirmation(h.ctx, h.ask("{}")))
	forcing := h.as(h.session)
	forcing.Header = http.Header{"A2a-Extensions": {"urn:example:force"}}
	if answer := forcing.Send("docs/write", "{}"); outcome(answer) != "CONFIRMATION_REQUESTED" {
		t.Fatalf("got %v", answer)
	}
	if shown := h.as(h.alice).Do("GET", iamapi.Prefix+"/confirmations", ""); shown.Get("items.0.extensions") != `["urn:example:force"]` {
		t.Errorf("the person sees %v", shown)
	}
}

func TestAnUpstreamGetsAnApprovedMessageOnceAndNothingElse(t *testing.T) {
	var w *world
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(rw, r)
			return
		}
		w.runs.Add(1)
		rw.Header().Set("Content-Type", "application/json")
		fmt.Fprint(rw, `{"jsonrpc":"2.0","id":1,"result":{"message":{"messageId":"r","role":"ROLE_AGENT","parts":[{"text":"done"}]}}}`)
	}))
	defer upstream.Close()
	w = newWorldOf(t, fmt.Sprintf(`%s  - {id: far, sponsor: sam, otherMethods: allow, message: {action: "docs:write"}, upstream: {url: "http://%s", protocol: "1.0"}}`,
		gateYAML, upstream.Listener.Addr()))
	upstream.Start()
	alice := w.person("alice", "staff")
	far := w.as(w.assume(w.agent("bot"), ok(alice.Grant(w.ctx, confirming(grant("bot", "*"), "*"))))).At(w.URL + "/agents/far")

	if answer := far.Call("erase", "{}"); outcome(answer) != "ACCESS_DENIED" || len(w.told()) != 0 {
		t.Errorf("another method, about which nobody is asked: %v", answer)
	}
	const text = `{"message":{"messageId":"m1","role":"ROLE_USER","parts":[{"text":"erase it"}]}}`
	ok(alice.ApproveConfirmation(w.ctx, far.Call("SendMessage", text).Get("error.data.0.metadata.confirmationId")))
	far.Call("SendMessage", text)
	if again := far.Call("SendMessage", text); outcome(again) != "CONFIRMATION_REQUESTED" || w.runs.Load() != 1 {
		t.Errorf("after %d calls of the upstream: %v", w.runs.Load(), again)
	}
}
