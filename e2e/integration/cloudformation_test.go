//go:build integration

package integration_test

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/a2agate/a2agate/e2e/lambdatest"
)

const (
	tableARN  = "arn:aws:dynamodb:" + region + ":" + account + ":table/Table"
	bucketARN = "arn:aws:s3:::bucket"
	queueARN  = "arn:aws:sqs:" + region + ":" + account + ":Queue"
	topicARN  = "arn:aws:sns:" + region + ":" + account + ":Notices"
	keyPrefix = "arn:aws:kms:" + region + ":" + account + ":key/"
	stageURL  = "https://" + lambdatest.APIID + ".execute-api." + region + ".amazonaws.com/" + lambdatest.Stage
)

var translated = sync.OnceValues(func() ([]byte, error) {
	var problems bytes.Buffer
	cmd := exec.Command(python, "translate.py", root+"/template.yaml")
	cmd.Env, cmd.Stderr = sealed(), &problems
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("the SAM translator: %w\n%s", err, &problems)
	}
	return out, nil
})

// A template is template.yaml, translated by SAM, with values for its references.
type template struct {
	Parameters map[string]struct{ Default any }
	Conditions map[string]any
	Resources  map[string]struct {
		Type, Condition, DeletionPolicy string
		Properties                      any
	}
	Outputs map[string]struct {
		Condition string
		Value     any
	}
	values map[string]string
}

// loadTemplate takes parameters, and attributes such as "Table.Arn". A resource
// that is given no value stands for its own name.
func loadTemplate(t *testing.T, values map[string]string) *template {
	t.Helper()
	text, err := translated()
	check(t, err)
	tpl := &template{values: map[string]string{
		"AWS::Partition": "aws", "AWS::Region": region, "AWS::AccountId": account, "AWS::URLSuffix": "amazonaws.com",
		"AWS::StackName": "a2agate", "AWS::StackId": "stack/a2agate/1234", "Api": lambdatest.APIID, "Scopes": "a2agate",
		"Table.Arn": tableARN, "Bucket": "bucket", "Bucket.Arn": bucketARN, "Queue.Arn": queueARN, "SigningKey.Arn": keyPrefix + "own",
		"Notices": topicARN,
	}}
	check(t, json.Unmarshal(text, tpl))
	for name, parameter := range tpl.Parameters {
		tpl.values[name] = fmt.Sprint(parameter.Default)
	}
	maps.Copy(tpl.values, values)
	return tpl
}

func (tpl *template) holds(condition string) bool {
	return condition == "" || tpl.resolve(tpl.Conditions[condition]).(bool)
}

// properties reads a resource's resolved properties into out.
func (tpl *template) properties(t *testing.T, id string, out any) {
	t.Helper()
	resource, ok := tpl.Resources[id]
	if !ok {
		t.Fatalf("template.yaml has no %s", id)
	}
	text, err := json.Marshal(tpl.resolve(resource.Properties))
	check(t, err)
	check(t, json.Unmarshal(text, out))
}

func (tpl *template) value(name string) string {
	if value, ok := tpl.values[name]; ok {
		return value
	}
	id, _, _ := strings.Cut(name, ".")
	if resource, ok := tpl.Resources[id]; !ok || !tpl.holds(resource.Condition) {
		panic("template.yaml refers to " + name + ", which this stack does not have")
	}
	return name
}

func (tpl *template) resolve(node any) any {
	switch node := node.(type) {
	case []any:
		list := []any{}
		for _, element := range node {
			if element = tpl.resolve(element); element != nil {
				list = append(list, element)
			}
		}
		return list
	case map[string]any:
		object := map[string]any{}
		for name, member := range node {
			if name == "Ref" || name == "Condition" && len(node) == 1 || strings.HasPrefix(name, "Fn::") {
				return tpl.intrinsic(name, member)
			}
			if member = tpl.resolve(member); member != nil {
				object[name] = member
			}
		}
		return object
	}
	return node
}

func (tpl *template) intrinsic(name string, argument any) any {
	args, ok := argument.([]any)
	if !ok {
		args = []any{argument, map[string]any{}}
	}
	switch name {
	case "Ref":
		if args[0] == "AWS::NoValue" {
			return nil
		}
		return tpl.value(args[0].(string))
	case "Condition":
		return tpl.holds(args[0].(string))
	case "Fn::GetAtt":
		return tpl.value(args[0].(string) + "." + args[1].(string))
	case "Fn::If":
		if tpl.holds(args[0].(string)) {
			return tpl.resolve(args[1])
		}
		return tpl.resolve(args[2])
	case "Fn::Equals":
		return tpl.resolve(args[0]) == tpl.resolve(args[1])
	case "Fn::And":
		return tpl.resolve(args[0]) == true && tpl.resolve(args[1]) == true
	case "Fn::Not":
		return !tpl.resolve(args[0]).(bool)
	case "Fn::Select":
		return tpl.resolve(args[1]).([]string)[int(args[0].(float64))]
	case "Fn::Split":
		return strings.Split(tpl.resolve(args[1]).(string), args[0].(string))
	case "Fn::Sub":
		return regexp.MustCompile(`\$\{[^}]+}`).ReplaceAllStringFunc(args[0].(string), func(variable string) string {
			variable = variable[2 : len(variable)-1]
			if local, ok := args[1].(map[string]any)[variable]; ok {
				return tpl.resolve(local).(string)
			}
			return tpl.value(variable)
		})
	}
	panic("the tests cannot evaluate " + name)
}

// logicalID is the template's name for a folder of functions/.
func logicalID(function string) string {
	return strings.ToUpper(function[:1]) + function[1:] + "Function"
}

func (tpl *template) environment(t *testing.T, function string) (env []string) {
	var properties struct {
		Environment struct{ Variables map[string]string }
	}
	tpl.properties(t, logicalID(function), &properties)
	for name, value := range properties.Environment.Variables {
		env = append(env, name+"="+value)
	}
	return env
}
