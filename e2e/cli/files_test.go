package cli_test

import (
	"encoding/json/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
)

func unchanged(text string) string { return text }

func TestTheSchemaIsCurrentAndFindsTypos(t *testing.T) {
	t.Parallel()
	printed := newUser(t).run(0, "schema").stdout
	if printed != read(t, "../../gate.schema.json") {
		t.Error("gate.schema.json is stale; run: go run ./cmd/a2agate schema > gate.schema.json")
	}
	var schema jsonschema.Schema
	must(t, json.Unmarshal([]byte(printed), &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)
	for option, valid := range map[string]bool{
		"root: true": true, "protocols: [1.0]": true, `maxBodyBytes: "1024"`: true, "retention: 7d": true, "anonymous: ${OPEN:-deny}": true,
		"rooot: true": false, "anonymous: alow": false, "retention: 7": false, "groups: support": false,
	} {
		asJSON, err := yaml.YAMLToJSON([]byte(strings.Replace(read(t, "../../agent/gate.yaml"), "root: true", option, 1)))
		must(t, err)
		var document any
		must(t, json.Unmarshal(asJSON, &document))
		if err := resolved.Validate(document); (err == nil) != valid {
			t.Errorf("%s: got %v, want valid = %v", option, err, valid)
		}
	}
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		old, new string
		code     int
		says     string
	}{
		"the sample":                {"", "", 0, `^agent/gate.yaml is valid`},
		"a mistyped key":            {"sponsor:", "sponsr:", 1, `agent/gate.yaml:\d+: unknown key "sponsr"`},
		"broken Cedar":              {"permit (", "permit ((", 1, `agent/policy.cedar:4:5`},
		"an empty rule":             {"public: true", "", 1, `nobody can pass the rule of text/echo`},
		"an action with no permit":  {"public: true", "action: echo", 1, `nobody can pass the rule of text/echo: no policy permits "echo"`},
		"a permit by a condition":   {"public: true", `action: "iam:x"`, 0, `^agent/gate.yaml is valid`},
		"a forbid for everybody":    {"// Operators", `forbid (principal, action, resource is queue); //`, 1, `only OAuth clients can pass the rule of tickets/escalate`},
		"a forbid for some":         {"// Operators", `forbid (principal, action, resource) when { context.delegated }; //`, 0, `^agent/gate.yaml is valid`},
		"another project's skills":  {"text/count", "text/sum", 0, `note: this command lacks the code`},
		"an upstream with no entry": {"    message: {action: \"triage:use\", scopes: [triage]}\n    taskAdminAction: \"triage:operate\"\n    defaultSkill: text/echo", "    message: {}\n    upstream: {url: \"https://a.invalid\"}", 1, `nobody can pass both the rule of text/count and the message rule`},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.copySample(strings.NewReplacer(c.old, c.new).Replace)
			u.run(c.code, "check", "--strict").says(c.says)
		})
	}
}

func TestExplainNamesWhatDecided(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.copySample(strings.NewReplacer("root: true", "delegable: true\n    groups: [support]\n    boundary: [\"tickets:*\"]",
		"// Operators", `forbid (principal == Person::"eve", action, resource); //`).Replace)
	const alice = " --person alice --group support"
	for args, c := range map[string]struct {
		code int
		says string
	}{
		"tickets/escalate" + alice:                         {0, `agent/policy.cedar:3 permits "tickets:escalate" on queue "support"`},
		"tickets/escalate --person bob":                    {4, `no policy permits`},
		"text/count --person eve --group support":          {4, `agent/policy.cedar:9 forbids`},
		"text/echo --person bob":                           {0, `it is public`},
		"text/echo":                                        {4, `no anonymous callers`},
		"nothing" + alice:                                  {4, `UNKNOWN_SKILL`},
		"text/count --client ci --scope triage":            {0, `has the scope triage`},
		"text/count --client ci --scope tickets":           {4, `lacks the scope triage`},
		"tickets/escalate --key-of triage":                 {0, `policy.cedar:3 permits`},
		"text/count --key-of triage":                       {4, `outside the boundary of triage`},
		"text/count --via a --scope x:*" + alice:           {4, `outside the delegation to a`},
		"text/count --via a --scope * --confirm *" + alice: {7, `must confirm`},
		"text/count --via a --scope * --foreign" + alice:   {4, `no trustedIssuers`},
		"text/count --scope triage" + alice:                {2, `--scope needs`},
		"--person bob --json":                              {0, `"skill":"text/count","verdict":"refused","reason":"ACCESS_DENIED"`},
	} {
		u.run(c.code, strings.Fields("explain "+args)...).says(c.says)
	}
}

func TestFilesAsPeopleSaveThemGiveTheSameResult(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	verdicts := func(edit func(string) string) string {
		u.copySample(edit)
		return u.run(0, "check").stdout + u.run(0, "explain", "--person", "alice", "--group", "support").stdout
	}
	clean := verdicts(unchanged)
	for name, edit := range map[string]func(string) string{
		"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
		"a BOM":           func(text string) string { return "\ufeff" + text },
		"trailing spaces": strings.NewReplacer("\n", "  \n").Replace,
		"loose numbers":   strings.NewReplacer("root: true", "root: \"true\"\n    protocols: [1.0]\n    maxBodyBytes: \"1024\"").Replace,
	} {
		if got := verdicts(edit); got != clean {
			t.Errorf("with %s:\n%s\nwant:\n%s", name, got, clean)
		}
	}
}

func TestHelpAndCompletion(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(0).says(`Exit codes`, `explain`)
	u.run(0, "send", "--help").says(`a2agate send --skill text/count`)
	u.run(2, "sned").says(`did you mean "send"`)
	u.run(2, "--json", "sned").says(`^{"error":{"exit":2`)
	u.run(0, "completion", "zsh").says(`compdef`)
	u.run(0, "completion", "fish").says(`complete -c a2agate`)
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("there is no bash")
	}
	for typed, want := range map[string]string{"del": "delegations", "tasks w": "watch", "tasks list --st": "--state", "send --file g": ""} {
		got, err := exec.CommandContext(t.Context(), "bash", "-c", `a2agate() { "$0" "$@"; }; eval "$(a2agate completion bash)"
			COMP_WORDS=(a2agate $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _a2agate; echo -n "${COMPREPLY[*]}"`, u.binary, typed).Output()
		if err != nil || string(got) != want {
			t.Errorf("%q completes to %q (%v), want %q", typed, got, err, want)
		}
	}
}
