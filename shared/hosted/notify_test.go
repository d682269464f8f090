package hosted_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/config"
)

const (
	hook       = `"url":"https://hooks.test/a","token":"secret-1","authentication":{"scheme":"Bearer","credentials":"secret-2"}`
	oldHook    = `"url":"https://hooks.test/a","token":"secret-1","authentication":{"schemes":["Bearer"],"credentials":"secret-2"}`
	inlineHook = `"taskPushNotificationConfig":{` + hook + `}`
)

// A webhook notes what it is sent.
type webhook struct {
	mu       sync.Mutex
	attempts []time.Duration
	bodies   []gatetest.Answer
	configs  []a2a.PushConfig
}

func (r *rig) webhook(downFor time.Duration) *webhook {
	w, start := new(webhook), time.Now()
	r.Webhook = func(config *a2a.PushConfig, body gatetest.Answer) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.attempts = append(w.attempts, time.Since(start)); time.Since(start) < downFor {
			return errOutage
		}
		w.bodies, w.configs = append(w.bodies, body), append(w.configs, *config)
		return nil
	}
	return w
}

// after waits, and outlines what has been delivered.
func (w *webhook) after(d time.Duration) (words []string) {
	time.Sleep(d)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, body := range w.bodies {
		words = append(words, outline(body)...)
	}
	return words
}

func TestPushConfigurations(t *testing.T) {
	for _, wire := range []struct{ create, get, list, remove, config, one, all, shown, listed string }{
		{
			"CreateTaskPushNotificationConfig", "GetTaskPushNotificationConfig", "ListTaskPushNotificationConfigs", "DeleteTaskPushNotificationConfig",
			`{"taskId":%q,"id":"h",` + hook + `}`, `{"taskId":%q,"id":"h"}`, `{"taskId":%q}`, "result.", "result.configs.0.",
		},
		{
			"tasks/pushNotificationConfig/set", "tasks/pushNotificationConfig/get", "tasks/pushNotificationConfig/list", "tasks/pushNotificationConfig/delete",
			`{"taskId":%q,"pushNotificationConfig":{"id":"h",` + oldHook + `}}`, `{"id":%q,"pushNotificationConfigId":"h"}`, `{"id":%q}`,
			"result.pushNotificationConfig.", "result.0.pushNotificationConfig.",
		},
	} {
		run(t, wire.create, func(r *rig) {
			w, id := r.webhook(0), r.queue("count", `{"to":2,"delayMs":10000}`)
			call := func(caller, method, params string) gatetest.Answer {
				return r.b.Call(r.Context(), caller, method, fmt.Sprintf(params, id))
			}
			r.want(call("alice", wire.create, strings.Replace(wire.config, "https", "http", 1)), "error.code", "-32602")
			r.want(call("alice", wire.create, wire.config), wire.shown+"id", "h")
			for method, params := range map[string]string{wire.create: wire.config, wire.get: wire.one, wire.list: wire.all, wire.remove: wire.one} {
				r.want(call("bob", method, params), "error.code", "-32001")
			}
			r.want(call("operator", "GetTask", `{"id":%q}`), "result.id", id)
			for method, params := range map[string]string{wire.get: wire.one, wire.list: wire.all, wire.remove: wire.one, "GetTask": `{"id":%q}`} {
				if answer := call("operator", method, params); strings.Contains(string(answer.Body), "secret") {
					r.Errorf("an administrator's %s gave %s", method, answer)
				}
			}
			r.want(call("alice", wire.get, wire.one), wire.shown+"url", "https://hooks.test/a")
			r.want(call("alice", wire.list, wire.all), wire.listed+"id", "h")

			r.Work(r.a.Worker)
			w.after(15 * time.Second)
			r.want(call("alice", wire.remove, wire.one), "error", "")
			r.want(call("alice", wire.get, wire.one), "error.code", "-32001")
			w.after(time.Minute)
			want := a2a.PushConfig{TaskID: id, ID: "h", URL: "https://hooks.test/a", Token: "secret-1", Scheme: "Bearer", Credentials: "secret-2"}
			if !slices.Equal(w.configs, []a2a.PushConfig{want, want}) {
				r.Errorf("want the start and the first chunk; got %v to %v", w.bodies, w.configs)
			}
		})
	}
	run(t, "a task takes ten", func(r *rig) {
		id := r.queue("count", `{}`)
		for i := range 11 {
			answer := r.call("CreateTaskPushNotificationConfig", fmt.Sprintf(`{"taskId":%q,"id":"%d",%s}`, id, i, hook))
			r.want(answer, "error.code", map[int]string{10: "-32602"}[i])
		}
	})
}

func TestNotifications(t *testing.T) {
	run(t, "1.0 gets every event in order, after a backoff", func(r *rig) {
		w := r.webhook(time.Minute)
		r.Work(r.b.Worker)
		r.queue("count", `{"to":3,"delayMs":700}`, inlineHook)
		r.wantWords(w.after(time.Hour), "SUBMITTED WORKING 1 2 3 COMPLETED")
		for i, at := range w.attempts[1:7] {
			if gap := at - w.attempts[i]; gap < time.Second<<i || gap > time.Second<<i+time.Second {
				r.Errorf("the attempts came at %v", w.attempts)
			}
		}
	})
	run(t, "0.3 gets the whole task", func(r *rig) {
		w := r.webhook(0)
		r.Work(r.b.Worker)
		r.call("message/send", configured(oldMessage(`{"to":3,"delayMs":700}`), `"pushNotificationConfig":{`+oldHook+`}`))
		w.after(time.Minute)
		r.want(w.bodies[0], "kind", "task", "status.state", "working")
		r.want(w.bodies[len(w.bodies)-1], "kind", "task", "status.state", "completed", "artifacts.0.parts.#", "3")
	})
	run(t, "a dead webhook is given up, and no credential is logged", func(r *rig) {
		w, logged := r.webhook(24*time.Hour), make(chan error, 10)
		r.OnError = func(err error) { logged <- err }
		r.Work(r.b.Worker)
		r.call("SendMessage", configured(gatetest.Message("count", `{}`), inlineHook))
		w.after(24 * time.Hour)
		if err := <-logged; len(w.attempts) != 22 || !errors.Is(err, errOutage) || strings.Contains(err.Error(), "secret") {
			r.Errorf("after %d attempts: %v", len(w.attempts), err)
		}
	})
	for name, second := range map[string]string{"repeated": inlineHook, "changed": strings.ReplaceAll(inlineHook, "secret-1", "secret-3")} {
		run(t, "a configuration that is "+name+" keeps its backlog", func(r *rig) {
			w := r.webhook(time.Minute)
			r.Work(r.b.Worker)
			id := r.call("SendMessage", configured(gatetest.Message("count", `{"to":1,"ask":true}`), inlineHook)).Get("result.task.id")
			r.call("SendMessage", configured(gatetest.Message("count", `{"ask":false}`, inTask(id)), second))
			r.wantWords(w.after(time.Hour), "WORKING 1 INPUT_REQUIRED WORKING 1 COMPLETED")
			if !strings.Contains(second, w.configs[0].Token) {
				r.Errorf("the token was %s", w.configs[0].Token)
			}
		})
	}
	run(t, "a crash is notified though nobody reads the task, to a webhook that was slow to be stored", func(r *rig) {
		w, id := r.webhook(0), r.queue("count", `{"to":1,"delayMs":600000}`)
		doomed, down := r.mortal()
		r.Work(func(ctx context.Context, job []byte) error {
			if r.runs.Load() == 0 {
				return doomed.Worker(ctx, job)
			}
			return r.b.Worker(ctx, job)
		})
		time.Sleep(time.Second)
		down.Store(true)
		slow := r.Instance(func(_ cluster.Op, do func() error) error { time.Sleep(3 * time.Second); return do() })
		r.want(slow.Call(r.Context(), "alice", "CreateTaskPushNotificationConfig", `{`+inTask(id)+`,`+hook+`}`), "error", "")
		r.wantWords(w.after(time.Minute), "FAILED")
	})
	run(t, "a conversation has the name that its caller gave it", func(r *rig) {
		w := r.webhook(0)
		r.Work(r.b.Worker)
		r.call("SendMessage", configured(gatetest.Message("count", `{}`, `"contextId":"mine"`), inlineHook))
		w.after(time.Minute)
		r.want(w.bodies[0], "statusUpdate.contextId", "mine")
	}, func(c *cluster.Cluster) { c.Agent.Contexts = config.ClientContexts })
}
