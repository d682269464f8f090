package cli

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
)

// callerFlags say who calls.
type callerFlags struct {
	Token    string   `group:"Connection" help:"An access token, agent key or session. The variable keeps it out of the process list." env:"A2AGATE_TOKEN"`
	As       string   `group:"Connection" help:"Call the local server as this person." placeholder:"NAME"`
	Group    []string `group:"Connection" help:"A group of the --as person." placeholder:"G"`
	dataFlag `group:"Connection"`
}

// remoteFlags say which stack is called, and by whom.
type remoteFlags struct {
	URL string `group:"Connection" help:"The stack: by default the last one signed in to, else the local server." env:"A2AGATE_URL" placeholder:"URL"`
	callerFlags
}

// connect returns a client of the chosen stack. Its credential may be empty.
func (f *remoteFlags) connect(ctx context.Context) (*iamapi.Client, error) {
	address := f.URL
	if address == "" && f.As == "" {
		saved, err := findLogin("")
		if err != nil {
			return nil, err
		} else if saved != nil {
			address = saved.URL
		}
	}
	if address == "" {
		running, _ := os.ReadFile(filepath.Join(f.Data, urlFile)) // absent unless a server runs there
		address = cmp.Or(string(running), "http://"+usualAddress)
	}
	return f.connectTo(ctx, address)
}

func (f *callerFlags) connectTo(ctx context.Context, address string) (*iamapi.Client, error) {
	base, err := parseBase(address)
	if err != nil {
		return nil, err
	}
	client := iamapi.NewClient(base.String(), strings.TrimSpace(f.Token))
	switch {
	case f.As == "" && len(f.Group) > 0:
		return nil, exitf(exitUsage, "--group needs --as; a real token carries its own groups")
	case f.As != "" && !isLoopback(base.Hostname()):
		return nil, exitf(exitUsage, "--as works on the local server only; for %s, run `a2agate login`", base)
	case f.As != "":
		if _, err := os.Stat(f.Data); err != nil {
			return nil, exitf(exitUsage, "--as needs the local server's data folder, and there is no %s; run this where `a2agate dev` runs, or give --data", f.Data)
		}
		client.Credential, err = f.mint(&identity.Caller{Subject: f.As, Groups: f.Group})
	case client.Credential == "":
		var saved *login
		if saved, err = findLogin(client.BaseURL); saved != nil {
			client.Credential, err = saved.accessToken(ctx)
		}
	}
	return client, err
}

// parseBase reads the URL of a stack or an agent. Credentials are sent there, so it must be secure.
func parseBase(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || !config.SecureURL(u) || u.RawQuery+u.Fragment != "" {
		return nil, exitf(exitUsage, "write the URL like https://example.com/live, with no user or query; http is for loopback only")
	}
	u.Host = strings.ToLower(u.Host)
	if u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return u, nil
}

// sameOrigin takes localhost for 127.0.0.1, which is how the local server names itself.
func sameOrigin(a, b string) bool {
	origin := func(u *url.URL) [3]string {
		if u.Hostname() == "localhost" {
			return [3]string{u.Scheme, "127.0.0.1", u.Port()}
		}
		return [3]string{u.Scheme, u.Hostname(), u.Port()}
	}
	first, err := parseBase(a)
	if err != nil {
		return false
	}
	second, err := parseBase(b)
	return err == nil && origin(first) == origin(second)
}

// directClient follows no redirect, which could take a credential elsewhere, and
// has no time limit, for streams.
func directClient() *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}
