package local

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"html/template"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
)

const (
	authorizePath = "/local/authorize"
	tokenPath     = "/local/token" //nolint:gosec // a path

	codeLife     = time.Minute
	signInLife   = 12 * time.Hour
	maxCodes     = 1000
	maxFormBytes = 8 << 10
)

//go:embed signin.html
var signInPage string

// A signIn is OAuth's authorization code grant, with PKCE, at the local issuer.
// It makes anybody into anyone, so it is in this package, which no function links,
// and answers only this machine.
type signIn struct {
	issuer   *localissuer.Issuer
	platform app.Platform
	page     *template.Template

	mu    sync.Mutex
	codes map[string]grant
}

// A grant is what a code stands for.
type grant struct {
	token, redirect, challenge string
	until                      time.Time
}

func mountSignIn(routes *app.Routes, issuer *localissuer.Issuer, platform app.Platform) *signIn {
	s := &signIn{issuer: issuer, platform: platform, page: template.Must(template.New("").Parse(signInPage)), codes: map[string]grant{}}
	routes.Handle("GET "+authorizePath, onlyFromHere(s.authorize))
	routes.Handle("POST "+authorizePath, onlyFromHere(s.authorize))
	routes.Handle("POST "+tokenPath, onlyFromHere(s.exchange))
	return s
}

func (s *signIn) client() string { return s.issuer.Config().PersonClients[0] }

// login keeps to the name that the request used, since to a browser localhost and
// 127.0.0.1 are different sites.
func (s *signIn) login(r *http.Request) (iamapi.Login, error) {
	if !fromHere(r) {
		return iamapi.Login{}, &iamapi.Error{Status: http.StatusForbidden, Code: "FORBIDDEN", Message: notFromHere}
	}
	base, err := url.Parse(s.platform.BaseURL)
	if err != nil {
		return iamapi.Login{}, err
	}
	base.Scheme, base.Host = "http", r.Host
	return iamapi.Login{
		AuthorizationURL: base.JoinPath(authorizePath).String(), TokenURL: base.JoinPath(tokenPath).String(),
		ClientID: s.client(), Scopes: []string{"openid"},
	}, nil
}

const notFromHere = "local sign-in answers only this machine: use localhost or 127.0.0.1, with no proxy"

func fromHere(r *http.Request) bool {
	return loopback(r.RemoteAddr) && loopback(r.Host) && r.Header.Get("X-Forwarded-For")+r.Header.Get("Forwarded") == ""
}

func loopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func onlyFromHere(serve http.HandlerFunc) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'")
		if r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes); !fromHere(r) {
			http.Error(w, notFromHere, http.StatusForbidden)
			return
		}
		serve(w, r)
	}))
}

// authorize shows the form, and on its post sends a code to the redirect_uri.
func (s *signIn) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	back, err := s.returnAddress(query)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	form := struct{ Name, Groups, Problem string }{Name: "alice", Groups: "support operators admins"}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if r.Method == http.MethodPost {
		form.Name, form.Groups = strings.TrimSpace(r.PostFormValue("name")), r.PostFormValue("groups")
		code, err := s.newCode(form.Name, form.Groups, query)
		if err == nil {
			answer := back.Query()
			if answer.Set("code", code); query.Has("state") {
				answer.Set("state", query.Get("state"))
			}
			back.RawQuery = answer.Encode()
			http.Redirect(w, r, back.String(), http.StatusSeeOther)
			return
		}
		form.Problem = err.Error()
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = s.page.Execute(w, form) // a browser that has left can be told nothing
}

func (s *signIn) returnAddress(query url.Values) (*url.URL, error) {
	back, err := url.Parse(query.Get("redirect_uri"))
	switch {
	case err != nil || back.Scheme != "http" || !loopback(back.Host) || back.User != nil || back.Fragment != "":
		return nil, errors.New("redirect_uri must be an http URL on localhost or a loopback address")
	case query.Get("client_id") != s.client():
		return nil, errors.New("client_id must be " + s.client())
	case query.Get("response_type") != "code":
		return nil, errors.New("response_type must be code")
	case query.Get("code_challenge_method") != "S256" || len(query.Get("code_challenge")) != base64.RawURLEncoding.EncodedLen(sha256.Size):
		return nil, errors.New("send a code_challenge, with the code_challenge_method S256")
	}
	return back, nil
}

func (s *signIn) newCode(name, groups string, query url.Values) (string, error) {
	token, err := s.issuer.Person(name, strings.FieldsFunc(groups, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }), signInLife)
	if err != nil {
		return "", err
	}
	now, code := s.platform.Now(), rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.codes, func(_ string, g grant) bool { return !now.Before(g.until) })
	if len(s.codes) >= maxCodes {
		return "", errors.New("too many sign-ins are under way; wait a minute")
	}
	s.codes[code] = grant{token: token, redirect: query.Get("redirect_uri"), challenge: query.Get("code_challenge"), until: now.Add(codeLife)}
	return code, nil
}

// exchange is the token endpoint. Any attempt spends the code.
func (s *signIn) exchange(w http.ResponseWriter, r *http.Request) {
	code := r.PostFormValue("code")
	s.mu.Lock()
	g := s.codes[code]
	delete(s.codes, code)
	s.mu.Unlock()

	var answer struct {
		Token       string `json:"access_token,omitzero"`
		Type        string `json:"token_type,omitzero"`
		Seconds     int    `json:"expires_in,omitzero"`
		Error       string `json:"error,omitzero"`
		Description string `json:"error_description,omitzero"`
	}
	client, _, basic := r.BasicAuth()
	if !basic {
		client = r.PostFormValue("client_id")
	}
	switch proof := sha256.Sum256([]byte(r.PostFormValue("code_verifier"))); {
	case r.PostFormValue("grant_type") != "authorization_code":
		answer.Error, answer.Description = "unsupported_grant_type", "grant_type must be authorization_code"
	case client != s.client():
		answer.Error, answer.Description = "invalid_client", "client_id must be "+s.client()
	case !s.platform.Now().Before(g.until) || g.redirect != r.PostFormValue("redirect_uri") || g.challenge != base64.RawURLEncoding.EncodeToString(proof[:]):
		answer.Error, answer.Description = "invalid_grant", "the code is used, expired, or for another redirect_uri or code_verifier; sign in again"
	default:
		answer.Token, answer.Type, answer.Seconds = g.token, "Bearer", int((signInLife - codeLife).Seconds())
	}
	if w.Header().Set("Content-Type", "application/json"); answer.Error != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.MarshalWrite(w, answer) // a client that has left can be told nothing
}
