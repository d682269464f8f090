package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

// stoppedClock returns a clock, and the function that moves it.
func stoppedClock() (now func() time.Time, advance func(time.Duration)) {
	start, elapsed := time.Now().Truncate(time.Second), new(atomic.Int64)
	return func() time.Time { return start.Add(time.Duration(elapsed.Load())) }, func(d time.Duration) { elapsed.Add(int64(d)) }
}

func listed(page gatetest.Answer) (ids []string) {
	for i := 0; ; i++ {
		id := page.Get(fmt.Sprintf("result.tasks.%d.id", i))
		if id == "" {
			return ids
		}
		ids = append(ids, id)
	}
}

func TestListTasksFilters(t *testing.T) {
	t.Parallel()
	now, advance := stoppedClock()
	l := startLab(t, setup{now: now})
	alice := l.Person("alice")
	first := alice.Send("echo", `{}`)
	advance(time.Second)
	second := alice.Send("ask", `{"topic":"x"}`, inContext(first))
	advance(time.Second)
	a, b, c := first.Get(taskID), second.Get(taskID), alice.Send("echo", `{}`).Get(taskID)
	theirs := l.Person("bob").Send("echo", `{}`)

	since := member("statusTimestampAfter", second.Get("result.task.status.timestamp"))
	for filter, ids := range map[string][]string{
		"":                          {c, b, a},
		inContext(first):            {b, a},
		inContext(theirs):           nil,
		member("status", completed): {c, a},
		since:                       {c, b},
		since + "," + member("status", completed) + "," + inContext(first): nil,
	} {
		page := want(t, alice.Call("ListTasks", "{"+filter+"}"), "result.totalSize", fmt.Sprint(len(ids)), "result.tasks.#", fmt.Sprint(len(ids)), "result.pageSize", "50")
		if !slices.Equal(listed(page), ids) {
			t.Errorf("{%s} lists %v, want %v", filter, listed(page), ids)
		}
		want(t, alice.Call("ListTasks", "{"+strings.TrimPrefix(filter+`,"pageSize":1`, ",")+"}"), "result.totalSize", fmt.Sprint(len(ids)))
	}
	want(t, alice.Call("ListTasks", `{}`), "result.tasks.0.artifacts", "", "result.tasks.0.history.#", "1")
	want(t, alice.Call("ListTasks", `{"includeArtifacts":true}`), "result.tasks.0.artifacts.#", "1", "result.tasks.1.artifacts", "[]")
	want(t, alice.Call("ListTasks", `{"historyLength":0}`), "result.tasks.0.id", c, "result.tasks.0.history", "", "result.tasks.1.status.message.parts.0.text", "How many?")
}

func TestCursorsSurviveTiesAndDeletions(t *testing.T) {
	t.Parallel()
	now, advance := stoppedClock()
	l := startLab(t, setup{now: now, options: "retention: 1h"})
	alice := l.Person("alice")
	// This task will be the newest by status, and the first to expire.
	doomed := alice.Send("ask", `{"topic":"x"}`)
	advance(30 * time.Minute)
	var tied []string
	for range 7 {
		tied = append(tied, alice.Send("echo", `{}`).Get(taskID))
	}
	advance(time.Minute)
	alice.Send("ask", `{"answer":1}`, inTask(doomed))

	page := want(t, alice.Call("ListTasks", `{"pageSize":1}`), "result.tasks.0.id", doomed.Get(taskID), "result.totalSize", "8")
	cursor := func() string { return member("pageToken", page.Get("result.nextPageToken")) }
	wantError(t, l.Person("bob").Call("ListTasks", "{"+cursor()+"}"), 200, a2a.InvalidParams, "pageToken")
	wantError(t, alice.Call("ListTasks", "{"+cursor()+","+member("status", failed)+"}"), 200, a2a.InvalidParams, "pageToken")

	advance(40 * time.Minute)
	wantError(t, alice.Call("GetTask", byID(doomed.Get(taskID))), 200, a2a.TaskNotFound, "")
	alice.Send("echo", `{}`)
	var seen []string
	for range 3 {
		page = want(t, alice.Call("ListTasks", `{"pageSize":3,`+cursor()+`}`), "result.totalSize", "8")
		seen = append(seen, listed(page)...)
	}
	if want(t, page, "result.nextPageToken", ""); !slices.Equal(slices.Sorted(slices.Values(seen)), slices.Sorted(slices.Values(tied))) {
		t.Errorf("the pages hold %v, want each of %v once", seen, tied)
	}
}
