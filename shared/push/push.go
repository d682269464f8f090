// Package push delivers push notifications, and only to where a caller could have
// sent a request itself: public HTTPS hosts, and the hosts on an allow-list.
package push

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
)

const (
	timeout     = 15 * time.Second
	maxURLBytes = 2048
	maxSecret   = 8192
)

// Options are a [Sender]'s settings. Only tests need more than AllowHosts.
type Options struct {
	// AllowHosts are host names that may have private addresses.
	AllowHosts []string
	// LoopbackHTTP admits plain HTTP to an allowed host that is this machine. It is for local mode.
	LoopbackHTTP bool

	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	TLS     *tls.Config
}

// A Sender checks push configurations and posts notifications.
type Sender struct {
	opts      Options
	transport *http.Transport
}

// NewSender returns a sender.
func NewSender(opts Options) *Sender {
	if opts.Resolve == nil {
		opts.Resolve = net.DefaultResolver.LookupNetIP
	}
	if opts.Dial == nil {
		opts.Dial = (&net.Dialer{Timeout: 5 * time.Second}).DialContext
	}
	s := &Sender{opts: opts}
	// It has no proxy, which would make the connection unchecked.
	s.transport = &http.Transport{
		DialContext: s.dial, TLSClientConfig: opts.TLS, ForceAttemptHTTP2: true,
		MaxIdleConns: 32, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10,
	}
	return s
}

// Check refuses a configuration that could never be delivered to, or whose host
// has a forbidden address now. Each connection is checked again, as addresses change.
func (s *Sender) Check(ctx context.Context, config *a2a.PushConfig) *a2a.Error {
	target, failure := s.parse(config.URL)
	if failure != nil {
		return failure
	}
	if len(config.Token) > maxSecret || len(config.Credentials) > maxSecret || !printable(config.Token+config.Credentials) {
		return a2a.Invalid("authentication", "a token and credentials must be printable ASCII of up to %d bytes", maxSecret)
	}
	if len(config.Scheme) > 64 || !printable(config.Scheme) || strings.Contains(config.Scheme, " ") || config.Scheme == "" && config.Credentials != "" {
		return a2a.Invalid("authentication.scheme", "must be an HTTP scheme, such as Bearer")
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	// One answer for both, so that it does not tell which internal names exist.
	if _, err := s.addresses(ctx, target.Hostname()); err != nil {
		return a2a.Invalid("url", "its host must resolve, to public addresses only, or be listed in push.allowHosts")
	}
	return nil
}

func (s *Sender) parse(raw string) (*url.URL, *a2a.Error) {
	target, err := url.Parse(raw)
	// Other parsers read a backslash or a space differently, and an upstream has its own.
	if err != nil || len(raw) > maxURLBytes || !printable(raw) || strings.ContainsAny(raw, `\ `) || target.Hostname() == "" || target.User != nil {
		return nil, a2a.Invalid("url", "must be an absolute URL of up to %d bytes, with no user name", maxURLBytes)
	}
	host := target.Hostname()
	address, _ := netip.ParseAddr(host)
	local := s.opts.LoopbackHTTP && s.allowed(host) && (host == "localhost" || address.IsLoopback())
	if target.Scheme != "https" && (target.Scheme != "http" || !local) {
		return nil, a2a.Invalid("url", "must be https")
	}
	return target, nil
}

func printable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// Send posts one event. Its error holds neither a credential nor the URL's path.
func (s *Sender) Send(ctx context.Context, config *a2a.PushConfig, version a2a.Version, event a2a.Event) error {
	target, failure := s.parse(config.URL)
	if failure != nil {
		return failure
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(a2a.AppendEvent(nil, version, event)))
	if err != nil {
		return errors.New("the webhook's URL is unusable")
	}
	request.Header.Set("Content-Type", "application/a2a+json")
	if version == a2a.V03 {
		request.Header.Set("Content-Type", "application/json")
	}
	if config.Credentials != "" {
		request.Header.Set("Authorization", config.Scheme+" "+config.Credentials)
	}
	if config.Token != "" { // The official SDKs disagree on the name.
		request.Header.Set("A2A-Notification-Token", config.Token)
		request.Header.Set("X-A2A-Notification-Token", config.Token)
	}
	response, err := s.transport.RoundTrip(request) // which follows no redirect
	if err != nil {
		return fmt.Errorf("posting to %s: %w", target.Host, err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // lets the connection be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %d", target.Host, response.StatusCode)
	}
	return nil
}

func (s *Sender) allowed(host string) bool {
	return slices.ContainsFunc(s.opts.AllowHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}

// dial connects to the very addresses that it has checked.
func (s *Sender) dial(ctx context.Context, network, hostPort string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	addresses, err := s.addresses(ctx, host)
	for _, address := range addresses {
		if conn, err = s.opts.Dial(ctx, network, net.JoinHostPort(address.String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

func (s *Sender) addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(host)
	addresses := []netip.Addr{literal}
	if err != nil {
		if addresses, err = s.opts.Resolve(ctx, "ip", host); err != nil || len(addresses) == 0 {
			return nil, errors.Join(errors.New("the host does not resolve"), err)
		}
	}
	for i := range addresses {
		if addresses[i] = addresses[i].Unmap(); !public(addresses[i]) && !s.allowed(host) {
			return nil, errors.New("the host has an address that is not public")
		}
	}
	return addresses, nil
}

// special are the ranges, besides private, loopback and link-local ones, that are
// not the public internet or that embed another address.
var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/3"), netip.MustParsePrefix("4000::/2"), netip.MustParsePrefix("8000::/1"),
	netip.MustParsePrefix("2001::/32"), netip.MustParsePrefix("2002::/16"),
}

func public(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !address.IsPrivate() && address.Zone() == "" &&
		!slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(address) })
}
