package local_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

const (
	verifier = "a-verifier-that-is-at-least-forty-three-characters"
	callback = "http://localhost:8765/callback"
)

// A flow calls a local server's handler directly, so that it can be any peer.
type flow struct {
	http.Handler
	stack *gatetest.Server
	login iamapi.Login
	ahead time.Duration
}

func newFlow(t *testing.T) *flow {
	t.Helper()
	f := &flow{stack: gatetest.Start(t, agent.Project())}
	platform := f.stack.Stack.Platform
	platform.Now = func() time.Time { return time.Now().Add(f.ahead) }
	var err error
	if f.Handler, err = local.NewServer(agent.Project(), platform); err != nil {
		t.Fatal(err)
	} else if f.login, err = iamapi.NewClient(f.stack.URL, "").Login(t.Context()); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *flow) do(r *http.Request) gatetest.Answer {
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return gatetest.Answer{Status: w.Code, Header: w.Header(), Body: w.Body.Bytes()}
}

func request(method, address string, form url.Values) *http.Request {
	r := httptest.NewRequest(method, address, strings.NewReader(form.Encode()))
	r.RemoteAddr = "127.0.0.1:50000"
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (f *flow) authorization(name string, changes url.Values) *http.Request {
	proof := sha256.Sum256([]byte(verifier))
	query := url.Values{
		"response_type": {"code"}, "client_id": {f.login.ClientID}, "redirect_uri": {callback}, "state": {"a&b"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(proof[:])}, "code_challenge_method": {"S256"},
	}
	maps.Copy(query, changes)
	return request(http.MethodPost, f.login.AuthorizationURL+"?"+query.Encode(), url.Values{"name": {name}, "groups": {"support, admins"}})
}

func (f *flow) code(t *testing.T) string {
	t.Helper()
	answer := f.do(f.authorization("bob", nil))
	back, err := url.Parse(answer.Header.Get("Location"))
	if err != nil || back.Query().Get("state") != "a&b" || !strings.HasPrefix(back.String(), callback+"?code=") {
		t.Fatalf("redirected to %v: %v", back, answer)
	}
	return back.Query().Get("code")
}

func (f *flow) exchange(code string, changes url.Values) *http.Request {
	form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "client_id": {f.login.ClientID}, "redirect_uri": {callback}, "code_verifier": {verifier}}
	maps.Copy(form, changes)
	return request(http.MethodPost, f.login.TokenURL, form)
}

func TestCodeGivesThePickedPersonsTokenOnce(t *testing.T) {
	f := newFlow(t)
	code := f.code(t)
	me, err := iamapi.NewClient(f.stack.URL, f.do(f.exchange(code, nil)).Get("access_token")).Me(t.Context())
	if err != nil || fmt.Sprintf("%s %s %s", me.Kind, me.Subject, me.Groups) != "person bob [support admins]" {
		t.Errorf("the token is %+v, %v", me, err)
	}
	if again := f.do(f.exchange(code, nil)); again.Get("error") != "invalid_grant" {
		t.Errorf("a second use: %v", again)
	}
	code, f.ahead = f.code(t), time.Minute
	if late := f.do(f.exchange(code, nil)); late.Get("error") != "invalid_grant" {
		t.Errorf("a minute later: %v", late)
	}
}

func TestWrongExchangeSpendsTheCode(t *testing.T) {
	f := newFlow(t)
	for name, want := range map[string]string{
		"code_verifier": "invalid_grant", "redirect_uri": "invalid_grant", "client_id": "invalid_client", "grant_type": "unsupported_grant_type",
	} {
		code := f.code(t)
		if answer := f.do(f.exchange(code, url.Values{name: {"other"}})); answer.Status != 400 || answer.Get("error") != want {
			t.Errorf("another %s: %v", name, answer)
		} else if answer := f.do(f.exchange(code, nil)); answer.Status != 400 {
			t.Errorf("after another %s: %v", name, answer)
		}
	}
}

func TestBadAuthorizationIsNotRedirected(t *testing.T) {
	f := newFlow(t)
	for _, c := range [][2]string{
		{"redirect_uri", "https://example.com/console"}, {"redirect_uri", "http://localhost.example.com/"}, {"redirect_uri", "http://localhost@example.com/"},
		{"redirect_uri", `http://example.com\@localhost/`}, {"redirect_uri", "javascript://localhost/%0a1"}, {"redirect_uri", "//localhost/"}, {"redirect_uri", ""},
		{"code_challenge_method", "plain"}, {"code_challenge", ""}, {"response_type", "token"}, {"client_id", "other"},
	} {
		if answer := f.do(f.authorization("bob", url.Values{c[0]: {c[1]}})); answer.Status != 400 || !strings.Contains(string(answer.Body), c[0]) {
			t.Errorf("%s=%s: %v", c[0], c[1], answer)
		}
	}
	if answer := f.do(f.authorization(`"><b>@clients`, nil)); answer.Status != 400 || strings.Contains(string(answer.Body), "<b>") {
		t.Errorf("a name that is no person's: %v", answer)
	}
}

func TestSignInAnswersOnlyThisMachine(t *testing.T) {
	f := newFlow(t)
	for name, change := range map[string]func(*http.Request){
		"another peer":   func(r *http.Request) { r.RemoteAddr = "192.0.2.1:50000" },
		"another host":   func(r *http.Request) { r.Host = "rebound.example.com" },
		"a proxy":        func(r *http.Request) { r.Header.Set("X-Forwarded-For", "192.0.2.1") },
		"another site":   func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
		"another port":   func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") },
		"another origin": func(r *http.Request) { r.Header.Set("Origin", "https://example.com") },
	} {
		for _, r := range []*http.Request{f.authorization("bob", nil), f.exchange(f.code(t), nil)} {
			change(r)
			if answer := f.do(r); answer.Status != http.StatusForbidden {
				t.Errorf("%s at %s: %v", name, r.URL.Path, answer)
			}
		}
	}
}

func TestLoginKeepsTheHostNameAndIsDescribedAsPublic(t *testing.T) {
	f := newFlow(t)
	if answer := f.do(request(http.MethodGet, "http://localhost:8080/iam/v1/login", nil)); answer.Get("tokenUrl") != "http://localhost:8080/local/token" {
		t.Errorf("at localhost: %v", answer)
	}
	if got := f.do(request(http.MethodGet, "/iam/v1/openapi.json", nil)).Get("paths./login.get.security"); got != "[]" {
		t.Errorf("its security is %q", got)
	}
}

// A function mounts the API as this does, and under `sam local` has a local issuer too.
func TestFunctionSignsInAtTheConfiguredIssuerOnly(t *testing.T) {
	var fetches atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		name, authorize := strings.Split(r.URL.Path, "/")[1], "https://login.example.com/authorize"
		if name == "script" {
			authorize = "javascript://example.com/"
		}
		fmt.Fprintf(w, `{"issuer":"http://%s/%s","authorization_endpoint":%q,"token_endpoint":"https://login.example.com/token"}`, r.Host, name, authorize)
	}))
	defer issuer.Close()
	for _, c := range []struct {
		name, options string
		status        int
		want          string
		fetches       int64
	}{
		{"plain", "personClients: [web, other]", 200, `"tokenUrl":"https://login.example.com/token","clientId":"web","scopes":["openid"],"audience":"agents"`, 1},
		{"scoped", `personClients: [web], loginScopes: ["api://agents/use"]`, 200, `"scopes":["api://agents/use"]`, 1},
		{"script", "personClients: [web]", 503, "discovery", 2},
		{"machines", "clients: [robot]", 404, "personClients", 0},
	} {
		config := fmt.Sprintf(`{organization: {id: acme, name: Acme}, policy: policy.cedar, agents: [{id: a, sponsor: alice, skills: [{id: text/echo, public: true}]}],
  issuers: [{name: first, url: "%s/first", clients: [robot]}, {url: "%[1]s/%s", audience: agents, %s}]}`, issuer.URL, c.name, c.options)
		stack := gatetest.Start(t, app.Project{Files: gatetest.Files(config, ""), Skills: agent.Project().Skills}).Stack
		routes := app.NewRoutes()
		if err := stack.MountIAM(routes, nil); err != nil {
			t.Fatal(err)
		}
		f := &flow{Handler: routes}
		fetches.Store(0)
		for range 2 {
			if answer := f.do(request(http.MethodGet, "/iam/v1/login", nil)); answer.Status != c.status || !strings.Contains(string(answer.Body), c.want) {
				t.Errorf("%s: %v", c.name, answer)
			}
		}
		if fetches.Load() != c.fetches {
			t.Errorf("%s: %d fetches, want %d", c.name, fetches.Load(), c.fetches)
		}
		if answer := f.do(request(http.MethodPost, "http://localhost/local/token", nil)); answer.Status != http.StatusNotFound {
			t.Errorf("%s: the local token endpoint: %v", c.name, answer)
		}
	}
}
