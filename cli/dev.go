package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/local"
)

type devCommand struct {
	Config string `help:"The configuration; by default the one built in." type:"path" placeholder:"FILE"`
	Listen string `help:"The address to serve on." default:"127.0.0.1:8080"`
	Data   string `help:"The folder for tasks and keys." default:".a2agate" type:"path"`
}

func (c *devCommand) Run(ctx context.Context, project app.Project) error {
	if c.Config != "" {
		project.Files, project.Config = os.DirFS(filepath.Dir(c.Config)), filepath.Base(c.Config)
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	data, err := local.Open(c.Data, time.Now)
	if err != nil {
		return err
	}
	defer data.Close()
	base := "http://" + listener.Addr().String()
	data.Platform.BaseURL = func() string { return base }
	server, err := local.NewServer(project, data.Platform)
	if err != nil {
		return err
	}
	token, err := data.Issuer.Person("alice", []string{"support"}, tokenLife)
	if err != nil {
		return err
	}
	for _, agent := range server.Stack.Config.Agents {
		fmt.Printf("%s\n  card      %[2]s/.well-known/agent-card.json\n  JSON-RPC  %[2]s/a2a\n", agent.Name, base+agent.Path())
	}
	fmt.Printf("Keys        %s%s\n\nTry it, as alice of the group support:\n\n", base, app.JWKSPath)
	fmt.Printf(`curl %s/a2a -H 'Authorization: Bearer %s' -H 'Content-Type: application/json' -H 'A2A-Version: 1.0' `+
		`-d '{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"hello-1","role":"ROLE_USER","parts":[{"text":"Hello"}]}}}'`+"\n\n",
		base+server.Stack.Config.Agents[0].Path(), token)

	web := &http.Server{Handler: server, ReadHeaderTimeout: 10 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return data.Work(ctx, server.Worker) })
	group.Go(func() error { return web.Serve(listener) })
	<-ctx.Done()
	_ = web.Close()
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
