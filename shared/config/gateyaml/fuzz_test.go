package gateyaml_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/a2agate/a2agate/shared/config/gateyaml"
)

func FuzzLoad(f *testing.F) {
	const start = "organization: {id: acme}\npolicy: policy.cedar\nagents:\n"
	f.Add(start + "- id: a\n  root: true\n  sponsor: ${WHO:-alice}\n  retention: 1h\n  skills:\n  - {id: s, action: 'x:y', rateLimit: {requests: 1, per: 1d}}\n")
	f.Add(start + "- &a {id: a, sponsor: !!str alice, message: {public: true}, upstream: {url: 'https://a.example'}}\n- {<<: *a, id: b}\n")
	f.Add(start + "- &a [*a]\n---\n? [a]\n: |\n  text\n")
	f.Fuzz(func(t *testing.T, text string) {
		files := fstest.MapFS{"gate.yaml": {Data: []byte(text)}, "policy.cedar": {}}
		loaded, err := gateyaml.Load(files, "gate.yaml", func(string) (string, bool) { return "", false })
		if err != nil {
			if !strings.Contains(err.Error(), "gate.yaml") {
				t.Fatalf("the error does not say where: %v", err)
			}
			return
		}
		taken := map[string]bool{}
		for _, agent := range loaded.Agents {
			if agent.ID == "" || agent.Sponsor == "" || agent.MaxBodyBytes <= 0 || agent.Retention <= 0 || taken[agent.Path()] {
				t.Fatalf("this agent cannot be served: %+v", agent)
			}
			taken[agent.Path()] = true
		}
	})
}
