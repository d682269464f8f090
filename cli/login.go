package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/oauth2"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

const signInTimeout = 5 * time.Minute

type loginCommand struct {
	URL       string `arg:"" help:"The stack's URL."`
	NoBrowser bool   `help:"Only print the address to open."`
	Port      uint16 `help:"The port of the redirect, http://localhost:PORT/callback, which the issuer must know." default:"8765"`
}

func (*loginCommand) Help() string {
	return `The stack says where its people sign in. Afterwards, the other commands call this stack.

    a2agate login https://abc123.execute-api.eu-west-1.amazonaws.com/live`
}

func (c *loginCommand) Run(ctx context.Context, out *output) error {
	base, err := parseBase(c.URL)
	if err != nil {
		return err
	}
	stack := iamapi.NewClient(base.String(), "")
	saved := &login{URL: stack.BaseURL, SignedInAt: time.Now()}
	if saved.Settings, err = stack.Login(ctx); err != nil {
		return fmt.Errorf("read how to sign in to %s: %w", base, err)
	}
	for _, address := range []string{saved.Settings.AuthorizationURL, saved.Settings.TokenURL} {
		if u, err := url.Parse(address); err != nil || !config.SecureURL(u) {
			return fmt.Errorf("the stack has people sign in at %q, which is not https", address)
		}
	}
	token, err := c.authorize(ctx, out, saved)
	if err != nil {
		return err
	}
	me, err := stack.With(token.AccessToken).Me(ctx)
	if err != nil {
		return fmt.Errorf("the stack does not take the issuer's token: %w", err)
	}
	if err := saved.save(token); err != nil {
		return err
	}
	return showOne(out, signedIn{saved.URL, me}, signedInFields)
}

// authorize runs the authorization code grant, with PKCE.
func (c *loginCommand) authorize(ctx context.Context, out *output, l *login) (*oauth2.Token, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", c.Port))
	if err != nil {
		return nil, fmt.Errorf("%w; is another sign-in waiting?", err)
	}
	ctx, client := l.oauth(ctx)
	client.RedirectURL = fmt.Sprintf("http://localhost:%d/callback", listener.Addr().(*net.TCPAddr).Port)
	state, verifier, answers := rand.Text(), oauth2.GenerateVerifier(), make(chan url.Values, 1)
	web := &http.Server{Handler: callback(state, answers), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }()
	defer web.Close()

	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	if l.Settings.Audience != "" {
		options = append(options, oauth2.SetAuthURLParam("audience", l.Settings.Audience))
	}
	address := client.AuthCodeURL(state, options...)
	out.note("Sign in at:\n\n%s\n", address)
	if !c.NoBrowser {
		openBrowser(address)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(signInTimeout):
		return nil, exitf(exitSignIn, "nobody signed in within %v", signInTimeout)
	case answer := <-answers:
		if answer.Get("code") == "" {
			return nil, exitf(exitSignIn, "the issuer refused: %q", cmp.Or(answer.Get("error_description"), answer.Get("error")))
		}
		return client.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier))
	}
}

// callback passes on the issuer's answer. A request without the state, which any
// web page could make, changes nothing.
func callback(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/callback" || r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the sign-in that a2agate is waiting for.", http.StatusBadRequest)
			return
		}
		const page = "You can close this tab, and go back to the terminal.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush() // the server is about to close
		select {
		case answers <- r.URL.Query():
		default:
		}
	}
}

// openBrowser may fail: the address has been printed.
func openBrowser(address string) {
	switch runtime.GOOS {
	case "darwin":
		_ = exec.Command("open", address).Start()
	case "windows":
		_ = exec.Command("rundll32", "url.dll,FileProtocolHandler", address).Start()
	default:
		_ = exec.Command("xdg-open", address).Start()
	}
}

type logoutCommand struct {
	URL string `arg:"" optional:"" help:"The stack; by default the last one signed in to."`
}

func (c *logoutCommand) Run(out *output) error {
	saved, err := findLogin(c.URL)
	if err != nil {
		return err
	} else if saved == nil {
		return exitf(exitNotFound, "there is no such sign-in")
	}
	path, err := saved.path()
	if err == nil {
		err = os.Remove(path)
	}
	return out.done(err, "Forgot the sign-in to "+saved.URL+".")
}

type whoamiCommand struct{ remoteFlags }

type signedIn struct {
	URL string `json:"url"`
	iamapi.Me
}

func signedInFields(s signedIn) []field {
	return []field{{"stack", s.URL}, {"caller", s.Subject}, {"kind", s.Kind}, {"groups", words(s.Groups)}, {"through", words(s.Chain)}, {"until", moment(s.ExpiresAt)}}
}

func (c *whoamiCommand) Run(ctx context.Context, out *output) error {
	stack, err := c.connect(ctx)
	if err != nil {
		return err
	}
	me, err := stack.Me(ctx)
	return showResult(out, signedInFields)(signedIn{stack.BaseURL, me}, err)
}
