package privacy_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

// A stage is a state of a task, and the skill that leaves it there.
type stage struct {
	state a2a.State
	skill string
}

var waiting = stage{a2a.InputRequired, "ask"}

func (w *world) stages(owner *caller) []stage {
	stages := []stage{waiting, {a2a.Working, "hold"}, {a2a.Completed, "finish"}, {a2a.Failed, "fail"}, {a2a.Canceled, "ask"}}
	if w.backend == "hosted" {
		stages = append(stages, stage{a2a.Submitted, "finish"})
	}
	if w.option == refuseWithTask {
		stages = append(stages, stage{a2a.Rejected, "denied"})
		if owner.name == "alice's delegate" {
			stages = append(stages, stage{a2a.AuthRequired, "risky"})
		}
	}
	return stages
}

// ids are all that could name one task, or something of it.
type ids struct{ task, context, message, push, page string }

// absent returns ids of the same form that name nothing.
func (i ids) absent() ids {
	flip := func(id string) string { return "00000000" + id[8:] }
	return ids{flip(i.task), flip(i.context), flip(i.message), flip(i.push), flip(i.page)}
}

func (w *world) fill(r request, i ids, own string) request {
	for name, id := range map[string]string{
		"$task": i.task, "$context": i.context, "$message": i.message, "$push": i.push, "$page": i.page,
		"$own": own, "$new": w.newID(), "$url": w.webhook,
	} {
		r.path, r.body = strings.ReplaceAll(r.path, name, id), strings.ReplaceAll(r.body, name, id)
	}
	return r
}

func (w *world) start(c *caller, skill, members string) gatetest.Answer {
	w.Helper()
	return w.call(c, a2a.SendMessage, strings.Replace("{"+message(skill, members)+"}", "$new", w.newID(), 1))
}

// prepare gives owner a task at a stage, with a push configuration.
func (w *world) prepare(owner *caller, s stage, named bool) ids {
	w.Helper()
	i := ids{message: w.newID(), push: "the-owners-webhook"}
	members := `"messageId":"` + i.message + `"`
	if named && w.option == clientContexts {
		members += `,"contextId":"` + w.newID() + `"`
	}
	send := fmt.Sprintf(`{%s,"configuration":{"returnImmediately":%t}}`, message(s.skill, members), s.state == a2a.Submitted)
	if s.state == a2a.Working && w.backend == "hosted" {
		w.holding.Go(func() { w.do(owner, rpc("SendMessage", send)) })
		i.task = <-w.held
	} else {
		i.task = w.call(owner, a2a.SendMessage, send).Get("result.task.id")
	}
	w.call(owner, a2a.CreatePushConfig, fmt.Sprintf(`{"taskId":%q,"id":%q,"url":%q,"token":"the-owners-token"}`, i.task, i.push, w.webhook))
	last := a2a.GetTask
	if s.state == a2a.Canceled {
		last = a2a.CancelTask
	}
	task := w.call(owner, last, `{"id":"`+i.task+`"}`)
	if task.Get("result.status.state") != s.state.String() {
		w.Fatalf("got %v, want a task that is %v", task, s.state)
	}
	i.context = task.Get("result.contextId")
	return i
}

func (w *world) pageToken(owner *caller) string {
	return w.call(owner, a2a.ListTasks, `{"pageSize":1}`).Get("result.nextPageToken")
}

// view is all that an owner can see of a task.
func (w *world) view(owner *caller, i ids) string {
	return whole(w.call(owner, a2a.GetTask, `{"id":"`+i.task+`"}`)) + whole(w.call(owner, a2a.ListPushConfigs, `{"taskId":"`+i.task+`"}`)) +
		whole(w.call(owner, a2a.ListTasks, `{"contextId":"`+i.context+`"}`))
}

func whole(a gatetest.Answer) string { return fmt.Sprintf("%d %v %s", a.Status, a.Header, a.Body) }

// eachPlace goes through the places that the world has.
func (w *world) eachPlace(visit func(a2a.Op, place)) {
	for _, op := range a2a.Ops() {
		for _, p := range operations[op].places {
			if p.option == "" || p.option == w.option {
				visit(op, p)
			}
		}
	}
}

func TestAnotherCallersIDsLookLikeNoIDs(t *testing.T) {
	everywhere(t, func(w *world) {
		owned := map[*caller][]ids{}
		for _, pair := range pairs {
			if owner := w.callers[pair.owner]; owned[owner] == nil {
				for n, s := range w.stages(owner) {
					owned[owner] = append(owned[owner], w.prepare(owner, s, n%2 == 1))
				}
				for n := range owned[owner] {
					owned[owner][n].page = w.pageToken(owner)
				}
			}
		}
		views := func() (all []string) {
			for _, name := range slices.Sorted(maps.Keys(w.callers)) {
				for _, i := range owned[w.callers[name]] {
					all = append(all, w.view(w.callers[name], i))
				}
			}
			return all
		}
		before := views()
		for turn, pair := range pairs {
			stranger, tasks := w.callers[pair.stranger], owned[w.callers[pair.owner]]
			own := w.start(stranger, "ask", "").Get("result.task.id")
			w.eachPlace(func(op a2a.Op, p place) {
				goesAhead := p.rule == ownName || p.rule != unknown && w.option == clientContexts && stranger.credential != ""
				for _, r := range p.requests(op) {
					// The stages take turns where requests are slow: those that make
					// tasks, and all of them under the race detector.
					turn++
					switch inTurn := tasks[turn%len(tasks)]; {
					case goesAhead:
						w.wantOnlyAName(stranger, r, inTurn, own)
					case raceDetector:
						w.wantUnknown(stranger, r, []ids{inTurn}, own)
					default:
						w.wantUnknown(stranger, r, tasks, own)
					}
				}
			})
		}
		for n, after := range views() {
			if after != before[n] {
				w.Errorf("an owner saw\n%s\nand now sees\n%s", before[n], after)
			}
		}
	})
}

// wantUnknown wants no effect, and the very answer that ids of nothing get.
func (w *world) wantUnknown(stranger *caller, r request, tasks []ids, own string) {
	effects := w.effects.Load()
	absent := w.do(stranger, w.fill(r, tasks[0].absent(), own))
	body := string(absent.Body)
	// Any other refusal, such as of the credential, would prove nothing.
	if !slices.ContainsFunc([]string{a2a.NoTask().Message, a2a.NoConversation().Message, "not the conversation of", "not a nextPageToken", `"totalSize":0`},
		func(text string) bool { return strings.Contains(body, text) }) {
		w.Fatalf("%s, %+v: ids of nothing got %v", stranger.name, r, absent)
	}
	want := whole(absent)
	for _, i := range tasks {
		if got := whole(w.do(stranger, w.fill(r, i, own))); got != want || w.effects.Load() != effects {
			w.Fatalf("%s, %+v: %d effects\n got %s\nwant %s", stranger.name, r, w.effects.Load()-effects, got, want)
		}
	}
}

var anyID = regexp.MustCompile(`"(id|taskId|contextId|messageId|timestamp)":"[^"]*"`)

// wantOnlyAName wants the answer that ids of nothing get, but for its ids and times.
func (w *world) wantOnlyAName(stranger *caller, r request, i ids, own string) {
	got, want := w.do(stranger, w.fill(r, i, own)), w.do(stranger, w.fill(r, i.absent(), own))
	// Only a configuration that the stranger lacks may be missed.
	refused := failed(got) && !strings.Contains(string(got.Body), "push configuration") && !strings.Contains(string(got.Body), a2a.NoTask().Message)
	if refused || strings.Contains(string(got.Body), i.task) || anyID.ReplaceAllString(whole(got), "$1") != anyID.ReplaceAllString(whole(want), "$1") {
		w.Fatalf("%s, %+v:\n got %s\nwant %s", stranger.name, r, whole(got), whole(want))
	}
}

// Without this, a cell of the matrix could pass by being malformed.
func TestTheOwnersSameRequestsSucceed(t *testing.T) {
	everywhere(t, func(w *world) {
		owner := w.callers["alice"]
		w.start(owner, "finish", "")
		w.eachPlace(func(op a2a.Op, p place) {
			var i ids
			for n, r := range p.requests(op) {
				if n == 0 || op == a2a.CancelTask || op == a2a.DeletePushConfig {
					i = w.prepare(owner, waiting, op == a2a.SendMessage)
					i.page = w.pageToken(owner)
				}
				effects := w.effects.Load()
				answer := w.do(owner, w.fill(r, i, i.task))
				if failed(answer) || strings.Contains(string(answer.Body), `"totalSize":0`) {
					w.Errorf("%+v: %v", r, answer)
				}
				repeats := p.fields == "Message.ID"
				if repeats && !strings.Contains(string(answer.Body), i.task) {
					w.Errorf("%+v did not find its first task: %v", r, answer)
				}
				if changes := op.Sends() && !repeats || op == a2a.CancelTask || op == a2a.DeletePushConfig; changes && w.effects.Load() == effects {
					w.Errorf("%+v had no effect that the matrix would notice", r)
				}
			}
		})
	})
}

func TestOfAnyTwoCallersOnlyAnAdministratorReachesTheOther(t *testing.T) {
	everywhere(t, func(w *world) {
		tasks := map[*caller]string{}
		for _, c := range w.callers {
			tasks[c] = w.start(c, "ask", "").Get("result.task.id")
		}
		for _, c := range w.callers {
			list := string(w.call(c, a2a.ListTasks, `{}`).Body)
			for owner, task := range tasks {
				inGlobex := strings.HasPrefix(owner.name, "globex")
				administers := owner.agent == c.agent && (c.name == "acme's administrator" && !inGlobex || c.name == "globex's administrator" && inGlobex)
				if answer := w.do(c, rpc("GetTask", `{"id":"`+task+`"}`)); failed(answer) == (c == owner || administers) {
					w.Errorf("%s got the task of %s: %v", c.name, owner.name, answer)
				}
				if strings.Contains(list, task) != (c == owner && c.credential != "") {
					w.Errorf("the task of %s is %s, and %s lists %s", owner.name, task, c.name, list)
				}
			}
		}
	})
}
