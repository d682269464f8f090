//go:build integration

package integration_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func functions(t *testing.T) (names []string) {
	folders, err := os.ReadDir(root + "/functions")
	check(t, err)
	for _, folder := range folders {
		names = append(names, folder.Name())
	}
	return names
}

func TestCfnLintAcceptsTheTemplate(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(python, "-c", "from cfnlint.runner import main; main()", root+"/template.yaml")
	cmd.Env = sealed()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestEveryFunctionIsBuiltForItsRuntime(t *testing.T) {
	t.Parallel()
	for _, function := range functions(t) {
		var lambda struct{ Architectures []string }
		loadTemplate(t, nil).properties(t, logicalID(function), &lambda)
		binary, err := elf.Open(root + "/build/" + function + "/bootstrap")
		check(t, err)
		if binary.Machine != elf.EM_AARCH64 || binary.Section(".interp") != nil || !slices.Equal(lambda.Architectures, []string{"arm64"}) {
			t.Errorf("%s is built for %v and runs on %v; want a static binary, and arm64", function, binary.Machine, lambda.Architectures)
		}
		binary.Close()
	}
}

func TestParametersShapeTheStack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		parameters map[string]string
		pool       bool
		base       string
	}{
		"unedited":   {nil, true, stageURL},
		"invitation": {map[string]string{"AdminEmail": "alice@example.com"}, true, stageURL},
		"own issuer": {map[string]string{"UserPool": "none"}, false, stageURL},
		"in a VPC":   {map[string]string{"SubnetIds": "subnet-1,subnet-2", "SecurityGroupIds": "sg-1"}, true, stageURL},
		"own domain": {map[string]string{"PublicUrl": "https://agents.example.com"}, true, "https://agents.example.com"},
	} {
		t.Run(name, func(t *testing.T) {
			tpl, pool := loadTemplate(t, c.parameters), false
			for id, resource := range tpl.Resources {
				if tpl.holds(resource.Condition) {
					tpl.properties(t, id, new(jsontext.Value))
					pool = pool || strings.HasPrefix(resource.Type, "AWS::Cognito::")
				}
			}
			if pool != c.pool {
				t.Errorf("Cognito resources: %v, want %v", pool, c.pool)
			}
			if got := tpl.resolve(tpl.Outputs["AgentUrl"].Value); got != c.base+"/" {
				t.Errorf("AgentUrl is %v, want %s/", got, c.base)
			}
			if env := tpl.environment(t, "worker"); !slices.Contains(env, "PUBLIC_URL="+c.base) {
				t.Errorf("the worker does not know %s: %v", c.base, env)
			}
		})
	}
}

func TestStateOutlivesTheStack(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"Table", "Bucket", "SigningKey", "Pool"} {
		if policy := loadTemplate(t, nil).Resources[id].DeletionPolicy; !strings.HasPrefix(policy, "Retain") {
			t.Errorf("%s has the deletion policy %q", id, policy)
		}
	}
}
