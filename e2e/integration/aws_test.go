//go:build integration

package integration_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json/v2"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2agate/a2agate/shared/platform/table"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotable"
	"github.com/a2agate/a2agate/shared/platform/table/tabletest"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

func awsConfig(endpoint, accessKey string) aws.Config {
	return aws.Config{Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider(accessKey, "test", "")}
}

func startDynalite(t *testing.T) string {
	port := freePort(t)
	return serve(t, port, nil, "node", root+"/.tools/node/node_modules/dynalite/cli.js", "--host", "127.0.0.1", "--port", port, "--createTableMs", "0")
}

// createTable makes a table from the template's own definition.
func createTable(t *testing.T, endpoint, name string) *dynamodb.Client {
	client, input := dynamodb.NewFromConfig(awsConfig(endpoint, "test")), dynamodb.CreateTableInput{TableName: &name}
	loadTemplate(t, nil).properties(t, "Table", &input)
	_, err := client.CreateTable(t.Context(), &input)
	check(t, err)
	eventually(t, "the table is active", func() bool {
		out, err := client.DescribeTable(t.Context(), &dynamodb.DescribeTableInput{TableName: &name})
		return err == nil && out.Table.TableStatus == "ACTIVE"
	})
	return client
}

func TestTheTemplatesTableKeepsTheContract(t *testing.T) {
	t.Parallel()
	endpoint := startDynalite(t)
	tabletest.Contract(t, func(t *testing.T, now func() time.Time) table.Table {
		name := rand.Text()
		return dynamotable.New(createTable(t, endpoint, name), name, now)
	})
}

// A recorder stands between the functions and the stand-ins, and notes what
// each call needs of IAM. A function's access key is its name.
type recorder struct {
	url   string
	mu    sync.Mutex
	needs map[string][]access
}

func startRecorder(t *testing.T, services map[string]string) *recorder {
	rec := &recorder{needs: map[string][]access{}}
	scope := regexp.MustCompile(`Credential=(\w+)/\d+/[\w-]+/(\w+)/`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signed := scope.FindStringSubmatch(r.Header.Get("Authorization"))
		if signed == nil || services[signed[2]] == "" {
			t.Errorf("no stand-in for %s %s", r.Method, r.URL)
			http.NotFound(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The function was killed.
		}
		needs, err := accesses(signed[2], r, body)
		if err != nil {
			t.Errorf("reading a call to %s: %v", signed[2], err)
		}
		rec.mu.Lock()
		rec.needs[signed[1]] = append(rec.needs[signed[1]], needs...)
		rec.mu.Unlock()
		target, _ := url.Parse(services[signed[2]])
		r.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	rec.url = server.URL
	return rec
}

func accesses(service string, r *http.Request, body []byte) ([]access, error) {
	if service == "s3" {
		object := "arn:aws:s3:::" + r.URL.Path[1:]
		needs := []access{{action: "s3:" + r.URL.Query().Get("x-id"), resource: object}}
		if r.Header.Get("X-Amz-Tagging") != "" {
			needs = append(needs, access{action: "s3:PutObjectTagging", resource: object})
		}
		return needs, nil
	}
	if service == "sns" {
		form, err := url.ParseQuery(string(body))
		return []access{{action: "sns:" + form.Get("Action"), resource: form.Get("TopicArn")}}, err
	}
	type item map[string]struct{ S string }
	var call struct {
		KeyID                                        string `json:"KeyId"`
		QueueURL                                     string `json:"QueueUrl"`
		TableName, IndexName, KeyConditionExpression string
		Key, Item, ExpressionAttributeValues         item
		RequestItems                                 map[string]struct{ Keys []item }
	}
	if err := json.Unmarshal(body, &call); err != nil {
		return nil, err
	}
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	need := access{action: service + ":" + operation}
	prefix := "arn:aws:" + service + ":" + region + ":" + account + ":"
	switch service {
	case "kms":
		need.resource = call.KeyID
	case "sqs":
		need.resource = prefix + path.Base(call.QueueURL)
	case "dynamodb":
		// A partition key that is not found stays empty, which no role allows.
		partition := call.Key["pk"].S + call.Item["pk"].S
		if equals := regexp.MustCompile(`[^<>]= *(:\w+)`).FindStringSubmatch(call.KeyConditionExpression); equals != nil {
			partition = call.ExpressionAttributeValues[equals[1]].S
		}
		need.leadingKeys = []string{partition}
		for name, batch := range call.RequestItems {
			call.TableName, need.leadingKeys = name, nil
			for _, key := range batch.Keys {
				need.leadingKeys = append(need.leadingKeys, key["pk"].S)
			}
		}
		need.resource = prefix + "table/" + call.TableName
		if call.IndexName != "" {
			need.resource += "/index/" + call.IndexName
		}
	}
	return []access{need}, nil
}

// refused returns the calls of a function that a role would not allow.
func (rec *recorder) refused(function string, r role) (refused []access) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	for _, need := range rec.needs[function] {
		if !r.allows(need) {
			refused = append(refused, need)
		}
	}
	return refused
}
