//go:build integration

package integration_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// An access is one permission that an AWS call needs.
type access struct {
	action, resource string
	// leadingKeys are the partition keys of a DynamoDB call.
	leadingKeys []string
}

// patterns is a policy's string, or list of strings, with wildcards.
type patterns []string

func (p *patterns) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(p))
}

func (p patterns) match(value string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		pattern = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		return regexp.MustCompile("(?s)^" + pattern + "$").MatchString(value)
	})
}

// A statement is as much of IAM's language as the template uses. Anything more
// fails the test, so that it is never ignored.
type statement struct {
	Effect           string
	Action, Resource patterns
	Condition        struct {
		Like struct {
			LeadingKeys patterns `json:"dynamodb:LeadingKeys"`
		} `json:"ForAllValues:StringLike"`
	}
}

type role []statement

func (r role) allows(a access) (allowed bool) {
	for _, s := range r {
		keys := s.Condition.Like.LeadingKeys
		outside := keys != nil && slices.ContainsFunc(a.leadingKeys, func(key string) bool { return !keys.match(key) })
		if s.Action.match(a.action) && s.Resource.match(a.resource) && !outside {
			if s.Effect != "Allow" {
				return false
			}
			allowed = true
		}
	}
	return allowed
}

func (tpl *template) role(t *testing.T, function string) (statements role) {
	type policy struct {
		PolicyDocument struct{ Statement jsontext.Value }
	}
	var lambda struct{ Role string }
	tpl.properties(t, logicalID(function), &lambda)
	var attached struct {
		Policies          []policy
		ManagedPolicyArns []string
	}
	tpl.properties(t, strings.TrimSuffix(lambda.Role, ".Arn"), &attached)
	for _, id := range attached.ManagedPolicyArns {
		var managed policy
		tpl.properties(t, id, &managed)
		attached.Policies = append(attached.Policies, managed)
	}
	for _, p := range attached.Policies {
		var more role
		check(t, json.Unmarshal(p.PolicyDocument.Statement, &more, json.RejectUnknownMembers(true)))
		statements = append(statements, more...)
	}
	return statements
}

func TestEachRoleAllowsNoMoreThanItsJob(t *testing.T) {
	t.Parallel()
	own, next := keyPrefix+"own", keyPrefix+"next"
	rotated := map[string]string{"SigningKeyArn": next, "OtherKeyArns": own}
	const secret, runtime = "arn:aws:secretsmanager:us-east-1:1:secret:key", "arn:aws:bedrock-agentcore:us-east-1:1:runtime/a"
	upstream := map[string]string{"UpstreamSecretArns": secret, "UpstreamArns": runtime}
	for name, c := range map[string]struct {
		parameters map[string]string
		access     access
		only       string
	}{
		"sign":                    {nil, access{"kms:Sign", own, nil}, "card iam"},
		"read the public key":     {nil, access{"kms:GetPublicKey", own, nil}, "card iam jwks"},
		"read an unlisted key":    {nil, access{"kms:GetPublicKey", next, nil}, ""},
		"sign with the new key":   {rotated, access{"kms:Sign", next, nil}, "card iam"},
		"sign with the old key":   {rotated, access{"kms:Sign", own, nil}, ""},
		"publish the old key":     {rotated, access{"kms:GetPublicKey", own, nil}, "jwks"},
		"write a task":            {nil, access{"dynamodb:PutItem", tableARN, []string{"run#a"}}, "rpc worker"},
		"write an agent's key":    {nil, access{"dynamodb:PutItem", tableARN, []string{"iam#a"}}, "iam"},
		"update an agent's key":   {nil, access{"dynamodb:UpdateItem", tableARN, []string{"iam#a"}}, "iam"},
		"delete an agent's key":   {nil, access{"dynamodb:DeleteItem", tableARN, []string{"iam#a"}}, "iam"},
		"check an agent's key":    {nil, access{"dynamodb:BatchGetItem", tableARN, []string{"iam#a"}}, "card iam rpc worker"},
		"list agents' keys":       {nil, access{"dynamodb:Query", tableARN, []string{"iam#a"}}, "iam"},
		"read a task":             {nil, access{"dynamodb:BatchGetItem", tableARN, []string{"run#task#a"}}, "rpc worker"},
		"list tasks":              {nil, access{"dynamodb:Query", tableARN + "/index/listing", []string{"run#list#a"}}, "rpc worker"},
		"read a confirmation":     {nil, access{"dynamodb:BatchGetItem", tableARN, []string{"run#asks#a", "iam#decisions#a"}}, "iam rpc worker"},
		"ask for a confirmation":  {nil, access{"dynamodb:PutItem", tableARN, []string{"run#asks#a"}}, "rpc worker"},
		"list activity":           {nil, access{"dynamodb:Query", tableARN, []string{"run#activity#a"}}, "iam rpc worker"},
		"notify a person":         {nil, access{"sns:Publish", topicARN, nil}, "iam rpc worker"},
		"raise an alarm":          {nil, access{"sns:Publish", "Alarms", nil}, ""},
		"read a listed secret":    {upstream, access{"secretsmanager:GetSecretValue", secret, nil}, "card rpc worker"},
		"read another secret":     {upstream, access{"secretsmanager:GetSecretValue", secret + "2", nil}, ""},
		"read an upstream's card": {upstream, access{"bedrock-agentcore:GetAgentCard", runtime, nil}, "card rpc"},
		"call an upstream":        {upstream, access{"bedrock-agentcore:InvokeAgentRuntime", runtime, nil}, "rpc"},
		"scan the table":          {nil, access{"dynamodb:Scan", tableARN, nil}, ""},
		"delete a payload":        {nil, access{"s3:DeleteObject", bucketARN + "/a", nil}, ""},
		"take work off the queue": {nil, access{"sqs:ReceiveMessage", queueARN, nil}, "worker"},
	} {
		t.Run(name, func(t *testing.T) {
			tpl := loadTemplate(t, c.parameters)
			allowed := slices.DeleteFunc(functions(t), func(f string) bool { return !tpl.role(t, f).allows(c.access) })
			if got := strings.Join(allowed, " "); got != c.only {
				t.Errorf("allowed to %q, want %q", got, c.only)
			}
		})
	}
}
