//go:build integration

package integration_test

import (
	"debug/elf"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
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

// cfn-lint does not follow the references in the API's definition body.
func TestNoResourceWaitsForItself(t *testing.T) {
	t.Parallel()
	text, err := translated()
	check(t, err)
	var tpl struct{ Resources map[string]jsontext.Value }
	check(t, json.Unmarshal(text, &tpl))
	reference := regexp.MustCompile(`(?:"Ref": "|"Fn::GetAtt": \["|"DependsOn": \[?"|\$\{)(\w+)`)
	waits := map[string][]string{}
	for id, resource := range tpl.Resources {
		for _, match := range reference.FindAllStringSubmatch(string(resource), -1) {
			waits[id] = append(waits[id], match[1])
		}
	}
	reaches := func(from, to string) bool {
		found := slices.Clone(waits[from])
		for i := 0; i < len(found); i++ {
			for _, next := range waits[found[i]] {
				if !slices.Contains(found, next) {
					found = append(found, next)
				}
			}
		}
		return slices.Contains(found, to)
	}
	if !reaches("IamFunction", "Api") || !reaches("IamFunction", "Table") {
		t.Fatalf("the references were not found: %v", waits)
	}
	for id := range waits {
		if reaches(id, id) {
			t.Errorf("%s is in a cycle", id)
		}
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
		"own proxy":  {map[string]string{"PublicUrl": "https://example.com/a", "DomainName": "a.example.com", "CertificateArn": "arn"}, true, "https://example.com/a"},
		"own domain": {map[string]string{"DomainName": "a.example.com", "HostedZoneId": "Z1", "AlarmEmail": "bob@example.com"}, true, "https://a.example.com"},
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
			for _, function := range functions(t) {
				if env := tpl.environment(t, function); !slices.Contains(env, "PUBLIC_URL="+c.base) || !slices.Contains(env, "STACK_NAME=a2agate") {
					t.Errorf("%s does not know its stack, at %s: %v", function, c.base, env)
				}
			}
			if c.pool {
				var client struct{ CallbackURLs []string }
				if tpl.properties(t, "PersonClient", &client); !slices.Contains(client.CallbackURLs, c.base+"/console") {
					t.Errorf("people cannot return to the console: %v", client.CallbackURLs)
				}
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

// The API names its functions by text, which CloudFormation does not check.
func TestEachRouteLeadsToItsFunction(t *testing.T) {
	t.Parallel()
	tpl := loadTemplate(t, nil)
	var api struct {
		Body struct {
			Paths map[string]struct {
				Any struct {
					Integration struct {
						URI  string `json:"uri"`
						Mode string `json:"responseTransferMode"`
					} `json:"x-amazon-apigateway-integration"`
				} `json:"x-amazon-apigateway-any-method"`
			} `json:"paths"`
		}
	}
	tpl.properties(t, "Api", &api)
	for function, paths := range map[string][]string{
		"card": {"/", "/{proxy+}", "/.well-known/agent-card.json", "/agents/{id}/.well-known/agent-card.json"},
		"iam":  {"/iam/{proxy+}", "/console", "/console/{proxy+}"},
		"jwks": {"/.well-known/jwks.json"},
		"rpc":  {"/a2a", "/rest/{proxy+}", "/agents/{id}/a2a", "/agents/{id}/rest/{proxy+}"},
	} {
		var lambda, permission struct{ FunctionName string }
		tpl.properties(t, logicalID(function), &lambda)
		tpl.properties(t, strings.Replace(logicalID(function), "Function", "Permission", 1), &permission)
		if permission.FunctionName != logicalID(function) {
			t.Errorf("the API may not call %s", function)
		}
		arn := "/functions/arn:aws:lambda:" + region + ":" + account + ":function:" + lambda.FunctionName + "/"
		for _, path := range paths {
			if got := api.Body.Paths[path].Any.Integration; !strings.Contains(got.URI, arn) || (got.Mode == "STREAM") != (function == "rpc") {
				t.Errorf("%s leads to %+v, want %s", path, got, function)
			}
		}
	}
}

func TestTheDashboardShowsEveryAlarm(t *testing.T) {
	t.Parallel()
	tpl := loadTemplate(t, nil)
	var dashboard struct{ DashboardBody string }
	tpl.properties(t, "Dashboard", &dashboard)
	if !jsontext.Value(dashboard.DashboardBody).IsValid() {
		t.Errorf("the dashboard is not JSON: %s", dashboard.DashboardBody)
	}
	for id, resource := range tpl.Resources {
		if resource.Type != "AWS::CloudWatch::Alarm" {
			continue
		}
		var alarm struct{ AlarmActions []string }
		if tpl.properties(t, id, &alarm); !slices.Contains(alarm.AlarmActions, "Alarms") || !strings.Contains(dashboard.DashboardBody, id+".Arn") {
			t.Errorf("%s must be published, and on the dashboard", id)
		}
	}
}
