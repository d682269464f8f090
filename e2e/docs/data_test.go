package docs_test

import (
	"encoding/json/jsontext"
	"slices"
	"testing"

	"github.com/a2agate/a2agate/shared/app/gatetest"
	"github.com/a2agate/a2agate/shared/config/gateyaml"
	"github.com/a2agate/a2agate/shared/policy"
)

func TestYAMLBlocksLoadAsPartOfAConfiguration(t *testing.T) {
	for _, b := range blocksIn(t, "yaml") {
		text := b.text
		for key, value := range map[string]string{"organization": "{id: acme}", "agents": "[{id: triage, sponsor: alice}]"} {
			if !slices.Contains(captures(`(?m)^(\w+):`, b.text), key) {
				text += key + ": " + value + "\n"
			}
		}
		if _, err := gateyaml.Load(gatetest.Files(text, ""), "gate.yaml", func(string) (string, bool) { return "", false }); err != nil {
			t.Errorf("%v: %v", b, err)
		}
	}
}

func TestCedarBlocksParse(t *testing.T) {
	for _, b := range blocksIn(t, "cedar") {
		if _, err := policy.Parse("policy.cedar", []byte(b.text)); err != nil {
			t.Errorf("%v: %v", b, err)
		}
	}
}

func TestJSONBlocksAreValuesOrMembers(t *testing.T) {
	for _, b := range blocksIn(t, "json") {
		if !jsontext.Value(b.text).IsValid() && !jsontext.Value("{"+b.text+"}").IsValid() {
			t.Errorf("%v is not JSON", b)
		}
	}
}
