package gateyaml_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/config/gateyaml"
)

// minimal ends inside its agent, on line 4.
const minimal = "organization: {id: acme}\nagents:\n  - id: triage\n    sponsor: alice\n"

func load(text string) (*config.Config, error) {
	env := map[string]string{"WHO": "bob", "EMPTY": "", "YAML": "x\n    root: true # ${WHO}", "YES": "true"}
	return gateyaml.Load(fstest.MapFS{
		"agent/gate.yaml":   {Data: []byte(text)},
		"agent/p/one.cedar": {Data: []byte("\ufeffpermit\r\n")},
		"agent/wide.cedar":  {Data: []byte("\xff\xfep\x00")},
	}, "agent/gate.yaml", func(name string) (string, bool) { value, ok := env[name]; return value, ok })
}

func mustLoad(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaultsAreTheSameForFilesAndCode(t *testing.T) {
	modes := []string{"text/plain", "application/json", "*/*"}
	want := config.Agent{
		ID: "triage", Name: "triage", Description: "triage", Version: "1.0.0", Sponsor: "alice",
		Message: &config.Rule{Action: "use", Resource: config.Resource{Type: "a2a-agent", ID: "agent"}},
		Skills: []config.Skill{{
			ID: "text/echo", Name: "text/echo", Description: "text/echo", Tags: []string{"text"},
			Action: "use", Resource: config.Resource{Type: "a2a-skill", ID: "text/echo"},
		}},
		InputModes: modes, OutputModes: modes, Protocols: []string{"1.0", "0.3"},
		UnlistedSkills: "deny", Anonymous: "deny", Refusals: "error", Contexts: "server", OtherMethods: "deny", OtherHTTPMethods: "deny",
		MaxBodyBytes: 4194304, Retention: 168 * time.Hour, CardLifetime: time.Hour,
		AnonymousRateLimit: &config.RateLimit{Requests: 300, Per: time.Minute},
	}
	c := mustLoad(t, minimal+"    message: {action: use}\n    skills: [{id: text/echo, action: use}]\npolicy: ./p/one.cedar\n")
	built := config.Agent{ID: "triage", Sponsor: "alice", Message: &config.Rule{Action: "use"},
		Skills: []config.Skill{{ID: "text/echo", Action: "use"}}}
	for range 2 {
		if err := built.Prepare(); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]config.Agent{want, want}, []config.Agent{c.Agents[0], built}); diff != "" {
		t.Error(diff)
	}
	if string(c.PolicyText) != "permit\n" {
		t.Errorf("policy = %q", c.PolicyText)
	}
	if err := (&config.Agent{ID: "a"}).Prepare(); err == nil || !strings.HasPrefix(err.Error(), `agent "a": sponsor is required`) {
		t.Errorf("Prepare without a sponsor: %v", err)
	}
}

func TestSpellingsGiveTheSameConfiguration(t *testing.T) {
	for name, tc := range map[string]struct{ written, clean string }{
		"BOM and CRLF":     {"\ufeff" + strings.ReplaceAll(minimal, "\n", "\r\n"), minimal},
		"trailing spaces":  {strings.ReplaceAll(minimal, "\n", " \t \n"), minimal},
		"document markers": {"%YAML 1.2\n---\n" + minimal + "---\n# end\n", minimal},
		"quoted":           {minimal + "    root: 'True'\n    maxBodyBytes: \"10\"", minimal + "    root: true\n    maxBodyBytes: 10"},
		"numbers as text":  {minimal + "    protocols: [1.0]\n    version: 1.10\n    name: 007", minimal + "    protocols: ['1.0']\n    version: '1.10'\n    name: '007'"},
		"days":             {minimal + "    retention: 2d", minimal + "    retention: 48h"},
		"no value":         {minimal + "    skills:\n    model: ~", minimal},
		"block text":       {minimal + "    name: >\n      a\n      b\n", minimal + "    name: a b"},
		"merge keys": {
			minimal + "    message: &r {action: a, scopes: &s [s]}\n    skills:\n    - action: b\n      <<: *r\n      id: x\n      tags: *s",
			minimal + "    message: {action: a, scopes: [s]}\n    skills: [{id: x, action: b, scopes: [s], tags: [s]}]",
		},
		"variables": {
			minimal + "    name: ${WHO}-${EMPTY:-a}-${UNSET:-b}${EMPTY} # ${UNSET}\n    root: ${YES}",
			minimal + "    name: bob-a-b\n    root: true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(mustLoad(t, tc.clean), mustLoad(t, tc.written)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestVariablesStayText(t *testing.T) {
	a := mustLoad(t, minimal+"    name: ${YAML}\n    model: $5 $${WHO}").Agents[0]
	if a.Root || a.Name != "x\n    root: true # ${WHO}" || a.Model != "$5 ${WHO}" {
		t.Errorf("root %v, name %q, model %q", a.Root, a.Name, a.Model)
	}
}

func TestMistakesNameTheirLineAndCause(t *testing.T) {
	const issuer = "issuers:\n- {url: 'https://a.example', audience: x}\n"
	for _, tc := range []struct{ added, want string }{
		{"    defaultskil: x", `5: unknown key "defaultskil"; the nearest valid key here is "defaultSkill"`},
		{"    skills:\n    - id: a\n      scope: [x]", `7: unknown key "scope"; the nearest valid key here is "scopes"`},
		{"    sponsor: bob", `5: duplicate key "sponsor", first given on line 4`},
		{"\tname: x", "5: this line is indented with a tab"},
		{"---\nagents: []", "6: a second YAML document"},
		{"    name: “x”", "5: “x” starts with a curly quote"},
		{"    name: caf\xe9", "5: the file's encoding is not UTF-8"},
		{"    name: \x00", "1: the file is UTF-16"},
		{"    name: !Ref x", "5: the tag !Ref"},
		{"    name: &a [*a]", "5: *a names no anchor"},
		{"    name: ${UNSET}", "5: name: the environment variable UNSET is not set"},
		{"    name: ${WHO", "5: name: malformed variable"},
		{"    root: yes", "5: root: got \"yes\"; write true or false"},
		{"    protocols: 1.0", "5: protocols: expected a list"},
		{"    protocols: []", "5: protocols is empty"},
		{"    protocols: [2.0]", `5: protocols has "2.0"`},
		{"    anonymous: true", `5: anonymous is "true"; choose one of`},
		{"    maxBodyBytes: 0", "5: maxBodyBytes: got"},
		{"    maxBodyBytes: 4194305", "5: maxBodyBytes is 4194305"},
		{"    retention: 60", "5: retention: got"},
		{"    retention: 366d", "5: retention is"},
		{"    cardLifetime: 4m", "5: cardLifetime is"},
		{"    inputModes: [text]", `5: mode "text"`},
		{"    extensions: [{uri: x}]", `5: extension uri "x"`},
		{"    defaultSkill: x", `5: defaultSkill "x" is not under skills`},
		{"    defaultSkill: x\n    skills: [{id: x}]", "5: defaultSkill needs a message rule"},
		{"    unlistedSkills: message", "5: unlistedSkills: message needs a message rule"},
		{"    message: {public: true, scopes: [a]}", "5: message: public admits everyone"},
		{"    message: {scopes: [a b]}", `5: scope "a b"`},
		{"    message: {action: a, resource: {id: b}}", "5: message: resource needs both"},
		{"    message: {resource: {type: a, id: b}}", "5: message: resource has no effect"},
		{"    skills:\n    - id: a\n    - id: a", "7: two skills"},
		{"  - id: triage", "5: two agents"},
		{"  - id: b", "5: sponsor is required"},
		{"  - id: a:b", `5: agent id "a:b"`},
		{"  - id: ..", `5: agent id ".."`},
		{"    root: true\n  - {id: b, root: true}", "6: only one agent can be the root"},
		{"policy: none.cedar", "5: cannot read the policy"},
		{"policy: ../../p.cedar", "5: policy \"../../p.cedar\" is outside"},
		{"policy: wide.cedar", "5: agent/wide.cedar:1: the file is UTF-16"},
		{"push: {allowHosts: ['https://a']}", "5: allowHosts has"},
		{"issuers: [{url: 'http://a.example'}]", "5: issuer url must use https"},
		{"issuers: [{url: 'http://127.0.0.1:1'}]", "5: an issuer needs audience or clients"},
		{"issuers: [{clients: ['${EMPTY}']}]", "5: clients has an empty item"},
		{issuer + "- {url: 'https://a.example/', name: b}", "7: this issuer is listed twice"},
		{issuer + "- {url: 'https://b.example'}", "7: only one issuer may go without a name"},
		{issuer + "- {name: 'a:b'}", `7: issuer name "a:b"`},
		{issuer + "- {name: a}\n- {name: a}", `8: two issuers are named "a"`},
	} {
		if _, err := load(minimal + tc.added); err == nil || !strings.Contains(err.Error(), "agent/gate.yaml:"+tc.want) {
			t.Errorf("%q: got %v, want %s", tc.added, err, tc.want)
		}
	}
}

func TestEveryMistakeIsReportedOnce(t *testing.T) {
	_, err := load("organization: acme\nagents:\n  - id: a b\n    sponsor: ${UNSET}\n    nme: x\n")
	var lines []string
	for line := range strings.Lines(fmt.Sprint(err)) {
		lines = append(lines, strings.Split(line, ":")[1])
	}
	if got := strings.Join(lines, " "); got != "1 3 4 5" {
		t.Errorf("problems on lines %s:\n%v", got, err)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, skills := range []int{100, 1000, 10000} {
		var text strings.Builder
		text.WriteString(minimal + "    skills:\n")
		for i := range skills {
			fmt.Fprintf(&text, "      - id: text/s%d\n        description: A skill\n        action: use\n        scopes: [a]\n", i)
		}
		b.Run(fmt.Sprint(skills), func(b *testing.B) {
			for b.Loop() {
				if _, err := load(text.String()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
