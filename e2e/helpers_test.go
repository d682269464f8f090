// Package e2e_test calls whole stacks over HTTP, as their users do.
package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
)

const labConfig = `
organization: {id: acme, name: Acme}
policy: policy.cedar
agents:
  - {id: other, sponsor: alice, skills: [{id: echo, public: true}]}
  - id: lab
    root: true
    sponsor: alice
    taskAdminAction: operate
    skills:
      - {id: echo, public: true}
      - {id: ask, public: true}
      - {id: hold, public: true}
      - {id: try, public: true}
      - {id: images, public: true, inputModes: ["image/*"]}
      - {id: guarded, action: use, scopes: [read, write]}
      - {id: people, action: use}
      - {id: clients, scopes: [read]}
      - {id: queue, action: work, resource: {type: queue, id: support}}
      - {id: broken, action: broken}
`

const labPolicy = `
permit (principal in Group::"staff", action in [Action::"use", Action::"broken"], resource);
permit (principal in Group::"staff", action == Action::"work", resource == queue::"support") when { context.tenant == "acme" };
permit (principal in Group::"operators", action == Action::"operate", resource);
forbid (principal, action == Action::"broken", resource) when { principal.missing };
`

// A lab is a stack whose skills, store and faults a test can watch.
type lab struct {
	*gatetest.Server
	table.Table

	// runs counts the skills that started, and writes the changes to the table.
	runs, writes atomic.Int64
	// readsFail and writesFail take the table down.
	readsFail, writesFail atomic.Bool
	// The skill hold sends its task's id on held, and then waits for release.
	held    chan string
	release chan struct{}

	mu     sync.Mutex
	faults []string
}

// A setup says how a lab differs from the usual one.
type setup struct {
	// options are lines of the agent's configuration, and issuers the stack's.
	options, issuers string
	// try is the code of the skill of that name.
	try     func(context.Context, *hosted.Call) (any, error)
	project func(*app.Project)
	now     func() time.Time
}

type question struct {
	Topic  string `json:"topic"`
	Answer int64  `json:"answer,omitzero"`
}

func startLab(t *testing.T, s setup) *lab {
	t.Helper()
	if s.now == nil {
		s.now = time.Now
	}
	l := &lab{Table: memtable.New(s.now), held: make(chan string, 32), release: make(chan struct{})}
	config := labConfig
	for line := range strings.Lines(s.options) {
		config += "    " + line
	}
	project := app.Project{
		Files: gatetest.Files(config+"\n"+s.issuers, labPolicy), Skills: l.skills(s),
		Table: func(table.Table) table.Table { return l },
	}
	project.OnError = func(_ context.Context, err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.faults = append(l.faults, err.Error())
	}
	if s.project != nil {
		s.project(&project)
	}
	l.Server = gatetest.Start(t, project, func(p *app.Platform) { p.Now = s.now })
	t.Cleanup(func() { close(l.release) })
	return l
}

func (l *lab) skills(s setup) hosted.Skills {
	counted := func(code func(context.Context, *hosted.Call) (any, error)) hosted.Skill {
		return hosted.Func(func(ctx context.Context, call *hosted.Call, _ hosted.None) (any, error) {
			l.runs.Add(1)
			return code(ctx, call)
		})
	}
	skills := hosted.Skills{
		"try":  counted(s.try),
		"echo": counted(func(_ context.Context, call *hosted.Call) (any, error) { return call.Message.Parts, nil }),
		"hold": counted(func(ctx context.Context, call *hosted.Call) (any, error) {
			l.held <- call.TaskID
			select {
			case <-l.release:
				return "released", nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}),
		"ask": hosted.Func(func(_ context.Context, _ *hosted.Call, in question) (question, error) {
			if l.runs.Add(1); in.Answer == 0 {
				return in, hosted.NeedInput("How many?")
			}
			return in, nil
		}),
	}
	for _, id := range []string{"images", "guarded", "people", "clients", "queue", "broken", "unlisted"} {
		skills[id] = counted(func(ctx context.Context, call *hosted.Call) (any, error) {
			history, err := call.History(ctx)
			return fmt.Sprintf("%s for %s after %d: %s", id, call.Caller.Subject, len(history), call.Message.Params()), err
		})
	}
	return skills
}

var errDown = errors.New("the table at 10.0.0.7 is down")

func (l *lab) GetAll(ctx context.Context, keys []table.Key) ([]table.Item, error) {
	if l.readsFail.Load() {
		return nil, errDown
	}
	return l.Table.GetAll(ctx, keys)
}

func (l *lab) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if l.readsFail.Load() {
		return table.Item{}, errDown
	}
	return l.Table.Get(ctx, key)
}

func (l *lab) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	if l.readsFail.Load() {
		return func(yield func(table.Item, error) bool) { yield(table.Item{}, errDown) }
	}
	return l.Table.Query(ctx, query)
}

func (l *lab) Put(ctx context.Context, item table.Item) (table.Version, error) {
	if l.writesFail.Load() {
		return 0, errDown
	}
	l.writes.Add(1)
	return l.Table.Put(ctx, item)
}

func (l *lab) wantFault(t *testing.T, text string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.faults, func(fault string) bool { return strings.Contains(fault, text) }) {
		t.Errorf("OnError heard %q, but not of %q", l.faults, text)
	}
}

// untouched fails the test if do stores or runs anything.
func (l *lab) untouched(t *testing.T, do func()) {
	t.Helper()
	runs, writes := l.runs.Load(), l.writes.Load()
	do()
	if runs, writes = l.runs.Load()-runs, l.writes.Load()-writes; runs != 0 || writes != 0 {
		t.Errorf("%d skills ran and %d items were written", runs, writes)
	}
}

func (l *lab) wantRuns(t *testing.T, runs int64) {
	t.Helper()
	if got := l.runs.Load(); got != runs {
		t.Errorf("%d skills ran, want %d", got, runs)
	}
}

// Paths into an answer to a send.
const (
	taskID    = "result.task.id"
	contextID = "result.task.contextId"
	state     = "result.task.status.state"
	said      = "result.task.status.message.parts.0.text"
	verdict   = "result.task.status.message.parts.1.data"
	output    = "result.task.artifacts.0.parts.0"
	reason    = "error.data.0.reason"
)

const (
	completed     = "TASK_STATE_COMPLETED"
	failed        = "TASK_STATE_FAILED"
	rejected      = "TASK_STATE_REJECTED"
	inputRequired = "TASK_STATE_INPUT_REQUIRED"
	authRequired  = "TASK_STATE_AUTH_REQUIRED"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// want checks pairs of a path and its value.
func want(t *testing.T, answer gatetest.Answer, pairs ...string) gatetest.Answer {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := answer.Get(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q, in %v", pair[0], got, pair[1], answer)
		}
	}
	return answer
}

func wantError(t *testing.T, answer gatetest.Answer, status int, code a2a.Code, says string) {
	t.Helper()
	if answer.Status != status || answer.Get("error.code") != strconv.Itoa(int(code)) || !strings.Contains(string(answer.Body), says) {
		t.Errorf("got %v, want HTTP %d and code %d, saying %q", answer, status, code, says)
	}
}

func member(name, value string) string { return fmt.Sprintf("%q:%q", name, value) }

func byID(id string) string { return "{" + member("id", id) + "}" }

func inTask(sent gatetest.Answer) string { return member("taskId", sent.Get(taskID)) }

func inContext(sent gatetest.Answer) string { return member("contextId", sent.Get(contextID)) }

// message returns the parameters of a send with a chosen messageId and members.
func message(id string, members ...string) string {
	return `{"message":{"role":"ROLE_USER",` + strings.Join(append(members, member("messageId", id)), ",") + `}}`
}

// together makes n calls at once.
func together(n int, call func(i int) gatetest.Answer) []gatetest.Answer {
	answers := make([]gatetest.Answer, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { answers[i] = call(i) })
	}
	group.Wait()
	return answers
}
