//go:build integration

package integration_test

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/a2agate/a2agate/e2e/lambdatest"
	"github.com/a2agate/a2agate/shared/identity/localissuer"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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

	t.Run("a killed worker's task is run again from the start", func(t *testing.T) {
		const lease, to = "LEASE_SECONDS=4", 40
		doomed := s.start(t, "worker", lease)
		id := send(t, s.start(t, "rpc", lease), alice, count(to, 100), true).ID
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
		var want []string
		for n := range to {
			want = append(want, strconv.Itoa(n+1))
		}
		if got := workUntilDone(t, s.start(t, "worker", lease), id).texts(); !slices.Equal(got, want) {
			t.Errorf("the artifact is %v", got)
		}
	})

	t.Run("each role allows the calls that were made", func(t *testing.T) { testRecordedCalls(t, s) })
}

func testCard(t *testing.T, s *stack) {
	published := read(t, open(t, s.start(t, "jwks"), http.MethodGet, "/.well-known/jwks.json", "", ""))
	if n := strings.Count(published, `"kid"`); n != 2 {
		t.Errorf("want the signing key and one other: %s", published)
	}
	var set keys.Set
	check(t, json.Unmarshal([]byte(published), &set))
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
	// The check must notice each of these mistakes in a role.
	for function, actions := range map[string][]string{
		"card":   {"kms:Sign"},
		"jwks":   {"kms:GetPublicKey"},
		"rpc":    {"dynamodb:PutItem", "dynamodb:Query", "s3:PutObjectTagging", "sqs:SendMessage"},
		"worker": {"dynamodb:PutItem", "s3:GetObject", "sqs:SendMessage"},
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
