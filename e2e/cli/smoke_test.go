package cli_test

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app/local"
)

// A fault stands between callers and a stack, and has alice's token.
type fault func(w http.ResponseWriter, r *http.Request, stack http.Handler, alice string)

// behind serves the sample agent through a fault, on the user's data folder.
func (u *user) behind(f fault) string {
	data, err := local.Open(u.dir+"/.a2agate", time.Now)
	must(u.t, err)
	u.t.Cleanup(func() { _ = data.Close() })
	alice, err := data.Issuer.Person("alice", []string{"support"}, time.Hour)
	must(u.t, err)
	web := httptest.NewUnstartedServer(nil)
	data.Platform.BaseURL = "http://" + web.Listener.Addr().String()
	project := agent.Project()
	project.OnError = func(context.Context, error) {}
	stack, err := local.NewServer(project, data.Platform)
	must(u.t, err)
	web.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f(w, r, stack, "Bearer "+alice) })
	web.Start()
	u.t.Cleanup(web.Close)
	return web.URL
}

func noFault(w http.ResponseWriter, r *http.Request, stack http.Handler, _ string) {
	stack.ServeHTTP(w, r)
}

// rewriting holds each answer back until it is whole, and replaces text in it.
func rewriting(old, new string) fault {
	return func(w http.ResponseWriter, r *http.Request, stack http.Handler, _ string) {
		whole := httptest.NewRecorder()
		stack.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(bytes.ReplaceAll(whole.Body.Bytes(), []byte(old), []byte(new)))
	}
}

// asAliceIf gives alice's token to the requests whose credential matches.
func asAliceIf(matches func(authorization string) bool) fault {
	return func(w http.ResponseWriter, r *http.Request, stack http.Handler, alice string) {
		if matches(r.Header.Get("Authorization")) {
			r.Header.Set("Authorization", alice)
		}
		stack.ServeHTTP(w, r)
	}
}

func TestEachSmokeCheckCanFail(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault fault
		says  string
	}{
		"no card":             {func(w http.ResponseWriter, r *http.Request, _ http.Handler, _ string) { http.NotFound(w, r) }, `failed +card.*\nskipped`},
		"an altered card":     {rewriting("Sorts", "Drops"), `failed +signature`},
		"any credential":      {asAliceIf(func(a string) bool { return a != "" }), `failed +refusal +a made-up`},
		"no credential":       {asAliceIf(func(a string) bool { return a == "" }), `failed +refusal +a call with no`},
		"a task that stalls":  {rewriting("STATE_COMPLETED", "STATE_SUBMITTED"), `failed +send`},
		"a buffering proxy":   {rewriting("", ""), `failed +stream .*buffers`},
		"callers are all one": {asAliceIf(func(a string) bool { return strings.HasPrefix(a, "Bearer eyJ") }), `failed +privacy`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			base := u.behind(c.fault)
			u.run(1, asAlice("smoke", base, "--other-token", u.run(0, "token", "bob").word())...).says(c.says)
		})
	}
}

func TestSmokePassesAndSaysWhatItSkipped(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	_, base := u.dev()
	u.run(0, asAlice("smoke", base, "--other-token", u.run(0, "token", "bob").word())...).says(`^(ok .*\n){6}$`)
	u.run(0, asAlice("smoke", base, "--json")...).says(`"check":"privacy","result":"skipped"`)
	u.run(0, asAlice("smoke", strings.Replace(base, "127.0.0.1", "localhost", 1))...)
	u.run(1, "smoke", base).says(`failed +send.*a2agate login`)
}

func TestCardVerifySaysWhatIsProven(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	base, other := u.behind(noFault), newUser(t).behind(noFault)
	u.run(0, "card", "verify", base).says(`Triage \(triage\)`, `Only that this origin signed its own card`)
	u.run(0, "card", "verify", base+"/.well-known/agent.json", "--trust", base, "--json").says(`"trust":"flag"`)
	u.run(1, "card", "verify", base, "--trust", other).says(`refused`)
	u.run(1, "card", "verify", base, "--trust", base+"="+other+"/.well-known/jwks.json").says(`untrusted-key`)
	u.run(1, "card", "verify", base, "--tenant", "another").says(`tenant`)
}
