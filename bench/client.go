package main

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"time"
)

// A client is one caller of one agent, with one request at a time.
type client struct {
	b         *bench
	transport http.RoundTripper
	url       string
	token     func() string
	wire      wire
	// waited adds up the time from each request to its answer's last byte.
	waited time.Duration
}

func (b *bench) client(url, token string) *client {
	transport := &http.Transport{DisableCompression: true, ResponseHeaderTimeout: time.Minute}
	b.cleanup(transport.CloseIdleConnections)
	return &client{b: b, transport: transport, url: url, token: func() string { return token }}
}

func (b *bench) alice(url string) *client { return b.client(url, b.issuer.person("alice")) }

// waiting charges do with the time that the client waits for answers.
func (c *client) waiting(do func()) side {
	return side{do: do, clock: func() time.Duration { return c.waited }}
}

func (c *client) open(method, path, body string) *http.Response {
	request := must(http.NewRequestWithContext(c.b.ctx, method, c.url+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	if token := c.token(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if c.wire != rpc03 {
		request.Header.Set("A2A-Version", "1.0")
	}
	return must((&http.Client{Transport: c.transport, Timeout: 2 * time.Minute}).Do(request))
}

// do returns the body of an answer, which must have the status.
func (c *client) do(status int, method, path, body string) []byte {
	began := time.Now()
	response := c.open(method, path, body)
	defer response.Body.Close()
	var answer bytes.Buffer
	must(io.Copy(&answer, response.Body))
	c.waited += time.Since(began)
	expect(response.StatusCode == status, "%s %s answered HTTP %d: %.300s", method, c.url+path, response.StatusCode, answer.Bytes())
	return answer.Bytes()
}

func (c *client) get(path string) []byte { return c.do(http.StatusOK, http.MethodGet, path, "") }

func contains(answer []byte, want string) {
	expect(bytes.Contains(answer, []byte(want)), "the answer lacks %s: %.300s", want, answer)
}
