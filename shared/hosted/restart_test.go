package hosted_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/simulation/cluster"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/hosted"
)

func TestALocalStackFinishesAndNotifiesAfterARestart(t *testing.T) {
	r, dir, posts := &rig{T: t}, t.TempDir(), make(chan gatetest.Answer, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		posts <- gatetest.Answer{Header: request.Header, Body: body}
	}))
	defer receiver.Close()
	project := app.Project{Skills: hosted.Skills{"count": hosted.Func(r.count)}, Files: gatetest.Files(`
organization: {id: acme, name: Acme}
push: {allowHosts: [127.0.0.1]}
agents:
  - {id: test, root: true, sponsor: alice, anonymous: allow, skills: [{id: count, public: true}]}
`, "")}
	start := func() (*local.Data, *local.Server) {
		data, err := local.Open(dir, time.Now)
		if err != nil {
			t.Fatal(err)
		}
		data.Platform.BaseURL = "http://127.0.0.1"
		server, err := local.NewServer(project, data.Platform)
		if err != nil {
			t.Fatal(err)
		}
		return data, server
	}

	data, server := start()
	send := configured(gatetest.Message("count", `{"to":2}`), immediately, `"taskPushNotificationConfig":{"token":"t","url":"`+receiver.URL+`"}`)
	r.want((&cluster.Instance{Handler: server}).Call(t.Context(), "", "SendMessage", send), "result.task.status.state", submitted)
	_ = data.Close()

	data, server = start()
	defer data.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var worker sync.WaitGroup
	defer worker.Wait()
	defer stop()
	worker.Go(func() { _ = data.Work(ctx, server.Worker) })
	var words []string
	for len(words) < 5 && ctx.Err() == nil {
		select {
		case post := <-posts:
			if words = append(words, outline(post)...); post.Header.Get("A2A-Notification-Token") != "t" {
				t.Errorf("the headers were %v", post.Header)
			}
		case <-ctx.Done():
		}
	}
	r.wantWords(words, "SUBMITTED WORKING 1 2 COMPLETED")
}
