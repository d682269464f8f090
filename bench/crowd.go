package main

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// crowdSize is how many requests arrive together. A server then stays busy, and
// does not go to sleep and wake up for each.
const crowdSize = 16

// crowding returns what runs one request for each of a crowd of clients. Their
// requests are all made before the first is sent, so that the server need not wait
// for this process.
func (b *bench) crowding(s *server, work func(*client) func()) side {
	var (
		ready sync.WaitGroup
		jobs  []func()
	)
	for range crowdSize {
		c := b.alice(s.url)
		jobs = append(jobs, work(c))
		connection := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
		b.cleanup(func() { _ = connection.Close() })
		c.transport = &heldBack{connection, bufio.NewReader(connection), &ready}
	}
	crowd := s.doing(func() {
		failures := make(chan any, crowdSize)
		ready.Add(crowdSize)
		for _, job := range jobs {
			go func() {
				defer func() { failures <- recover() }()
				job()
			}()
		}
		for range jobs {
			if caught := <-failures; caught != nil {
				panic(caught)
			}
		}
	})
	crowd.requests = crowdSize
	return crowd
}

// A heldBack is a connection that sends a request when all of its crowd are ready to.
type heldBack struct {
	net.Conn
	answers *bufio.Reader
	ready   *sync.WaitGroup
}

func (h *heldBack) RoundTrip(request *http.Request) (*http.Response, error) {
	var wire bytes.Buffer
	err := cmp.Or(request.Write(&wire), h.SetDeadline(time.Now().Add(2*time.Minute)))
	h.ready.Done()
	if h.ready.Wait(); err == nil {
		_, err = io.Copy(h.Conn, &wire)
	}
	if err != nil {
		return nil, err
	}
	return http.ReadResponse(h.answers, request)
}
