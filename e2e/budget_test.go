package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
)

// The bubble's clock moves only while everything waits, so no timer fires because
// the machine is slow, and the counts are exact.
func TestStoreRoundTripsStayInBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		data, err := local.Open(t.TempDir(), time.Now)
		must(t, err)
		defer data.Close()
		meter := &tabletest.Meter{Table: memtable.New(time.Now), Delay: 5 * time.Millisecond}
		data.Platform.Table, data.Platform.BaseURL = meter, "http://127.0.0.1"
		server, err := local.NewServer(agent.Project(), data.Platform)
		must(t, err)
		token, err := data.Issuer.Person("alice", []string{"support"}, time.Hour)
		must(t, err)

		call := func(name string, budget int, method, params string) gatetest.Answer {
			answer := callInProcess(server, token, method, params)
			usage := meter.Take()
			t.Logf("%s: %+v", name, usage)
			if usage.RoundTrips == 0 || usage.RoundTrips > budget || !strings.Contains(string(answer.Body), completed) {
				t.Errorf("%s took %d round trips, of %d allowed, and answered %.300s", name, usage.RoundTrips, budget, answer.Body)
			}
			return answer
		}
		for _, size := range []int{200, 64 << 10} {
			name := fmt.Sprint(size, " bytes")
			sent := call("SendMessage of "+name, 2, "SendMessage", message(name, `"parts":[{"text":"`+strings.Repeat("x", size)+`"}]`))
			call("GetTask of "+name, 1, "GetTask", byID(sent.Get(taskID)))
		}
		streamed := call("100 chunks", 4, "SendStreamingMessage", gatetest.Message("text/count", `{"to":100}`))
		if chunks := strings.Count(string(streamed.Body), `"artifactUpdate"`); chunks != 100 {
			t.Errorf("%d chunks were streamed", chunks)
		}
	})
}

func TestAQuickSkillIsIndexedOnceAndASlowRunIsStillListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		data, err := local.Open(t.TempDir(), time.Now)
		must(t, err)
		defer data.Close()
		meter := &tabletest.Meter{Table: memtable.New(time.Now), Delay: time.Millisecond}
		data.Platform.Table, data.Platform.BaseURL = meter, "http://127.0.0.1"
		project := agent.Project()
		project.Skills["text/echo"] = hosted.Func(func(_ context.Context, _ *hosted.Call, in struct{ Seconds int }) (hosted.None, error) {
			time.Sleep(time.Duration(in.Seconds) * time.Second)
			return hosted.None{}, nil
		})
		server, err := local.NewServer(project, data.Platform)
		must(t, err)
		token, err := data.Issuer.Person("alice", []string{"support"}, time.Hour)
		must(t, err)
		call := func(method, params string) gatetest.Answer { return callInProcess(server, token, method, params) }

		for _, units := range []float64{5, 3} {
			call("SendMessage", gatetest.Message("text/echo", `{"Seconds":0}`))
			if got := meter.Take().WriteUnits; got != units {
				t.Errorf("a send took %v write units, want %v", got, units)
			}
		}
		go call("SendMessage", gatetest.Message("text/echo", `{"Seconds":1}`))
		time.Sleep(100 * time.Millisecond)
		want(t, call("ListTasks", `{"status":"TASK_STATE_WORKING"}`), "result.totalSize", "1")
		time.Sleep(time.Second)
	})
}

func callInProcess(server http.Handler, token, method, params string) gatetest.Answer {
	r := httptest.NewRequest(http.MethodPost, "/a2a", strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)))
	r.Header.Set("Authorization", "Bearer "+token)
	w := httptest.NewRecorder()
	server.ServeHTTP(w, r)
	return gatetest.Answer{Status: w.Code, Body: w.Body.Bytes()}
}
