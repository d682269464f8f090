package iamapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxAnswerBytes = 8 << 20

// A Client calls the API with one credential. A refusal is an [*Error].
type Client struct {
	// BaseURL is the stack's.
	BaseURL string
	// Credential is a person's access token, an agent's key or a session's token.
	Credential string
	HTTP       *http.Client
}

// NewClient returns a client that follows no redirects, and waits 30 seconds at most.
func NewClient(baseURL, credential string) *Client {
	return &Client{BaseURL: baseURL, Credential: credential, HTTP: &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// With returns a client of the same stack with another credential.
func (c *Client) With(credential string) *Client {
	return &Client{BaseURL: c.BaseURL, Credential: credential, HTTP: c.HTTP}
}

// call fills the endpoint's path with ids, in order.
func (c *Client) call[In, Out any](ctx context.Context, endpoint Endpoint[In, Out], in In, ids ...string) (out Out, err error) {
	path := endpoint.Path
	for _, id := range ids {
		if strings.Trim(id, ".") == "" {
			return out, fmt.Errorf("%s: %q is not an id", endpoint.Name, id)
		}
		before, rest, _ := strings.Cut(path, "{")
		_, after, _ := strings.Cut(rest, "}")
		path = before + url.PathEscape(id) + after
	}
	var body []byte
	if _, none := any(in).(None); !none {
		if body, err = json.Marshal(in); err != nil {
			return out, err
		}
	}
	response, err := c.do(ctx, endpoint.Method, Prefix+path, body)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	answer := io.LimitReader(response.Body, maxAnswerBytes)
	if response.StatusCode != http.StatusOK {
		var failure Failure
		if json.UnmarshalRead(answer, &failure) != nil || failure.Error.Code == "" {
			failure.Error = Error{Code: "INTERNAL", Message: "the server answered " + response.Status}
		}
		failure.Error.Status = response.StatusCode
		return out, &failure.Error
	}
	return out, json.UnmarshalRead(answer, &out)
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.BaseURL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Credential)
	request.Header.Set("Content-Type", "application/json")
	return cmp.Or(c.HTTP, http.DefaultClient).Do(request)
}

// all reads every page of a list.
func (c *Client) all[T any](ctx context.Context, endpoint Endpoint[None, Page[T]], ids ...string) (items []T, err error) {
	for path := endpoint.Path; ; {
		page, err := c.call(ctx, endpoint, None{}, ids...)
		if items = append(items, page.Items...); err != nil || page.Next == "" {
			return items, err
		}
		endpoint.Path = path + "?after=" + url.QueryEscape(page.Next)
	}
}
