package privacy_test

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A trustingServer speaks either version, and shows and changes whatever it is
// asked to. A new task tells what else is in its conversation.
type trustingServer struct {
	calls *atomic.Int64

	mu            sync.Mutex
	tasks         map[string]*a2a.Task
	byMessage     map[string]*a2a.Task
	conversations map[string]int
	configs       map[string]map[string]*a2a.PushConfig
}

func newTrustingServer(calls *atomic.Int64) *trustingServer {
	return &trustingServer{
		calls: calls, tasks: map[string]*a2a.Task{}, byMessage: map[string]*a2a.Task{},
		conversations: map[string]int{}, configs: map[string]map[string]*a2a.PushConfig{},
	}
}

func (s *trustingServer) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w.Result(), nil
}

func (s *trustingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet { // which asks for the card
		s.calls.Add(1)
	}
	var req a2a.Request
	if r.Method != http.MethodPost || req.ParseRPC(must(io.ReadAll(r.Body))) != nil {
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	answer, _ := req.AppendError(nil, a2a.NoTask())
	if result := s.answer(&req); result != nil {
		answer = req.AppendResult(nil, result)
	}
	if req.Op.Streams() {
		w.Header().Set("Content-Type", "text/event-stream")
		answer = fmt.Appendf(nil, "data: %s\n\n", answer)
	}
	_, _ = w.Write(answer)
}

func (s *trustingServer) answer(req *a2a.Request) a2a.Result {
	task := s.tasks[req.TaskID]
	if req.Op.Sends() {
		task = s.receive(task, req.Message)
	}
	if task == nil {
		return nil
	}
	if push := req.Push; push != nil {
		push.TaskID = cmp.Or(push.TaskID, task.ID)
		s.configs[push.TaskID][push.ID] = push
	}
	configs := s.configs[task.ID]
	switch req.Op {
	case a2a.CancelTask:
		task.Status.State = a2a.Canceled
	case a2a.CreatePushConfig:
		return req.Push
	case a2a.GetPushConfig:
		if configs[req.PushID] == nil {
			return nil
		}
		return configs[req.PushID]
	case a2a.ListPushConfigs:
		return &a2a.PushConfigList{Configs: slices.SortedFunc(maps.Values(configs), func(a, b *a2a.PushConfig) int { return cmp.Compare(a.ID, b.ID) })}
	case a2a.DeletePushConfig:
		delete(configs, req.PushID)
		return a2a.Deleted{}
	}
	return task
}

func (s *trustingServer) receive(task *a2a.Task, message *a2a.Message) *a2a.Task {
	if repeated := s.byMessage[message.ID]; repeated != nil {
		return repeated
	}
	if task == nil {
		id := fmt.Sprintf("upstream-task-%08d", len(s.tasks))
		task = &a2a.Task{ID: id, ContextID: cmp.Or(message.ContextID, fmt.Sprintf("upstream-talk-%08d", len(s.tasks)))}
		task.Metadata = fmt.Appendf(nil, `{"earlierTasks":%d}`, s.conversations[task.ContextID])
		s.conversations[task.ContextID]++
		s.tasks[id], s.configs[id] = task, map[string]*a2a.PushConfig{}
	}
	states := map[string]a2a.State{"ask": a2a.InputRequired, "hold": a2a.Working, "fail": a2a.Failed, "finish": a2a.Completed}
	task.Status = a2a.Status{State: states[message.Text()], Time: time.Unix(1e9+int64(len(s.byMessage)), 0)}
	task.History, s.byMessage[message.ID] = append(task.History, message), task
	return task
}
