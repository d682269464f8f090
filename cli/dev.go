package cli

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/audit"
)

const (
	usualAddress = "127.0.0.1:8080"
	// urlFile, in the data folder, tells the other commands where the server is.
	urlFile     = "url"
	reloadEvery = 250 * time.Millisecond
)

type dataFlag struct {
	Data string `help:"The local server's folder for tasks and keys." default:".a2agate" env:"A2AGATE_DATA" placeholder:"DIR"`
}

type devCommand struct {
	configFlag
	Listen string `help:"The address to serve on." default:"127.0.0.1:8080"`
	dataFlag
}

func (*devCommand) Help() string {
	return `It prints a line for each decision, and reloads the configuration and the policy when they are saved. Skills are Go code: restart it after changing those.

    a2agate dev
    a2agate dev --config staging/gate.yaml --listen 127.0.0.1:9090`
}

func (c *devCommand) Run(ctx context.Context, project app.Project, out *output) error {
	// The server keeps almost nothing in memory, so it would collect garbage every
	// few requests. These bytes raise the threshold, and are never touched.
	defer runtime.KeepAlive(make([]byte, 16<<20))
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
	address := *listener.Addr().(*net.TCPAddr)
	exposed := !address.IP.IsLoopback()
	if exposed {
		out.note("warning: listening on %s, which other machines can reach. This server is for development: tokens and messages travel in plain HTTP.", address.String())
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	base := "http://" + address.String()
	data.Platform.BaseURL = base
	data.Platform.Audit = func(ctx context.Context, record audit.Record) {
		if out.json {
			var line bytes.Buffer
			audit.NewLog(&line, "").Write(ctx, record)
			_ = out.value(jsontext.Value(line.Bytes())) // a closed output must not fail the request
		} else {
			fmt.Fprintln(out.stdout, record.String()) // which is safe for a terminal
		}
	}
	live := &reloader{flag: &c.configFlag, project: c.locate(project), platform: data.Platform}
	if err := live.load(); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.Data, urlFile), []byte(base), 0o600); err != nil {
		return err
	}
	defer os.Remove(filepath.Join(c.Data, urlFile))
	if err := c.welcome(ctx, out, live.Load().Stack, data.Issuer); err != nil {
		return err
	}

	web := &http.Server{Handler: guardHost(live, exposed), ReadHeaderTimeout: 10 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return data.Work(ctx, func(ctx context.Context, body []byte) error { return live.Load().Worker(ctx, body) })
	})
	group.Go(func() error { return web.Serve(listener) })
	live.watch(ctx, out)
	_ = web.Close()
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guardHost refuses every name but localhost. The local issuer signs in whoever
// asks, so a web page whose own name is made to resolve here must get nothing.
func guardHost(next http.Handler, exposed bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); isLoopback(host) || exposed && err == nil {
			next.ServeHTTP(w, r)
			return
		}
		http.Error(w, "The local server answers to localhost and its IP address only.", http.StatusMisdirectedRequest)
	})
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// A reloader serves the last configuration that was good. Requests under way
// finish on the server that took them, and all servers share one store.
type reloader struct {
	atomic.Pointer[local.Server]
	flag     *configFlag
	project  app.Project
	platform app.Platform
	files    *recordedFS
}

func (r *reloader) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.Load().ServeHTTP(w, request)
}

func (r *reloader) load() error {
	project := r.project
	r.files = &recordedFS{FS: project.Files, seen: map[string][]byte{}}
	project.Files = r.files
	server, err := local.NewServer(project, r.platform)
	if err == nil {
		r.Store(server)
	}
	return r.flag.placed(err)
}

// watch returns when ctx ends.
func (r *reloader) watch(ctx context.Context, out *output) {
	for tick := time.Tick(reloadEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if !r.files.changed() {
			continue
		}
		if err := r.load(); err != nil {
			out.note("%v\nStill serving the last good configuration.", err)
		} else {
			out.note("Reloaded %s.", r.flag.name())
		}
	}
}

// A recordedFS remembers what was read from it, and what was missing.
type recordedFS struct {
	fs.FS
	mu   sync.Mutex
	seen map[string][]byte
}

func (f *recordedFS) ReadFile(name string) ([]byte, error) {
	content, err := fs.ReadFile(f.FS, name)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen[name] = bytes.Clone(content)
	return content, err
}

func (f *recordedFS) changed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, before := range f.seen {
		if now, _ := fs.ReadFile(f.FS, name); !bytes.Equal(now, before) || (now == nil) != (before == nil) {
			return true
		}
	}
	return false
}
