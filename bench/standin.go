package main

import (
	"crypto/md5"
	"encoding/json/v2"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/a2agate/a2agate/shared/keys"
)

// usage is what a function asked of AWS.
type usage struct {
	calls, connections int
	// trips is the longest chain of calls of which each began after the last had ended.
	trips                      int
	reads, writes              float64
	queued, blobPuts, blobGets int
}

// A cloud stands in for DynamoDB, S3, SQS and a user pool. It does a call's work
// within the call's delay, so the work adds nothing to billed time.
type cloud struct {
	url            string
	delay, s3Delay time.Duration
	dynamo         *dynamo
	blobs          sync.Map

	mu   sync.Mutex
	used usage
}

func (b *bench) cloud(delay, s3Delay time.Duration) *cloud {
	c := &cloud{delay: delay, s3Delay: s3Delay, dynamo: newDynamo()}
	mux := http.NewServeMux()
	mux.Handle("GET /pool/jwks", keys.Handler(b.issuer.signer))
	mux.HandleFunc("GET /pool/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, c.pool(), c.pool()+"/jwks")
	})
	mux.HandleFunc("/bucket/", c.s3)
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") == "AmazonSQS.SendMessage" {
			c.sqs(w, r)
		} else {
			c.dynamo.ServeHTTP(w, r)
		}
	})
	web := httptest.NewUnstartedServer(c.delayed(mux))
	web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			c.count(func(u *usage) { u.connections++ })
		}
	}
	web.Start()
	c.url = web.URL
	b.cleanup(web.Close)
	// A call that sleeps in the kernel holds its processor for a while.
	before := runtime.GOMAXPROCS(8)
	b.cleanup(func() { runtime.GOMAXPROCS(before) })
	return c
}

func (c *cloud) pool() string { return c.url + "/pool" }

func (c *cloud) count(change func(*usage)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.used)
}

// take returns the usage since it was last called.
func (c *cloud) take() (taken usage) {
	c.count(func(u *usage) { taken, *u = *u, usage{} })
	units := c.dynamo.meter.Take()
	taken.reads, taken.writes = units.ReadUnits, units.WriteUnits
	return taken
}

func (c *cloud) delayed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		due, depth := time.Now().Add(c.delay), 0
		if strings.HasPrefix(r.URL.Path, "/bucket/") {
			due = time.Now().Add(c.s3Delay)
		}
		c.count(func(u *usage) { u.calls, depth = u.calls+1, u.trips+1 })
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		// time.Sleep can overshoot by a millisecond, which is a fifth of a delay.
		for left := time.Until(due); left > 0; left = time.Until(due) {
			_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(left.Nanoseconds())))
		}
		c.count(func(u *usage) { u.trips = max(u.trips, depth) })
		w.Header().Set("Content-Length", fmt.Sprint(answer.Body.Len()))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

func (c *cloud) s3(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPut {
		c.count(func(u *usage) { u.blobPuts++ })
		data := make([]byte, max(r.ContentLength, 0))
		if _, err := io.ReadFull(r.Body, data); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		c.blobs.Store(r.URL.Path, data)
		return
	}
	c.count(func(u *usage) { u.blobGets++ })
	data, ok := c.blobs.Load(r.URL.Path)
	if !ok {
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		return
	}
	_, _ = w.Write(data.([]byte))
}

// sqs takes a message and never delivers it.
func (c *cloud) sqs(w http.ResponseWriter, r *http.Request) {
	c.count(func(u *usage) { u.queued++ })
	var in struct{ MessageBody string }
	if err := json.UnmarshalRead(r.Body, &in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Fprintf(w, `{"MessageId":"1","MD5OfMessageBody":"%x"}`, md5.Sum([]byte(in.MessageBody)))
}
