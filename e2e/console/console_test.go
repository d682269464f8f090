//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

func TestApprovesByKeyboardAloneUnderAStage(t *testing.T) {
	s, b := newStack(t, "/prod"), newBrowser(t)
	session := s.chain()
	escalate(session, "T-1")

	b.run(chromedp.Navigate(s.base + "/console/"))
	b.until("document.activeElement.id === 'sign-in'")
	b.run(chromedp.KeyEvent(kb.Enter))
	b.until("document.activeElement.name === 'name'")
	b.run(chromedp.KeyEvent(kb.Enter))
	b.see("#confirmations", "you → planner → helper")
	for tabs := 0; b.eval("document.activeElement.textContent") != "Approve"; tabs++ {
		if tabs == 5 {
			t.Fatal("five tabs do not reach Approve")
		}
		b.run(chromedp.KeyEvent(kb.Tab))
	}
	b.run(chromedp.KeyEvent(kb.Enter))
	b.see("#confirmations", "Nothing is waiting")
	b.until("document.activeElement.id === 'confirmations-title'")
	if got := escalate(session, "T-1"); got != "TASK_STATE_COMPLETED" {
		t.Errorf("after the approval: %s", got)
	}
	if got := b.eval("[location.href, document.cookie, localStorage.length]"); got != s.base+"/console,,0" {
		t.Errorf("the address, cookies and local storage are %s", got)
	}
}

func TestManagesDelegationsAndAgents(t *testing.T) {
	s, b := newStack(t, ""), newBrowser(t)
	session := s.chain()
	session.Send("text/echo", `{}`)
	escalate(session, "T-1042")
	reporter := s.agent("reporter", "Writes the weekly report", "")
	ask := func(scopes ...string) string {
		return ok(reporter.RequestDelegation(s.ctx, iamapi.DelegationRequest{
			Person: "alice", Reason: "To count this week’s open tickets", Scopes: scopes, ExpiresInSeconds: 7 * 86400,
		})).ID
	}
	asked := ask("triage:use", "tickets:*")
	b.signIn(s.base)
	b.see("#delegations .tree", "helper")
	b.see("#activity", "tickets/escalate at triage")
	b.look("phone", 360, 740, "light")
	b.look("dark", 1120, 800, "dark")
	b.look("desktop", 1120, 800, "light")

	b.click("#confirmations .deny")
	b.see("#confirmations", "Nothing is waiting")
	if got := escalate(session, "T-1042"); got != "CONFIRMATION_DENIED" {
		t.Errorf("after the denial: %s", got)
	}

	b.click("#requests summary")
	b.set("#requests [name=scopes]", "*")
	b.click("#requests .approve")
	b.see("#requests li .problem", "may only narrow")
	b.set("#requests [name=scopes]", "triage:use")
	b.set("#requests [name=life]", "3600")
	b.click("#grant summary")
	b.look("forms", 1120, 800, "light")
	b.click("#requests .approve")
	b.see("#requests", "No agent is asking")
	if d := ok(s.alice.Delegation(s.ctx, asked)); d.Status != iamapi.Active || !slices.Equal(d.Scopes, []string{"triage:use"}) || d.ExpiresAt.Sub(d.CreatedAt) > 2*time.Hour {
		t.Errorf("the narrowed delegation is %+v", d)
	}
	asked = ask("*")
	b.click("#requests .deny")
	b.see("#requests", "No agent is asking")
	if d := ok(s.alice.Delegation(s.ctx, asked)); d.Status != iamapi.Denied {
		t.Errorf("the denied request is %s", d.Status)
	}

	for name, value := range map[string]string{"agent": "helper", "scopes": "docs:read, docs:write", "confirm": "docs:write", "depth": "2"} {
		b.set("#grant [name="+name+"]", value)
	}
	b.set("#grant [name=agents]", "*")
	b.click("#grant button")
	b.see("#delegations", "2 levels deep")
	if !slices.ContainsFunc(ok(s.alice.Delegations(s.ctx)), func(d iamapi.Delegation) bool {
		return fmt.Sprint(d.Agent, d.Scopes, d.Confirm, d.Handoff) == "helper[docs:read docs:write] [docs:write] &{[*] 2}"
	}) {
		t.Error("the form's grant is missing")
	}

	b.click(`[aria-label="Revoke: the delegation to planner"]`)
	b.count("#delegations .revoked", 2)
	if answer := session.Send("text/echo", `{}`); answer.Status != http.StatusUnauthorized {
		t.Errorf("the hand-off still works: %v", answer)
	}
	for _, step := range []struct{ press, then string }{{"Suspend", "Resume"}, {"Resume", "Suspend"}} {
		b.click(`[aria-label="` + step.press + `: reporter"]`)
		b.count(`[aria-label="`+step.then+`: reporter"]`, 1)
		if got := ok(s.alice.Agent(s.ctx, "reporter")).Suspended; got != (step.press == "Suspend") {
			t.Errorf("after %s, suspended is %v", step.press, got)
		}
	}
}

func TestShowsCallersTextExactly(t *testing.T) {
	const markup = `<img/src=x/onerror=alert(1)><b>`
	s, b := newStack(t, "/prod"), newBrowser(t)
	hostile := s.agent("hostile", markup+"\u200b", markup+strings.Repeat("W", 200))
	terms := iamapi.Terms{Scopes: []string{"*", markup}, Confirm: []string{"*", markup}, Handoff: &iamapi.HandoffLimit{Agents: []string{markup}, Depth: 1}}
	ok(hostile.RequestDelegation(s.ctx, iamapi.DelegationRequest{Person: "alice", Reason: markup + "\u2060", Terms: terms}))
	session := s.Bearer(s.session(hostile, ok(s.alice.Grant(s.ctx, iamapi.Grant{Agent: "hostile", Terms: terms}))).Credential)
	session.Send(markup, `{}`)
	session.Send("text/count", `{"amount":9007199254740993,"rate":0.10000000000000000001,"huge":1e400,"__proto__":{"params":[],"request":{}},`+
		`"padded":"`+strings.Repeat(`\u200b`, 40)+`end","file":"a\u202egpj.exe\udb40\udc41\u00a0","quote":"\\\",\n","`+markup+`":"`+strings.Repeat("W", 300)+`"}`, `"metadata":{"note":"aside"}`)

	b.signIn(s.base)
	for _, want := range []string{
		`"amount": 9007199254740993`, `"rate": 0.10000000000000000001`, `"huge": 1e400`, `"__proto__": {`, `"params": []`,
		`"aU+202Egpj.exeU+E0041U+00A0"`, `"quote": "\\\",\n"`, markup,
	} {
		b.see("#confirmations pre", want)
	}
	b.see("#confirmations details", `"note": "aside"`)
	b.see("#requests", markup+"U+2060")
	b.see("#delegations", markup)
	b.see("#agents", markup+"U+200B")
	b.count("#console main :is(img, b)", 0)
	b.look("hostile", 320, 640, "dark")
	if b.eval("[...document.querySelectorAll('pre, dd')].some(e => e.scrollWidth > e.clientWidth)") == "true" {
		t.Error("some of a caller's text is cut off")
	}

	b.click("#sign-out")
	b.click("#sign-in")
	b.set("[name=name]", markup+"\u202e")
	b.look("pick", 360, 640, "light")
	b.click("form[method=post] button")
	b.see("#me", markup+"U+202E")
	b.see("#agents", "You sponsor no agents")
	b.look("empty", 1120, 640, "light")

	if complaints := b.takeComplaints(); complaints != nil {
		t.Errorf("the browser complained: %q", complaints)
	}
	// The policy is in force, and a breach of it would have been heard.
	if got := b.eval("(() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } })()"); got != "TypeError" {
		t.Errorf("assigning markup gave %s", got)
	}
	b.eval("document.head.append(Object.assign(document.createElement('style'), {textContent: 'p {}'}))")
	for tries := 0; !strings.Contains(strings.Join(b.takeComplaints(), "\n"), "style-src"); tries++ {
		if time.Sleep(50 * time.Millisecond); tries == 600 {
			t.Fatal("an inline style drew no complaint")
		}
	}
}

func TestRefreshMovesNeitherFocusNorTheButtonUnderThePointer(t *testing.T) {
	s, b := newStack(t, ""), newBrowser(t)
	session := s.chain()
	escalate(session, "T-1")
	escalate(session, "T-2")
	b.signIn(s.base)
	b.click("#grant summary")
	b.click("#grant [name=scopes]")
	b.run(chromedp.KeyEvent("half"))

	x, y := b.centre("#confirmations .approve")
	b.run(chromedp.MouseEvent("mouseMoved", x, y))
	escalate(session, "T-3")
	b.until("document.title.startsWith('(3)')")
	b.count("#confirmations li", 2)
	b.run(chromedp.MouseEvent("mouseMoved", 1, 1))
	b.count("#confirmations li", 3)
	b.until("document.activeElement.value === 'half'")

	// A second click, just as the next card slides under the pointer, does nothing.
	b.eval(`new MutationObserver((_, observer) => {
		observer.disconnect();
		document.querySelector('#confirmations .approve').dispatchEvent(new MouseEvent('click', {detail: 2, bubbles: true, cancelable: true}));
	}).observe(document.querySelector('#confirmations ul'), {childList: true})`)
	b.click("#confirmations .approve")
	b.count("#confirmations li", 2)
	b.count(".settling, [aria-busy]", 0)
	if left := len(ok(s.alice.Confirmations(s.ctx))); left != 2 {
		t.Errorf("%d confirmations are left, want 2", left)
	}
}

func TestSurvivesAnOutageAndEndsWithItsSession(t *testing.T) {
	s, b := newStack(t, "/prod"), newBrowser(t)
	b.run(chromedp.Navigate(s.base + "/console?code=planted&state=guessed"))
	b.see("#door", "did not start in this tab")
	b.look("door", 360, 640, "dark")

	b.signIn(s.base)
	b.see("#agents", "triage")
	s.down.Store(true)
	b.see("#agents", "HTTP 502")
	b.see("#agents", "triage")
	s.down.Store(false)
	b.count(".problem:not(:empty)", 0)

	s.ahead.Store(int64(13 * time.Hour))
	b.see("#door", "Your session has ended")
	b.until("sessionStorage.length === 0 && !document.body.textContent.includes('triage')")
}

func TestSignsInAtAnIssuerOnAnotherSite(t *testing.T) {
	s, b := newStack(t, ""), newBrowser(t)
	asked := make(chan url.Values, 2)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); r.URL.Path {
		case "/authorize":
			asked <- query
			answer := "code=c"
			if query.Get("prompt") == "login" {
				answer = "error=access_denied&error_description=%3Cb%3Eno"
			}
			http.Redirect(w, r, query.Get("redirect_uri")+"?"+answer+"&state="+query.Get("state"), http.StatusFound)
		case "/token":
			w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
			fmt.Fprintf(w, `{"access_token":%q}`, s.alice.Credential)
		}
	}))
	defer issuer.Close()
	routes, at := app.NewRoutes(), strings.Replace(issuer.URL, "127.0.0.1", "localhost", 1)
	if err := s.Stack.MountIAM(routes, func(*http.Request) (iamapi.Login, error) {
		return iamapi.Login{AuthorizationURL: at + "/authorize?p=1", TokenURL: at + "/token", ClientID: "web", Scopes: []string{"openid", "api"}, Audience: "agents"}, nil
	}); err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(routes)
	defer front.Close()

	b.run(chromedp.Navigate(front.URL + "/console"))
	b.click("#sign-in")
	b.see("#me", "alice")
	if query := <-asked; query.Get("p")+query.Get("audience")+query.Get("scope")+query.Get("redirect_uri") != "1agentsopenid api"+front.URL+"/console" {
		t.Errorf("the issuer was asked for %v", query)
	}
	b.click("#sign-out")
	b.click("#sign-in")
	b.see("#door", "The issuer refused the sign-in: <b>no")
}
