// Package kmstest is a stand-in for KMS's GetPublicKey and Sign, on loopback, for
// tests that use the real SDK client.
package kmstest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/kms"
)

const arnPrefix = "arn:aws:kms:us-east-1:000000000000:key/"

// A Server holds P-256 signing keys, and makes one for each key id on first use.
type Server struct {
	// URL is the endpoint.
	URL string

	mu      sync.Mutex
	keys    map[string]*ecdsa.PrivateKey
	calls   map[string]int
	answers map[string]answer
}

type answer struct {
	status  int
	members map[string]any
}

// New starts a server that stops when the test ends.
func New(t testing.TB) *Server {
	s := &Server{keys: map[string]*ecdsa.PrivateKey{}, calls: map[string]int{}, answers: map[string]answer{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Client returns a client with dummy credentials and no retries. It reads nothing
// from the environment, and talks to this server alone.
func (s *Server) Client() *kms.Client {
	return kms.New(kms.Options{
		Region:       "us-east-1",
		BaseEndpoint: &s.URL,
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
		Retryer:      aws.NopRetryer{},
	})
}

// Calls counts the requests for an operation, "GetPublicKey" or "Sign".
func (s *Server) Calls(operation string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[operation]
}

// Fail makes an operation fail with an exception, such as "DisabledException".
func (s *Server) Fail(operation, exception string) { s.fix(operation, refusal(exception)) }

// Answer makes an operation succeed with these JSON members.
func (s *Server) Answer(operation string, members map[string]any) {
	s.fix(operation, answer{http.StatusOK, members})
}

// Restore undoes [Server.Fail] and [Server.Answer].
func (s *Server) Restore() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.answers)
}

func (s *Server) fix(operation string, a answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[operation] = a
}

func refusal(exception string) answer {
	return answer{http.StatusBadRequest, map[string]any{"__type": exception}}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	operation := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "TrentService.")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[operation]++
	a, fixed := s.answers[operation]
	if !fixed {
		var err error
		if a, err = s.perform(operation, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	w.WriteHeader(a.status)
	_ = json.MarshalWrite(w, a.members) // the client reports a broken answer
}

func (s *Server) perform(operation string, r *http.Request) (a answer, err error) {
	var in struct {
		KeyID                         string `json:"KeyId"`
		Message                       []byte
		MessageType, SigningAlgorithm string
	}
	if err := json.UnmarshalRead(r.Body, &in); err != nil {
		return answer{}, err
	}
	arn := arnPrefix + strings.TrimPrefix(in.KeyID, arnPrefix)
	if s.keys[arn] == nil {
		if s.keys[arn], err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return answer{}, err
		}
	}
	members := map[string]any{"KeyId": arn}
	switch {
	case operation == "GetPublicKey":
		members["KeySpec"], members["KeyUsage"] = "ECC_NIST_P256", "SIGN_VERIFY"
		members["PublicKey"], err = x509.MarshalPKIXPublicKey(&s.keys[arn].PublicKey)
	case operation == "Sign" && in.MessageType == "DIGEST" && in.SigningAlgorithm == "ECDSA_SHA_256" && len(in.Message) == 32:
		members["Signature"], err = ecdsa.SignASN1(rand.Reader, s.keys[arn], in.Message)
	default:
		return refusal("ValidationException"), nil
	}
	return answer{http.StatusOK, members}, err
}
