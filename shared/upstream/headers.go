package upstream

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf16"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/identity"
)

const (
	versionHeader = "A2a-Version"
	sessionHeader = "X-Amzn-Bedrock-Agentcore-Runtime-Session-Id"
)

func extensionsHeader(version a2a.Version) string {
	if version == a2a.V03 {
		return "X-A2a-Extensions"
	}
	return "A2a-Extensions"
}

// A caller is what an upstream is told of one: who it is, and nothing of its credential.
type caller struct {
	Kind     identity.Kind `json:"kind"`
	Issuer   string        `json:"issuer,omitempty"`
	Subject  string        `json:"subject,omitempty"`
	ClientID string        `json:"clientId,omitempty"`
	Tenant   string        `json:"tenant,omitempty"`
	Groups   []string      `json:"groups,omitempty"`
	Scopes   []string      `json:"scopes,omitempty"`
	Chain    []string      `json:"chain,omitempty"`
}

// callHeaders starts from nothing, so no header of the caller's can be among them
// but its trace context, which has been checked.
func callHeaders(call *backend.Call) (http.Header, error) {
	c := call.Caller
	who, err := json.Marshal(caller{c.Kind, c.Issuer, c.Subject, c.ClientID, c.Tenant, c.Groups, c.Scopes, c.Chain}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	header := http.Header{"A2agate-Caller": {asciiJSON(string(who))}, "A2agate-Owner": {string(call.Owner)}}
	call.Trace.Inject(header)
	if call.Op.Sends() || call.Op == a2a.Other {
		header.Set("A2agate-Allowed-Skills", skillList(call.AllowedSkills()...))
	}
	if call.Skill != "" {
		header.Set("A2agate-Skill", skillList(call.Skill))
	}
	return header, nil
}

func asciiJSON(text string) string {
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit > '~' {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		} else {
			ascii.WriteByte(byte(unit))
		}
	}
	return ascii.String()
}

// skillList percent-encodes whatever gate.yaml would not take in a skill's id.
func skillList(ids ...string) string {
	escaped := make([]string, len(ids))
	for i, id := range ids {
		escaped[i] = strings.ReplaceAll(url.PathEscape(id), "%2F", "/")
	}
	return strings.Join(escaped, ",")
}

// setSession gives each conversation its own session on AgentCore, where a session
// is a machine with its own memory. What has no conversation shares one.
func (s *Server) setSession(header http.Header, contextID string) {
	if s.config.AgentCore() {
		header.Set(sessionHeader, digest(s.agent.ID, contextID))
	}
}
