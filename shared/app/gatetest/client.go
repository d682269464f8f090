package gatetest

import (
	"bytes"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A Client sends JSON as it is written, as one caller. A failure of HTTP itself
// fails the test, and gives an empty [Answer]. It may be used from several goroutines.
type Client struct {
	// URL is the agent's.
	URL    string
	Token  string
	Header http.Header
	t      testing.TB
}

// At returns the same caller's client for another agent or instance.
func (c *Client) At(url string) *Client {
	return &Client{URL: url, Token: c.Token, Header: c.Header.Clone(), t: c.t}
}

// Message returns the parameters of a send, in A2A 1.0, with a new messageId.
// It names skill and gives it params, which is JSON. Each of members is added to
// the message, as in `"taskId": "..."`.
func Message(skill, params string, members ...string) string {
	members = append(members, fmt.Sprintf(`"messageId":%q,"role":"ROLE_USER","parts":[{"data":{"skill":%q,"params":%s}}]`, rand.Text(), skill, params))
	return `{"message":{` + strings.Join(members, ",") + `}}`
}

// Send calls SendMessage with a [Message].
func (c *Client) Send(skill, params string, members ...string) Answer {
	c.t.Helper()
	return c.Call("SendMessage", Message(skill, params, members...))
}

// Call calls a JSON-RPC method, whose name settles the version.
func (c *Client) Call(method, params string) Answer {
	c.t.Helper()
	return c.Do(http.MethodPost, "/a2a", envelope(method, params))
}

func envelope(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// Do sends any request to a path under the client's URL.
func (c *Client) Do(method, path, body string) Answer {
	c.t.Helper()
	response := c.open(method, path, body)
	if response == nil {
		return Answer{}
	}
	defer response.Body.Close()
	answer := c.read(response)
	c.validate(method, path, body, answer)
	return answer
}

// Stream calls a streaming method, and yields each event as it arrives. An answer
// that is not a stream is yielded whole. Leaving the loop drops the connection.
func (c *Client) Stream(method, params string) iter.Seq[Answer] {
	return func(yield func(Answer) bool) {
		body := envelope(method, params)
		response := c.open(http.MethodPost, "/a2a", body)
		if response == nil {
			return
		}
		defer response.Body.Close()
		deliver := func(answer Answer) bool {
			c.validate(http.MethodPost, "/a2a", body, answer)
			return yield(answer)
		}
		if response.Header.Get("Content-Type") != "text/event-stream" {
			deliver(c.read(response))
			return
		}
		for data, err := range a2a.ReadStream(response.Body, 64<<20) {
			if err != nil {
				c.t.Errorf("reading the stream of %s: %v", method, err)
				return
			}
			if !deliver(Answer{Status: response.StatusCode, Header: response.Header, Body: data}) {
				return
			}
		}
	}
}

func (c *Client) open(method, path, body string) *http.Response {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		c.t.Errorf("%s %s: %v", method, path, err)
		return nil
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	maps.Copy(request.Header, c.Header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Errorf("%s %s: %v", method, path, err)
	}
	return response
}

func (c *Client) read(response *http.Response) Answer {
	c.t.Helper()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Errorf("reading an answer: %v", err)
	}
	return Answer{Status: response.StatusCode, Header: response.Header, Body: body}
}

// An Answer is a response, or one event of a stream.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Get returns the value at a path such as "result.task.artifacts.0.parts": a
// string's text, any other value's JSON, and "" if there is none. A last step
// "#" gives an array's length.
func (a Answer) Get(path string) string {
	value := jsontext.Value(bytes.TrimSpace(a.Body))
	for step := range strings.SplitSeq(path, ".") {
		var elements []jsontext.Value
		if value.Kind() != '[' || json.Unmarshal(value, &elements) != nil {
			value = a2a.Member(value, step)
		} else if step == "#" {
			return strconv.Itoa(len(elements))
		} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(elements) {
			value = elements[i]
		} else {
			return ""
		}
	}
	if text, ok := a2a.String(value); ok {
		return text
	}
	return string(value)
}

// String shows the answer in a test's failure.
func (a Answer) String() string { return fmt.Sprintf("HTTP %d %.2000s", a.Status, a.Body) }
