//go:build integration

package integration_test

import (
	"encoding/json/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2agate/a2agate/e2e/lambdatest"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/keys"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// subscribe gives a person an inbox, with the filter that the template gives the
// administrator. The function returned empties it.
func (s *stack) subscribe(t *testing.T, person string) func() []iam.Notice {
	var subscription struct {
		TopicArn     string
		FilterPolicy map[string][]string
	}
	loadTemplate(t, map[string]string{"AdminUsername": person}).properties(t, "AdminNotices", &subscription)
	filter, err := json.Marshal(subscription.FilterPolicy)
	check(t, err)
	queues := sqs.NewFromConfig(s.moto)
	inbox, err := queues.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &person})
	check(t, err)
	_, err = sns.NewFromConfig(s.moto).Subscribe(t.Context(), &sns.SubscribeInput{
		TopicArn: &subscription.TopicArn, Protocol: new("sqs"), Endpoint: new(strings.TrimSuffix(queueARN, "Queue") + person),
		Attributes: map[string]string{"FilterPolicy": string(filter), "RawMessageDelivery": "true"},
	})
	check(t, err)
	return func() []iam.Notice {
		got, err := queues.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: inbox.QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 600})
		check(t, err)
		notices := make([]iam.Notice, len(got.Messages))
		for i, message := range got.Messages {
			check(t, json.Unmarshal([]byte(*message.Body), &notices[i]))
		}
		return notices
	}
}

func testConsole(t *testing.T, s *stack) {
	function := s.start(t, "iam")
	login, err := (&iamapi.Client{BaseURL: "https://api.invalid", HTTP: &http.Client{Transport: function}}).Login(t.Context())
	check(t, err)
	var client struct{ AllowedOAuthScopes []string }
	s.properties(t, "PersonClient", &client)
	refused := slices.ContainsFunc(login.Scopes, func(scope string) bool { return !slices.Contains(client.AllowedOAuthScopes, scope) })
	if refused || login.ClientID != s.value("PersonClient") || login.AuthorizationURL != poolDomain+"/oauth2/authorize" {
		t.Errorf("%+v does not suit the people's client, whose scopes are %v", login, client.AllowedOAuthScopes)
	}
	page := open(t, function, http.MethodGet, "/console", "", "")
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(read(t, page), "<title>") || !strings.Contains(policy, poolDomain) {
		t.Errorf("the page must be served, and may reach the pool: %d, %s", page.StatusCode, policy)
	}
}

func testDelegation(t *testing.T, s *stack, rpc *lambdatest.Function) {
	const calendar = "https://calendar.example.com"
	ctx := t.Context()
	admin := &iamapi.Client{BaseURL: "https://api.invalid", Credential: s.person(t, "admin", "admins"), HTTP: &http.Client{Transport: s.start(t, "iam")}}
	alice := admin.With(s.person(t, "alice", "support"))
	alicesInbox, bobsInbox := s.subscribe(t, "alice"), s.subscribe(t, "bob")

	_, err := admin.RegisterAgent(ctx, iamapi.NewAgent{ID: "assistant", Delegable: true, TokenAudiences: []string{calendar}})
	check(t, err)
	key, err := admin.CreateKey(ctx, "assistant", iamapi.NewKey{})
	check(t, err)
	granted, err := alice.Grant(ctx, iamapi.Grant{Agent: "assistant", Scopes: []string{"triage:use", "tickets:*"}, Confirm: []string{"tickets:*"}})
	check(t, err)
	assistant := admin.With(key.Secret)
	if listed, err := assistant.Delegations(ctx); err != nil || len(listed) != 1 || listed[0].ID != granted.ID {
		t.Errorf("the agent's delegations are %+v, %v", listed, err)
	}
	session, err := assistant.Assume(ctx, granted.ID, iamapi.NewSession{})
	check(t, err)
	answers := func(t *testing.T, token, part, want string) string {
		t.Helper()
		body := read(t, open(t, rpc, http.MethodPost, "/a2a", token, request("SendMessage", message(part, false))))
		if !strings.Contains(body, want) {
			t.Fatalf("want %s: %s", want, body)
		}
		return body
	}

	t.Run("a held call runs once after the notified person approves", func(t *testing.T) {
		const escalate = `{"data":{"skill":"tickets/escalate","params":{"ticket":"T-1","priority":"high"}}}`
		held := answers(t, session.Token, escalate, "CONFIRMATION_REQUESTED")
		notices := alicesInbox()
		if len(notices) != 1 || notices[0].Kind != "confirmation" || !strings.Contains(held, notices[0].ID) || notices[0].URL != stageURL+"/console" {
			t.Fatalf("alice got %+v about %s", notices, held)
		}
		if waiting, err := alice.Confirmations(ctx); err != nil || len(waiting) != 1 || waiting[0].ID != notices[0].ID {
			t.Errorf("waiting for alice: %+v, %v", waiting, err)
		}
		_, err := alice.ApproveConfirmation(ctx, notices[0].ID)
		check(t, err)
		answers(t, session.Token, escalate, completed)
		if done, err := alice.Activity(ctx, ""); err != nil || len(done.Items) == 0 || done.Items[0].Skill != "tickets/escalate" {
			t.Errorf("alice's activity is %+v, %v", done, err)
		}
		answers(t, session.Token, escalate, "CONFIRMATION_REQUESTED")
	})

	t.Run("a request for a delegation reaches its person, who gets no other notice", func(t *testing.T) {
		asked, err := assistant.RequestDelegation(ctx, iamapi.DelegationRequest{Person: "bob", Scopes: []string{"triage:use"}})
		check(t, err)
		if notices := bobsInbox(); len(notices) != 1 || notices[0].ID != asked.ID {
			t.Errorf("bob got %+v", notices)
		}
	})

	t.Run("a delegation token verifies with the published keys", func(t *testing.T) {
		issued, err := admin.With(session.Token).IssueToken(ctx, iamapi.NewToken{Audience: calendar, Scopes: []string{"triage:use"}})
		check(t, err)
		verifier, err := delegation.NewVerifier(delegation.Options{TrustedIssuers: map[string]keys.Source{stageURL: publishedKeys(t, s)}})
		check(t, err)
		token, err := verifier.Verify(ctx, issued.Token, calendar)
		check(t, err)
		if !slices.Equal(token.Scopes, []string{"triage:use"}) {
			t.Errorf("the token is %+v", token)
		}
	})

	t.Run("a suspended agent has no card and takes no call", func(t *testing.T) {
		card := s.start(t, "card")
		cardIs := func(want int) {
			t.Helper()
			response := open(t, card, http.MethodGet, "/.well-known/agent-card.json", "", "")
			if body := read(t, response); response.StatusCode != want {
				t.Errorf("the card: %d %.200s, want %d", response.StatusCode, body, want)
			}
		}
		cardIs(http.StatusOK)
		_, err := admin.SuspendAgent(ctx, "triage")
		check(t, err)
		cardIs(http.StatusForbidden)
		answers(t, alice.Credential, count(1, 0), "AGENT_SUSPENDED")
		_, err = admin.ResumeAgent(ctx, "triage")
		check(t, err)
		cardIs(http.StatusOK)
	})

	t.Run("revoking a key ends its session", func(t *testing.T) {
		answers(t, session.Token, count(1, 0), completed)
		check(t, admin.RevokeKey(ctx, "assistant", key.ID))
		response := open(t, rpc, http.MethodPost, "/a2a", session.Token, request("SendMessage", message(count(1, 0), false)))
		if body := read(t, response); response.StatusCode != http.StatusUnauthorized {
			t.Errorf("%d %s, want 401", response.StatusCode, body)
		}
	})
}
