package iam

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/a2agate/a2agate/shared/policy"
)

const (
	// maxBodyBytes leaves room around the largest card that verifiers take.
	maxBodyBytes = 320 << 10
	pageSize     = 100
)

// An API serves /iam/v1, as [iamapi] describes it.
type API struct {
	*Journal
	policies *policy.Policies
	resolve  identity.Resolver
	signer   keys.Signer

	mux        *http.ServeMux
	operations []operation
}

// NewAPI returns the API of a directory. The resolver must know its credentials.
func NewAPI(directory *Journal, policies *policy.Policies, resolve identity.Resolver, signer keys.Signer) *API {
	a := &API{Journal: directory, policies: policies, resolve: resolve, signer: signer, mux: http.NewServeMux()}
	handle(a, iamapi.GetMe, (*request).me)
	handle(a, iamapi.GetPerson, (*request).getPerson)
	handle(a, iamapi.DisablePerson, func(x *request, _ iamapi.None) (iamapi.Person, error) { return x.setDisabled(true) })
	handle(a, iamapi.EnablePerson, func(x *request, _ iamapi.None) (iamapi.Person, error) { return x.setDisabled(false) })

	handle(a, iamapi.RegisterAgent, (*request).registerAgent)
	handle(a, iamapi.ListAgents, (*request).listAgents)
	handle(a, iamapi.GetAgent, (*request).getAgent)
	handle(a, iamapi.UpdateAgent, (*request).updateAgent)
	handle(a, iamapi.DeleteAgent, (*request).deleteAgent)
	handle(a, iamapi.SuspendAgent, (*request).suspendAgent)
	handle(a, iamapi.ResumeAgent, (*request).resumeAgent)
	handle(a, iamapi.SuspendAll, (*request).suspendAll)
	handle(a, iamapi.SignCard, (*request).signCard)
	handle(a, iamapi.CreateKey, (*request).createKey)
	handle(a, iamapi.ListKeys, (*request).listKeys)
	handle(a, iamapi.RevokeKey, (*request).revokeKey)

	handle(a, iamapi.GrantDelegation, (*request).grant)
	handle(a, iamapi.RequestDelegation, (*request).requestDelegation)
	handle(a, iamapi.ListDelegations, (*request).listDelegations)
	handle(a, iamapi.GetDelegation, (*request).getDelegation)
	handle(a, iamapi.ApproveDelegation, (*request).approveDelegation)
	handle(a, iamapi.DenyDelegation, (*request).denyDelegation)
	handle(a, iamapi.RevokeDelegation, (*request).revokeDelegation)
	handle(a, iamapi.Assume, (*request).assume)
	handle(a, iamapi.HandOff, (*request).handOff)
	handle(a, iamapi.IssueToken, (*request).issueToken)

	handle(a, iamapi.ListActivity, (*request).listActivity)
	handle(a, iamapi.ListConfirmations, (*request).listConfirmations)
	handle(a, iamapi.GetConfirmation, (*request).getConfirmation)
	handle(a, iamapi.ApproveConfirmation, func(x *request, _ iamapi.None) (iamapi.Confirmation, error) { return x.decide(true) })
	handle(a, iamapi.DenyConfirmation, func(x *request, _ iamapi.None) (iamapi.Confirmation, error) { return x.decide(false) })

	a.mux.HandleFunc("GET "+iamapi.Prefix+"/openapi.json", func(w http.ResponseWriter, r *http.Request) {
		description, err := a.describe()
		a.answer(w, r, description, err)
	})
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := a.mux.Handler(r); pattern != "" {
		a.mux.ServeHTTP(w, r)
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	failure := notFound("endpoint; " + iamapi.Prefix + "/openapi.json lists them")
	if len(allowed) > 0 {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		failure = refusal(http.StatusMethodNotAllowed, "INVALID", "use %s", strings.Join(allowed, " or "))
	}
	a.answer(w, r, nil, failure)
}

// A request is one attempt at a call of the API.
type request struct {
	*reading
	api    *API
	http   *http.Request
	caller *identity.Caller
}

// handle serves an endpoint. Serve runs again if one of its writes meets a conflict.
func handle[In, Out any](a *API, endpoint iamapi.Endpoint[In, Out], serve func(*request, In) (Out, error)) {
	a.operations = append(a.operations, operationOf(endpoint))
	a.mux.HandleFunc(endpoint.Method+" "+iamapi.Prefix+endpoint.Path, func(w http.ResponseWriter, r *http.Request) {
		var (
			in  In
			out Out
		)
		record := a.audited(r, endpoint.Name)
		caller, err := a.authenticate(r)
		if err == nil {
			err = readBody(w, r, &in)
		}
		if err == nil {
			out, err = a.retry(r.Context(), func(read *reading) (Out, error) {
				return serve(&request{reading: read, api: a, http: r, caller: caller}, in)
			})
		}
		record(caller, out, err)
		a.answer(w, r, &out, err)
	})
}

func (a *API) authenticate(r *http.Request) (*identity.Caller, error) {
	caller, err := a.resolve(r)
	switch {
	case errors.Is(err, identity.ErrInvalid), errors.Is(err, identity.ErrNoCredential):
		return nil, refusal(http.StatusUnauthorized, "UNAUTHENTICATED", "%v", err)
	case err != nil:
		return nil, err
	case caller == nil || caller.Subject == "":
		return nil, refusal(http.StatusUnauthorized, "UNAUTHENTICATED", "%v", identity.ErrNoCredential)
	case caller.Tenant != "" && caller.Tenant != a.opts.Config.Organization.ID:
		return nil, forbidden("the credential is for another organization")
	case caller.Kind == identity.Person:
		return a.retry(r.Context(), func(read *reading) (*identity.Caller, error) { return caller, read.signIn(caller) })
	case caller.KeyID == "":
		return nil, forbidden("this API takes a person's own sign-in, an agent's key or a session, and no other token")
	}
	return caller, nil
}

func readBody(w http.ResponseWriter, r *http.Request, in any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		return refusal(http.StatusRequestEntityTooLarge, "INVALID", "the body must be whole, and at most %d bytes", maxBodyBytes)
	} else if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	err = json.Unmarshal(body, in, json.RejectUnknownMembers(true))
	semantic, wrongShape := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, json.ErrUnknownName):
		return invalid("%s is not a member of this request", a2a.Quote(string(semantic.JSONPointer)))
	case wrongShape:
		return invalid("the value at %s is of the wrong type", a2a.Quote(string(semantic.JSONPointer)))
	default:
		return invalid("the body is not valid JSON: %.200s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
}

func (a *API) answer(w http.ResponseWriter, r *http.Request, out any, err error) {
	status := http.StatusOK
	if err != nil {
		failure, ok := errors.AsType[*iamapi.Error](err)
		if !ok {
			a.opts.OnError(context.WithoutCancel(r.Context()), fmt.Errorf("%s: %w", r.Pattern, err))
			failure = refusal(http.StatusInternalServerError, "INTERNAL", "internal error")
		}
		status, out = failure.Status, iamapi.Failure{Error: *failure}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, out, json.Deterministic(true)) // a caller who has left can be told nothing
}

// may asks the policies about administration. A session never administers, however
// wide its delegation: it could make itself a key that outlasts it.
func (x *request) may(action, resourceType, id string) bool {
	verdict := x.ask(action, config.Resource{Type: resourceType, ID: id})
	return x.caller.Kind != identity.Delegated && verdict.Allowed()
}

func (x *request) ask(action string, resource config.Resource) policy.Verdict {
	verdict := x.api.policies.Decide(policy.Question{Caller: x.caller, Action: action, Resource: resource, Tenant: x.opts.Config.Organization.ID})
	if verdict.Err != nil {
		x.opts.OnError(x.ctx, verdict.Err)
	}
	return verdict
}

// is reports whether the caller is that person or agent, for themselves.
func (x *request) is(kind identity.Kind, subject string) bool {
	return x.caller.Kind == kind && x.caller.Subject == subject
}

func (x *request) need(kind identity.Kind) error {
	if x.caller.Kind == kind {
		return nil
	}
	return forbidden("this takes %s", map[identity.Kind]string{
		identity.Person: "a person's own sign-in", identity.Agent: "an agent's key", identity.Delegated: "a session; assume a delegation first",
	}[kind])
}

// after is where the page that was asked for starts.
func (x *request) after() (string, error) {
	after := x.http.URL.Query().Get("after")
	if after != "" && !isWord(after) {
		return "", invalid("after is not the next of a page")
	}
	return after, nil
}

func refusal(status int, code, format string, args ...any) *iamapi.Error {
	return &iamapi.Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refusal(http.StatusBadRequest, "INVALID", format, args...)
}

func forbidden(format string, args ...any) error {
	return refusal(http.StatusForbidden, "FORBIDDEN", format, args...)
}

func conflict(format string, args ...any) error {
	return refusal(http.StatusConflict, "CONFLICT", format, args...)
}

// notFound is also the answer for what the caller may not see.
func notFound(what string) *iamapi.Error {
	return refusal(http.StatusNotFound, "NOT_FOUND", "no such %s", what)
}

// limited says what there are too many of, if that is what err means.
func limited(err error, limit int, what string) error {
	if errors.Is(err, errFull) {
		return refusal(http.StatusTooManyRequests, "LIMIT", "there may be %d %s", limit, what)
	}
	return err
}
