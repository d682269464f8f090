package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
)

const (
	// maxAnswerBytes bounds an answer, and each event of a stream.
	maxAnswerBytes = 16 << 20
	// quickTimeout is for what runs no skill.
	quickTimeout = 30 * time.Second
	// lastWords is kept back from the request's own deadline, to tell the caller.
	lastWords = 2 * time.Second
	// linger is how long a finished stream has to end, so that its connection is kept.
	linger = 100 * time.Millisecond
)

// A leash ends a request to the upstream when it is too slow, or no longer wanted.
type leash struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
	deadline time.Time
	// unfollow is set once the request ends with its caller's.
	unfollow func() bool
}

func newLeash(ctx context.Context, patience time.Duration) *leash {
	l := &leash{patience: patience}
	l.ctx, l.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	l.deadline, _ = ctx.Deadline()
	l.timer = time.AfterFunc(l.wait(), func() { l.cancel(context.DeadlineExceeded) })
	return l
}

func (l *leash) wait() time.Duration {
	if l.deadline.IsZero() {
		return l.patience
	}
	left := time.Until(l.deadline)
	return min(l.patience, max(left-lastWords, left/2))
}

func (l *leash) follow(caller context.Context) {
	if l.unfollow == nil {
		l.unfollow = context.AfterFunc(caller, func() { l.cancel(context.Cause(caller)) })
	}
}

func (l *leash) release() {
	if l.unfollow != nil {
		l.unfollow()
	}
	l.timer.Stop()
	l.cancel(nil)
}

// A watched stream may be silent for the leash's patience. Time spent on the
// caller does not count.
type watched struct {
	io.Reader
	*leash
}

func (w watched) Read(p []byte) (int, error) {
	w.timer.Reset(w.wait())
	defer w.timer.Stop()
	return w.Reader.Read(p)
}

// exchange sends request once, and hands each result to receive, unchecked, until
// that returns false or an error.
func (r *relay) exchange(ctx context.Context, request *a2a.Request, receive func(a2a.Result) (bool, error)) error {
	p, err := r.server.described(ctx)
	if err != nil {
		return err
	}
	patience := r.server.config.Timeout
	if op := request.Op; !op.Sends() && !op.Streams() && op != a2a.Other {
		patience = min(patience, quickTimeout)
	}
	l := newLeash(backend.WithCall(ctx, r.call), patience)
	defer l.release()
	// A first message outlasts its caller until it has named its task, which the
	// caller can then find in its list.
	if !r.starts {
		l.follow(ctx)
	}
	response, err := r.post(l.ctx, p, request)
	if err != nil {
		return unreadable(l.ctx, err)
	}
	defer response.Body.Close()
	if err := checkStatus(response.StatusCode); err != nil {
		return err
	}
	r.noteExtensions(response.Header)

	var last a2a.Result
	take := func(body []byte) (bool, error) {
		result, refusal, err := a2a.ParseAnswer(body, request.Op, p.version)
		switch {
		case refusal != nil:
			return false, translate(refusal.Code, request)
		case response.StatusCode >= http.StatusBadRequest:
			return false, unavailable(fmt.Errorf("the upstream answered HTTP %d", response.StatusCode))
		case err != nil:
			return false, nonsense(fmt.Errorf("the upstream's answer to %v: %w", request.Op, err))
		}
		last = result
		r.bytes += len(body)
		return receive(result)
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != "text/event-stream" || !request.Op.Streams() {
		body, err := readAll(response.Body, maxAnswerBytes)
		if err != nil {
			return unreadable(l.ctx, err)
		}
		_, err = take(body)
		return err
	}
	for data, err := range a2a.ReadStream(watched{response.Body, l}, maxAnswerBytes) {
		if err != nil {
			return unreadable(l.ctx, err)
		}
		if more, err := take(data); !more {
			return err
		}
		if status := statusOf(last); status != nil && status.State.Terminal() {
			l.timer.Reset(linger)
			_, _ = io.Copy(io.Discard, response.Body) // the caller has had all of the answer
			return nil
		}
		l.follow(ctx)
	}
	if last == nil {
		return nonsense(errors.New("the upstream's stream ended without an event"))
	}
	return nil
}

func (r *relay) post(ctx context.Context, p *profile, request *a2a.Request) (*http.Response, error) {
	header, err := callHeaders(r.call)
	if err != nil {
		return nil, err
	}
	header.Set(versionHeader, string(p.version))
	header.Set("Accept", "application/json")
	if request.Op.Streams() {
		header.Set("Accept", "text/event-stream")
	}
	if len(r.call.Extensions) > 0 {
		header.Set(extensionsHeader(p.version), strings.Join(r.call.Extensions, ", "))
	}
	r.server.setSession(header, r.contextID)
	return r.server.do(ctx, http.MethodPost, p.endpoint, header, request.AppendRPC(nil, p.version, p.tenant))
}

// noteExtensions takes the upstream's word for which of the caller's extensions
// are in effect, if it says.
func (r *relay) noteExtensions(header http.Header) {
	lines := slices.Concat(header.Values(extensionsHeader(a2a.V1)), header.Values(extensionsHeader(a2a.V03)))
	if len(lines) == 0 || r.call.Op == a2a.ListTasks {
		return
	}
	active := strings.Fields(strings.ReplaceAll(strings.Join(lines, ","), ",", " "))
	r.call.Activated = slices.DeleteFunc(slices.Clone(r.call.Extensions), func(uri string) bool { return !slices.Contains(active, uri) })
}

// Forward passes on a request that is not A2A's, to its path below upstream.url.
func (b *Backend) Forward(ctx context.Context, call *backend.Call, plain backend.Plain) (*backend.Reply, error) {
	if err := call.Cleared(); err != nil {
		return nil, err
	}
	header, err := callHeaders(call)
	if err != nil {
		return nil, err
	}
	s := b.server
	s.setSession(header, string(call.Owner))
	address := s.at(strings.TrimRight(s.url.EscapedPath(), "/") + plain.Path)
	maps.Copy(plain.Query, s.url.Query())
	address.RawQuery = plain.Query.Encode()

	l := newLeash(backend.WithCall(ctx, call), min(s.config.Timeout, quickTimeout))
	defer l.release()
	l.follow(ctx)
	response, err := s.do(l.ctx, plain.Method, address, header, plain.Body)
	if err != nil {
		return nil, unreadable(l.ctx, err)
	}
	defer response.Body.Close()
	if err := checkStatus(response.StatusCode); err != nil {
		return nil, err
	} else if status := response.StatusCode; status >= http.StatusBadRequest {
		return nil, a2a.Errorf(a2a.InvalidRequest, "The agent answered HTTP %d", status).WithStatus(status)
	}
	body, err := readAll(response.Body, maxAnswerBytes)
	if err != nil {
		return nil, unreadable(l.ctx, err)
	}
	return &backend.Reply{Status: response.StatusCode, ContentType: cmp.Or(response.Header.Get("Content-Type"), "application/octet-stream"), Body: body}, nil
}
