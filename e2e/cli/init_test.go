package cli_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/shared/config/gateyaml"
)

const awkward = "say \"hi\": ${HOME} $${x} \\ # {{.ID}}\n    public: true\u2028\x1b é 😀"

// upstreamWith serves an agent whose card has the given endpoint members, and which replies "pong".
func upstreamWith(t *testing.T, endpoint, reply string) string {
	text, err := json.Marshal(awkward)
	must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":%s}`, reply)
			return
		}
		fmt.Fprintf(w, `{"name":"Null Bot!","description":%s,%s,"skills":[{"id":"find","description":%[1]s},{"id":"1.0"},{"id":%[1]s}]}`, text, endpoint)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestInitDraftsRulesThatProtectAnUpstream(t *testing.T) {
	t.Parallel()
	for version, address := range map[string]string{
		"0.3": upstreamWith(t, `"url":"http://localhost/"`, `{"kind":"message","messageId":"m","role":"agent","parts":[{"kind":"text","text":"pong"}]}`),
		"1.0": upstreamWith(t, `"supportedInterfaces":[{"url":"http://localhost/","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]`,
			`{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"pong"}]}}`),
	} {
		t.Run(version, func(t *testing.T) {
			u := newUser(t)
			u.run(0, "init", ".", "--upstream", address).says(`cd \.\n`)
			cfg, err := gateyaml.Load(os.DirFS(u.dir), "agent/gate.yaml", func(string) (string, bool) { return "", false })
			must(t, err)
			if a := cfg.Agents[0]; a.Description != awkward || len(a.Skills) != 2 || a.Skills[0].Description != awkward || a.Skills[0].Public {
				t.Errorf("the card's text did not stay text: %+v", a)
			}
			if stack := read(t, u.dir, "template.yaml"); strings.Contains(stack, "triage") || strings.Contains(stack, "tickets") || !strings.Contains(stack, "/null-bot") {
				t.Error("template.yaml does not have the draft's scope in place of the sample's")
			}
			u.run(0, "check", "--strict")
			server, _ := u.dev()
			u.run(0, asAlice("send", "--skill", "find", "ping")...).says(`^pong`)
			u.run(4, "send", "ping", "--as", "bob")
			server.paste().says(`pong`)
		})
	}
}

func TestInitWritesNothingUnlessItCanWriteAll(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("p/template.yaml", "mine")
	noCard := httptest.NewServer(http.NotFoundHandler())
	defer noCard.Close()
	u.run(1, "init", "p").says(`template.yaml exists`)
	u.run(1, "init", "q", "--module", "a b\"").says(`module's path`)
	u.run(2, "init", "q", "--source", u.home).says(`not a checkout`)
	u.run(8, "init", "q", "--upstream", noCard.URL).says(`no usable card`, `leave --upstream out`)
	if left, _ := filepath.Glob(u.dir + "/*/*"); len(left) != 1 || read(t, left[0]) != "mine" {
		t.Errorf("left behind: %q", left)
	}
}
