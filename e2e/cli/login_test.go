package cli_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// signIn plays the browser: it posts a form to the printed address, and follows the redirect.
func (u *user) signIn(base string, form url.Values) {
	t := u.t
	login := u.start("login", base, "--no-browser", "--port", "0")
	address, err := url.Parse(login.await(`(?m)^(http\S+)\n`))
	must(t, err)
	stray, err := http.Get(address.Query().Get("redirect_uri") + "?code=x&state=wrong")
	must(t, err)
	if stray.Body.Close(); stray.StatusCode != http.StatusBadRequest {
		t.Errorf("a callback with the wrong state got %d", stray.StatusCode)
	}
	page, err := http.PostForm(address.String(), form)
	must(t, err)
	page.Body.Close()
	login.await(`caller +\w+`)
	must(t, login.cmd.Wait())
}

func TestLoginLetsTheOtherCommandsCallThatStack(t *testing.T) {
	t.Parallel()
	_, first := newUser(t).dev()
	_, second := newUser(t).dev()
	u := newUser(t)
	u.run(3, "token").says(`a2agate login`)
	u.signIn(first+"/", url.Values{"name": {"alice"}, "groups": {"support"}})
	u.run(0, "send", "Hello").says(`^Hello`)
	u.run(0, "whoami", "--token", u.run(0, "token").word()).says(`alice`)
	u.run(0, "card", "verify", first).says(`signed in to`)
	u.run(3, "token", "--url", second)
	u.run(3, "token", "--url", first+"/another-stage")

	u.signIn(second, url.Values{"name": {"bob"}})
	u.run(0, "whoami").says(`bob`)
	u.run(0, "whoami", "--url", first).says(`alice`)
	saved := 0
	must(t, filepath.Walk(u.home, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			if saved++; info.Mode() != 0o600 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
		}
		return err
	}))
	if saved != 2 {
		t.Errorf("%d files for two stacks", saved)
	}
	u.run(0, "logout")
	u.run(0, "whoami").says(`alice`)
}

func TestAnEndingTokenIsRefreshed(t *testing.T) {
	t.Parallel()
	var issued atomic.Int32
	stack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch n := issued.Load(); {
		case r.URL.Path == "/iam/v1/login":
			fmt.Fprintf(w, `{"authorizationUrl":"http://%s/authorize","tokenUrl":"http://%[1]s/token","clientId":"c"}`, r.Host)
		case r.URL.Path == "/iam/v1/me":
			fmt.Fprint(w, `{"kind":"person","subject":"alice"}`)
		case r.URL.Path == "/authorize":
			http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+r.FormValue("state"), http.StatusSeeOther)
		case n == 0 || n < 3 && r.FormValue("refresh_token") == fmt.Sprint("r", n):
			fmt.Fprintf(w, `{"access_token":"a%d","refresh_token":"r%[1]d","expires_in":30}`, issued.Add(1))
		default:
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	defer stack.Close()
	u := newUser(t)
	u.signIn(stack.URL, nil)
	u.run(0, "token").says(`^a2\n`)
	u.run(0, "token").says(`^a3\n`)
	u.run(3, "token").says(`has ended`)
}
