//go:build integration

package integration_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/agent"
	"github.com/a2agate/a2agate/e2e/lambdatest"
	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/workerfn"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/golang-jwt/jwt/v5"
	"github.com/gowebpki/jcs"
)

const completed = "TASK_STATE_COMPLETED"

type task struct {
	ID        string
	Status    struct{ State string }
	Artifacts []struct{ Parts []struct{ Text string } }
}

func (k task) texts() (texts []string) {
	for _, artifact := range k.Artifacts {
		for _, part := range artifact.Parts {
			texts = append(texts, part.Text)
		}
	}
	return texts
}

func request(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

func message(part string, background bool) string {
	return fmt.Sprintf(`{"message":{"messageId":%q,"role":"ROLE_USER","parts":[%s]},"configuration":{"returnImmediately":%v}}`, rand.Text(), part, background)
}

func count(to, delayMs int) string {
	return fmt.Sprintf(`{"data":{"skill":"text/count","params":{"to":%d,"delayMs":%d}}}`, to, delayMs)
}

func byID(id string) string { return fmt.Sprintf(`{"id":%q}`, id) }

func call[Result any](t *testing.T, rpc *lambdatest.Function, token, method, params string) Result {
	t.Helper()
	var answer struct{ Result *Result }
	body := read(t, open(t, rpc, http.MethodPost, "/a2a", token, request(method, params)))
	if err := json.Unmarshal([]byte(body), &answer, json.MatchCaseInsensitiveNames(true)); err != nil || answer.Result == nil {
		t.Fatalf("%s: %.500s (%v)", method, body, err)
	}
	return *answer.Result
}

func send(t *testing.T, rpc *lambdatest.Function, token, part string, background bool) task {
	t.Helper()
	return call[struct{ Task task }](t, rpc, token, "SendMessage", message(part, background)).Task
}

// stuckWorker is what the test binary is when Lambda starts it: a worker whose
// text/count is not safe to retry, and hangs after its first chunk.
func stuckWorker() {
	type counting struct {
		To      int `json:"to"`
		DelayMs int `json:"delayMs"`
	}
	project := agent.Project()
	project.Skills["text/count"] = hosted.Func(func(ctx context.Context, call *hosted.Call, _ counting) (hosted.None, error) {
		err := call.Stream("count").Send(a2a.Text("1"))
		<-ctx.Done()
		return hosted.None{}, err
	})
	workerfn.Main(project)
}

func TestDeployed(t *testing.T) {
	t.Parallel()
	s := deploy(t)
	rpc, other := s.start(t, "rpc"), s.start(t, "rpc")
	alice, bob := s.person(t, "alice", "support"), s.person(t, "bob", "support")
	workUntilDone := func(t *testing.T, worker *lambdatest.Function, id string) (got task) {
		eventually(t, "the task ends", func() bool {
			_, err := s.deliver(t, worker)
			check(t, err)
			got = call[task](t, other, alice, "GetTask", byID(id))
			return got.Status.State == completed
		})
		return got
	}

	t.Run("the card verifies with the published keys", func(t *testing.T) { testCard(t, s) })

	t.Run("only the pool's callers get in", func(t *testing.T) {
		local, err := localissuer.Public().Person("alice", []string{"support"}, time.Hour)
		check(t, err)
		machine := func(scope string) string {
			return s.token(t, jwt.MapClaims{"sub": s.value("MachineClient"), "client_id": s.value("MachineClient"), "scope": scope})
		}
		for name, c := range map[string]struct {
			token  string
			status int
		}{
			"a person in support":         {alice, 200},
			"a person in another group":   {s.person(t, "bob", "visitors"), 403},
			"a client with the scope":     {machine("a2agate/triage"), 200},
			"a client without it":         {machine("a2agate/tickets"), 403},
			"no token":                    {"", 401},
			"the public local issuer":     {local, 401},
			"the committed events' token": {committedToken(t), 401},
		} {
			response := open(t, rpc, http.MethodPost, "/a2a", c.token, request("SendMessage", message(count(1, 0), false)))
			if body := read(t, response); response.StatusCode != c.status || strings.Contains(body, completed) != (c.status == 200) {
				t.Errorf("%s: %d %s, want %d", name, response.StatusCode, body, c.status)
			}
		}
	})

	t.Run("a task is its owner's on every instance", func(t *testing.T) {
		id := send(t, rpc, alice, `{"text":"hello"}`, false).ID
		if got := call[task](t, other, alice, "GetTask", byID(id)); !slices.Equal(got.texts(), []string{"hello"}) {
			t.Errorf("alice reads %+v", got)
		}
		if body := read(t, open(t, other, http.MethodGet, "/rest/tasks/"+id, bob, "")); !strings.Contains(body, "TASK_NOT_FOUND") {
			t.Errorf("bob reads %s", body)
		}
		for token, want := range map[string]bool{alice: true, bob: false} {
			listed := call[struct{ Tasks []task }](t, other, token, "ListTasks", "{}").Tasks
			if got := slices.ContainsFunc(listed, func(k task) bool { return k.ID == id }); got != want {
				t.Errorf("listed: %v, want %v", got, want)
			}
		}
	})

	t.Run("a stream arrives while its task runs, and another instance cancels it", func(t *testing.T) {
		lines := bufio.NewScanner(open(t, rpc, http.MethodPost, "/a2a", alice, request("SendStreamingMessage", message(count(3, 60000), false))).Body)
		next := func(marker string) string {
			for lines.Scan() {
				if strings.Contains(lines.Text(), marker) {
					return strings.TrimPrefix(lines.Text(), "data: ")
				}
			}
			t.Fatalf("the stream ended with no %s: %v", marker, lines.Err())
			return ""
		}
		var first struct{ Result struct{ Task task } }
		check(t, json.Unmarshal([]byte(next(`"task"`)), &first, json.MatchCaseInsensitiveNames(true)))
		next("artifactUpdate")
		call[task](t, other, alice, "CancelTask", byID(first.Result.Task.ID))
		next("TASK_STATE_CANCELED")
	})

	t.Run("a 4 MiB message goes through the queue and the bucket", func(t *testing.T) {
		text := strings.Repeat("x", 4<<20-len(request("SendMessage", message(`{"text":""}`, true))))
		id := send(t, rpc, alice, `{"text":"`+text+`"}`, true).ID
		if got := workUntilDone(t, s.start(t, "worker"), id); !slices.Equal(got.texts(), []string{text}) {
			t.Errorf("the echo differs: %d parts", len(got.texts()))
		}
	})

	const lease = "LEASE_SECONDS=4"
	// killMidTask starts a background task, and kills its worker once a chunk is stored.
	killMidTask := func(t *testing.T, doomed *lambdatest.Function, part string) (id string) {
		id = send(t, s.start(t, "rpc", lease), alice, part, true).ID
		ended := make(chan error, 1)
		go func() {
			var err error
			for err == nil { // The kill or the test's end stops it.
				_, err = s.deliver(t, doomed)
			}
			ended <- err
		}()
		eventually(t, "a chunk is stored", func() bool { return len(call[task](t, other, alice, "GetTask", byID(id)).texts()) > 0 })
		doomed.Kill()
		if err := <-ended; !errors.Is(err, lambdatest.ErrExited) {
			t.Fatal(err)
		}
		if call[task](t, other, alice, "GetTask", byID(id)).Status.State == completed {
			t.Fatal("the task finished before the kill")
		}
		return id
	}

	t.Run("a killed worker's task is run again from the start", func(t *testing.T) {
		const to = 40
		id := killMidTask(t, s.start(t, "worker", lease), count(to, 100))
		var want []string
		for n := range to {
			want = append(want, strconv.Itoa(n+1))
		}
		if got := workUntilDone(t, s.start(t, "worker", lease), id).texts(); !slices.Equal(got, want) {
			t.Errorf("the artifact is %v", got)
		}
	})

	t.Run("a killed worker's task fails if its skill is not safe to retry", func(t *testing.T) {
		self, err := os.Executable()
		check(t, err)
		id := killMidTask(t, s.startAs(t, "worker", self, lease), count(2, 0))
		eventually(t, "the task reads as failed", func() bool {
			return call[task](t, other, alice, "GetTask", byID(id)).Status.State == "TASK_STATE_FAILED"
		})
	})

	t.Run("the console signs people in at the pool", func(t *testing.T) { testConsole(t, s) })
	t.Run("a person delegates to an agent", func(t *testing.T) { testDelegation(t, s, rpc) })

	t.Run("a failed job comes back before the visibility timeout", func(t *testing.T) {
		_, err := sqs.NewFromConfig(s.moto).SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: new(s.value("Queue")), MessageBody: new("not a job")})
		check(t, err)
		worker, failures := s.start(t, "worker"), 0
		eventually(t, "the job has failed twice", func() bool {
			if _, err := s.deliver(t, worker); errors.Is(err, errWorkerFailed) {
				failures++
			} else {
				check(t, err)
			}
			return failures == 2
		})
	})

	t.Run("each role allows the calls that were made", func(t *testing.T) { testRecordedCalls(t, s) })
}

func publishedKeys(t *testing.T, s *stack) (set keys.Set) {
	published := read(t, open(t, s.start(t, "jwks"), http.MethodGet, "/.well-known/jwks.json", "", ""))
	if n := strings.Count(published, `"kid"`); n != 2 {
		t.Errorf("want the signing key and one other: %s", published)
	}
	check(t, json.Unmarshal([]byte(published), &set))
	return set
}

func testCard(t *testing.T, s *stack) {
	set := publishedKeys(t, s)
	text := read(t, open(t, s.start(t, "card"), http.MethodGet, "/.well-known/agent-card.json", "", ""))
	if !strings.Contains(text, `"`+stageURL+`/a2a"`) {
		t.Errorf("the card does not name %s: %s", stageURL, text)
	}
	var card struct {
		Signatures []map[string]string `json:"signatures"`
	}
	var members map[string]jsontext.Value
	check(t, errors.Join(json.Unmarshal([]byte(text), &card), json.Unmarshal([]byte(text), &members)))
	if len(card.Signatures) == 0 {
		t.Fatalf("unsigned: %s", text)
	}
	delete(members, "signatures")
	payload, err := json.Marshal(members)
	check(t, err)
	payload, err = jcs.Transform(payload)
	check(t, err)
	compact := card.Signatures[0]["protected"] + "." + new(jwt.Token).EncodeSegment(payload) + "." + card.Signatures[0]["signature"]
	_, err = jwt.Parse(compact, func(token *jwt.Token) (any, error) {
		key, _ := set.Find(token.Header["kid"].(string))
		return key.Public, nil
	}, jwt.WithValidMethods([]string{"ES256"}))
	check(t, err)
}

func testRecordedCalls(t *testing.T, s *stack) {
	for _, function := range functions(t) {
		for _, need := range s.calls.refused(function, s.role(t, function)) {
			t.Errorf("%s may not %+v", function, need)
		}
	}
	testOnlyIAMWritesWhatGrants(t, s)
	// The check must notice each of these mistakes in a role.
	for function, actions := range map[string][]string{
		"card":   {"kms:Sign", "dynamodb:BatchGetItem"},
		"iam":    {"kms:Sign", "dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:Query", "dynamodb:DeleteItem", "sns:Publish"},
		"jwks":   {"kms:GetPublicKey"},
		"rpc":    {"dynamodb:PutItem", "dynamodb:Query", "dynamodb:BatchGetItem", "s3:PutObjectTagging", "sqs:SendMessage", "sns:Publish"},
		"worker": {"dynamodb:PutItem", "dynamodb:BatchGetItem", "s3:GetObject", "sqs:SendMessage", "sqs:ChangeMessageVisibility"},
	} {
		for _, action := range actions {
			broken := append(s.role(t, function), statement{Effect: "Deny", Action: patterns{action}, Resource: patterns{"*"}})
			if len(s.calls.refused(function, broken)) == 0 {
				t.Errorf("taking %s from %s went unnoticed", action, function)
			}
		}
	}
	elsewhere := s.role(t, "rpc")
	for i := range elsewhere {
		elsewhere[i].Condition.Like.LeadingKeys = patterns{"other#*"}
	}
	if len(s.calls.refused("rpc", elsewhere)) == 0 {
		t.Error("confining rpc to other partitions went unnoticed")
	}
}

// testOnlyIAMWritesWhatGrants tries the items that iam really wrote on the other roles.
func testOnlyIAMWritesWhatGrants(t *testing.T, s *stack) {
	var written []string
	for _, need := range s.calls.refused("iam", nil) {
		if need.action == "dynamodb:PutItem" {
			written = append(written, need.leadingKeys...)
		}
	}
	for _, kind := range []string{"agents", "keys", "delegations", "sessions", "decisions"} {
		if !slices.ContainsFunc(written, func(key string) bool { return strings.HasPrefix(key, "iam#"+kind) }) {
			t.Errorf("iam wrote no %s: %v", kind, written)
		}
	}
	for _, function := range slices.DeleteFunc(functions(t), func(f string) bool { return f == "iam" }) {
		role := s.role(t, function)
		for _, partition := range written {
			for _, action := range []string{"PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem", "PartiQLInsert", "PartiQLUpdate", "PartiQLDelete"} {
				if role.allows(access{"dynamodb:" + action, tableARN, []string{partition}}) {
					t.Errorf("%s may %s in %s", function, action, partition)
				}
			}
		}
	}
}
