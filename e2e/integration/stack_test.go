//go:build integration

package integration_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json/v2"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/lambdatest"
	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/golang-jwt/jwt/v5"
)

// A stack is the template, deployed onto stand-ins.
type stack struct {
	*template
	calls   *recorder
	moto    aws.Config
	poolKey *rsa.PrivateKey
	poolCA  string
}

func deploy(t *testing.T) *stack {
	port := freePort(t)
	moto := serve(t, port, []string{"MOTO_ACCOUNT_ID=" + account}, python, "-m", "moto.server", "-H", "127.0.0.1", "-p", port)
	port = freePort(t)
	keys := serve(t, port, []string{"PORT=" + port, "KMS_ACCOUNT_ID=" + account, "KMS_REGION=" + region, "KMS_DATA_PATH=" + t.TempDir()},
		root+"/.tools/bin/local-kms")
	dynalite := startDynalite(t)
	s := &stack{template: loadTemplate(t, nil), moto: awsConfig(moto, "test")}
	s.calls = startRecorder(t, map[string]string{"dynamodb": dynalite, "kms": keys, "s3": moto, "sns": moto, "sqs": moto})

	createTable(t, dynalite, "Table")
	_, err := s3.NewFromConfig(s.moto).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(s.value("Bucket"))})
	check(t, err)
	var queue struct{ VisibilityTimeout int }
	s.properties(t, "Queue", &queue)
	made, err := sqs.NewFromConfig(s.moto).CreateQueue(t.Context(), &sqs.CreateQueueInput{
		QueueName: aws.String("Queue"), Attributes: map[string]string{"VisibilityTimeout": fmt.Sprint(queue.VisibilityTimeout)},
	})
	check(t, err)
	s.values["Queue"] = *made.QueueUrl
	_, err = sns.NewFromConfig(s.moto).CreateTopic(t.Context(), &sns.CreateTopicInput{Name: aws.String("Notices")})
	check(t, err)
	for _, name := range []string{"SigningKey.Arn", "OtherKeyArns"} {
		var spec kms.CreateKeyInput
		s.properties(t, "SigningKey", &spec)
		key, err := kms.NewFromConfig(awsConfig(keys, "test")).CreateKey(t.Context(), &spec)
		check(t, err)
		s.values[name] = *key.KeyMetadata.Arn
	}
	s.startPool(t)
	return s
}

const poolDomain = "https://login.invalid"

// startPool serves what a Cognito pool publishes.
func (s *stack) startPool(t *testing.T) {
	var err error
	s.poolKey, err = rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /pool/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"issuer":"https://%s/pool","jwks_uri":"https://%[1]s/pool/.well-known/jwks.json",`+
			`"authorization_endpoint":"%s/oauth2/authorize","token_endpoint":"%[2]s/oauth2/token"}`, r.Host, poolDomain)
	})
	mux.HandleFunc("GET /pool/.well-known/jwks.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys":[{"kty":"RSA","alg":"RS256","use":"sig","kid":"1","e":"AQAB","n":%q}]}`, base64.RawURLEncoding.EncodeToString(s.poolKey.N.Bytes()))
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	s.values["Pool.ProviderURL"], s.poolCA = server.URL+"/pool", filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(s.poolCA, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
}

func (s *stack) token(t *testing.T, claims jwt.MapClaims) string {
	all := jwt.MapClaims{"iss": s.value("Pool.ProviderURL"), "token_use": "access", "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, all)
	token.Header["kid"] = "1"
	signed, err := token.SignedString(s.poolKey)
	check(t, err)
	return signed
}

func (s *stack) person(t *testing.T, name string, groups ...string) string {
	return s.token(t, jwt.MapClaims{
		"sub": "id-of-" + name, "username": name, "cognito:groups": groups,
		"client_id": s.value("PersonClient"), "scope": "aws.cognito.signin.user.admin",
	})
}

// start runs an instance of a function with the template's environment.
func (s *stack) start(t *testing.T, function string, env ...string) *lambdatest.Function {
	return s.startAs(t, function, bootstrap(t, function), env...)
}

func (s *stack) startAs(t *testing.T, function, program string, env ...string) *lambdatest.Function {
	own := sealed("AWS_ACCESS_KEY_ID="+function, "AWS_ENDPOINT_URL="+s.calls.url, "SSL_CERT_FILE="+s.poolCA)
	f, err := lambdatest.Start(program, slices.Concat(own, s.environment(t, function), env), logs(t, function))
	check(t, err)
	t.Cleanup(f.Kill)
	return f
}

var errWorkerFailed = errors.New("the worker failed")

// deliver does for one message, if one is due, what Lambda's event source does
// under the worker's role. It reports whether there was one.
func (s *stack) deliver(t *testing.T, worker *lambdatest.Function) (bool, error) {
	client, queue := sqs.NewFromConfig(awsConfig(s.calls.url, "worker")), aws.String(s.value("Queue"))
	due, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: queue, MessageSystemAttributeNames: []sqstypes.MessageSystemAttributeName{sqstypes.MessageSystemAttributeNameAll},
	})
	if err != nil || len(due.Messages) == 0 {
		return false, err
	}
	message := due.Messages[0]
	event, err := json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{
		MessageId: *message.MessageId, ReceiptHandle: *message.ReceiptHandle, Body: *message.Body, Attributes: message.Attributes,
	}}})
	if err != nil {
		return true, err
	}
	reply, err := worker.Invoke(t.Context(), event)
	if err != nil {
		return true, err
	}
	var outcome events.SQSEventResponse
	if err := json.UnmarshalRead(reply, &outcome); err != nil {
		return true, err
	}
	if len(outcome.BatchItemFailures) > 0 {
		return true, fmt.Errorf("%w on %s", errWorkerFailed, *message.Body)
	}
	_, err = client.DeleteMessage(t.Context(), &sqs.DeleteMessageInput{QueueUrl: queue, ReceiptHandle: message.ReceiptHandle})
	return true, err
}

// open makes a request. Only rpc's replies, and all of them, must be streamed.
func open(t *testing.T, f *lambdatest.Function, method, path, token, body string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "https://api.invalid"+path, strings.NewReader(body))
	check(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("A2A-Version", "1.0")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := f.RoundTrip(request)
	check(t, err)
	t.Cleanup(func() { response.Body.Close() })
	if streamed := response.ContentLength < 0; streamed != (path == "/a2a" || strings.HasPrefix(path, "/rest/")) {
		t.Errorf("%s: streamed is %v, which its route cannot read", path, streamed)
	}
	return response
}

func read(t *testing.T, response *http.Response) string {
	t.Helper()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return string(body)
}
