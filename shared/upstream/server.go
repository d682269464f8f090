package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/a2agate/a2agate/shared/config"
)

// Reach is how a [Server] is reached. Only what its configuration uses is required.
type Reach struct {
	// Transport replaces the network.
	Transport http.RoundTripper
	// Secret returns the value of a secret that the configuration names.
	Secret func(ctx context.Context, reference string) (string, error)
	// SignV4 signs a request that is otherwise ready.
	SignV4 func(r *http.Request, body []byte, service, region string) error
	// NoCard says not to look for a card. The configuration must give the protocol.
	NoCard bool
	Now    func() time.Time
}

// A Server is one agent's upstream: where it is, what its card offers, and the
// gate's credentials for it. It is safe for concurrent use and starts no goroutine.
type Server struct {
	agent  *config.Agent
	config *config.Upstream
	url    *url.URL
	reach  Reach
	client *http.Client

	profile       *cache[*profile]
	secret, token *cache[string]
}

// NewServer returns the upstream of a prepared agent. It makes no request.
func NewServer(agent *config.Agent, reach Reach) (*Server, error) {
	address, err := url.Parse(agent.Upstream.URL)
	if err != nil {
		return nil, fmt.Errorf("agent %s: the upstream's url is not valid", agent.ID)
	}
	if reach.Now == nil {
		reach.Now = time.Now
	}
	if reach.Transport == nil {
		reach.Transport = &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 5 * time.Second, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 64 << 10,
			// A send on a connection that the server has just closed cannot be tried
			// again, and uvicorn and Node close theirs after 5 seconds.
			MaxIdleConnsPerHost: 64, IdleConnTimeout: 4 * time.Second,
		}
	}
	s := &Server{agent: agent, config: agent.Upstream, url: address, reach: reach, client: &http.Client{
		Transport:     reach.Transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	s.profile = newCache(reach.Now, s.discover)
	s.profile.lasting = true
	s.secret, s.token = newCache(reach.Now, s.readHeaderSecret), newCache(reach.Now, s.fetchToken)
	return s, nil
}

// Describe returns the agent with what it takes from its upstream's card: the
// same pointer until the card is read again. It fails only while no card has
// ever been read. The error's text is for the log.
func (s *Server) Describe(ctx context.Context) (*config.Agent, error) {
	p, err := s.described(ctx)
	if err != nil {
		return nil, err
	}
	return p.agent, nil
}

func (s *Server) described(ctx context.Context) (*profile, error) {
	p, err := s.profile.get(ctx)
	if p != nil {
		return p, nil
	}
	return nil, unavailable(err)
}

// do makes one request, with the gate's credentials. It follows no redirect.
func (s *Server) do(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header = header
	header.Set("User-Agent", "a2agate")
	if len(body) > 0 {
		header.Set("Content-Type", "application/json")
	}
	if err := s.authenticate(r, body); err != nil {
		return nil, err
	}
	response, err := s.client.Do(r)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the URL, whose query may hold a key
	} else if err == nil && refusesGate(response.StatusCode) {
		s.secret.doubt()
		s.token.doubt()
	}
	return response, err
}

func refusesGate(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusProxyAuthRequired
}

// busy reports whether a status says that the same request may work later.
func busy(status int) bool {
	return status == http.StatusTooManyRequests || status > http.StatusNotImplemented
}

var errTooLarge = errors.New("the answer is too large")

func readAll(body io.Reader, limit int) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if len(content) > limit {
		return nil, errTooLarge
	}
	return content, err
}
