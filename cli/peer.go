package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/keys"
)

const (
	maxAnswerBytes = 64 << 20
	cardPath       = "/.well-known/agent-card.json"
)

// A cardView is what the commands read of a card of either version.
type cardView struct {
	Name                string
	SupportedInterfaces []cardInterface
	Capabilities        struct {
		Streaming  bool
		Extensions []struct {
			URI    string
			Params jsontext.Value
		}
	}
	Skills                         []struct{ ID string }
	SecurityRequirements, Security []jsontext.Value
	URL, PreferredTransport        string
}

type cardInterface struct{ URL, ProtocolBinding, ProtocolVersion, Tenant string }

// readCard returns the unverified card at an agent's URL, or at the card's own.
func readCard(ctx context.Context, address string) (*cardView, error) {
	if !strings.HasSuffix(address, ".json") {
		address += cardPath
	}
	raw, err := keys.Fetch(ctx, nil, address)
	if err != nil {
		return nil, fmt.Errorf("read the agent's card: %w", err)
	}
	return parseCard(raw)
}

func parseCard(raw []byte) (*cardView, error) {
	view := new(cardView)
	if err := json.Unmarshal(raw, view, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, fmt.Errorf("that is not an agent card: %w", err)
	}
	if view.URL != "" {
		view.SupportedInterfaces = append(view.SupportedInterfaces, cardInterface{view.URL, cmp.Or(view.PreferredTransport, "JSONRPC"), string(a2a.V03), ""})
	}
	return view, nil
}

// claimed returns a member of the card's attestation.
func (v *cardView) claimed(name string) (text string) {
	for _, extension := range v.Capabilities.Extensions {
		if extension.URI == card.AttestationURI {
			text, _ = a2a.String(a2a.Member(extension.Params, name))
		}
	}
	return text
}

// agentFlags say which agent is called.
type agentFlags struct {
	remoteFlags
	Agent string `group:"Connection" help:"The agent, if it is not the one at the URL." env:"A2AGATE_AGENT" placeholder:"ID"`
}

func (f *agentFlags) dial(ctx context.Context) (*peer, error) {
	stack, err := f.connect(ctx)
	if err != nil {
		return nil, err
	}
	view, err := readCard(ctx, stack.BaseURL)
	if f.Agent != "" && (err != nil || view.claimed("agentId") != f.Agent) {
		view, err = readCard(ctx, stack.BaseURL+"/agents/"+url.PathEscape(f.Agent))
	} else if err != nil && failureOf(err).Exit == exitError {
		err = fmt.Errorf("%w; if the stack has no root agent, name one with --agent", err)
	}
	if err != nil {
		return nil, err
	}
	return newPeer(stack, view)
}

// A peer calls one agent by JSON-RPC.
type peer struct {
	card       *cardView
	endpoint   cardInterface
	credential string
}

// newPeer picks the card's endpoint. A card may name any URL, so the endpoint
// must be on the origin that the credential is for.
func newPeer(stack *iamapi.Client, view *cardView) (*peer, error) {
	for _, version := range []a2a.Version{a2a.V1, a2a.V03} {
		i := slices.IndexFunc(view.SupportedInterfaces, func(e cardInterface) bool {
			return e.ProtocolBinding == "JSONRPC" && a2a.ParseVersion(e.ProtocolVersion) == version
		})
		if i < 0 {
			continue
		}
		endpoint := view.SupportedInterfaces[i]
		if !sameOrigin(stack.BaseURL, endpoint.URL) {
			return nil, fmt.Errorf("the card at %s sends callers to %q, another origin, so nothing was sent; if you trust that one, give it as the URL", stack.BaseURL, endpoint.URL)
		}
		return &peer{view, endpoint, stack.Credential}, nil
	}
	return nil, fmt.Errorf("the card at %s has no JSON-RPC interface of A2A 1.0 or 0.3", stack.BaseURL)
}

func (p *peer) with(credential string) *peer { return &peer{p.card, p.endpoint, credential} }

// call makes a request that has one answer. A refusal is an [*a2a.Error].
func (p *peer) call(ctx context.Context, request *a2a.Request) (a2a.Result, error) {
	for result, err := range p.answers(ctx, request) {
		return result, err
	}
	return nil, exitf(exitUnreachable, "the agent sent no answer")
}

// answers yields a request's answer, or the events of its stream as they arrive.
func (p *peer) answers(ctx context.Context, request *a2a.Request) iter.Seq2[a2a.Result, error] {
	return func(yield func(a2a.Result, error) bool) {
		version := a2a.ParseVersion(p.endpoint.ProtocolVersion)
		response, err := p.post(ctx, request, version)
		if err != nil {
			yield(nil, err)
			return
		}
		defer response.Body.Close()
		bodies := a2a.ReadStream(response.Body, maxAnswerBytes)
		if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			bodies = func(yield func([]byte, error) bool) { yield(io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))) }
		}
		for body, err := range bodies {
			if err != nil {
				yield(nil, exitf(exitUnreachable, "the answer broke off: %w", err))
				return
			}
			result, refusal, err := a2a.ParseAnswer(slices.Clone(body), request.Op, version)
			if err != nil {
				err = exitf(exitForStatus(response.StatusCode), "the server answered HTTP %d, and not in A2A: %s", response.StatusCode, err.Error())
			} else if refusal != nil && response.StatusCode >= http.StatusBadGateway {
				err = &exit{exitUnreachable, refusal}
			} else if refusal != nil {
				err = refusal
			}
			if !yield(result, err) || err != nil {
				return
			}
		}
	}
}

func (p *peer) post(ctx context.Context, request *a2a.Request, version a2a.Version) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, p.endpoint.URL, bytes.NewReader(request.AppendRPC(nil, version, p.endpoint.Tenant)))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("A2A-Version", string(version))
	if len(request.Extensions) > 0 {
		r.Header.Set("A2A-Extensions", strings.Join(request.Extensions, ","))
	}
	if p.credential != "" {
		r.Header.Set("Authorization", "Bearer "+p.credential)
	}
	return directClient().Do(r)
}
