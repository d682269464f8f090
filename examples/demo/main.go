// Command demo tells the story of a delegation on a local server, from the grant
// to its revocation. After the server has started, all of it is HTTP.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/local"
	"github.com/a2agate/a2agate/shared/card"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/keys"
)

//go:embed gate.yaml policy.cedar
var files embed.FS

const calendar = "https://calendar.example.com"

func main() { demo(context.Background(), os.Stdout) }

func demo(ctx context.Context, out io.Writer) {
	say := func(format string, args ...any) { fmt.Fprintf(out, format+"\n", args...) }
	dir := must(os.MkdirTemp("", "a2agate-demo"))
	defer os.RemoveAll(dir)
	data := must(local.Open(dir, time.Now))
	defer data.Close()

	var researcherKey atomic.Value
	web := httptest.NewUnstartedServer(nil)
	base := "http://" + web.Listener.Addr().String()
	data.Platform.BaseURL = base
	data.Platform.Secret = func(context.Context, string) (string, error) { return researcherKey.Load().(string), nil }
	data.Platform.Notify = func(_ context.Context, notice iam.Notice) error {
		say("   %s is told: %s", notice.Person, notice.Text)
		return nil
	}
	skills := hosted.Skills{"research/report": hosted.Func(research), "documents/publish": hosted.Func(publish)}
	web.Config.Handler = must(local.NewServer(app.Project{Files: files, Skills: skills}, data.Platform))
	web.Start()
	defer web.Close()

	alice := iamapi.NewClient(base, must(data.Issuer.Person("alice", []string{"staff", "admins"}, time.Hour)))
	must(alice.RegisterAgent(ctx, iamapi.NewAgent{ID: "assistant", Delegable: true, TokenAudiences: []string{calendar}}))
	assistant := alice.With(must(alice.CreateKey(ctx, "assistant", iamapi.NewKey{})).Secret)
	researcherKey.Store(must(alice.CreateKey(ctx, "researcher", iamapi.NewKey{})).Secret)

	granted := must(alice.Grant(ctx, iamapi.Grant{
		Agent: "assistant", Scopes: []string{"research:use", "documents:*", "calendar:read"}, Confirm: []string{"documents:publish"},
		Handoff: &iamapi.HandoffLimit{Agents: []string{"researcher"}, Depth: 1},
	}))
	session := assistant.With(must(assistant.Assume(ctx, granted.ID, iamapi.NewSession{})).Token)
	say("1. %s delegates %s to the %s, and wants to confirm %s.", granted.Person, strings.Join(granted.Scopes, ", "), granted.Agent, granted.Confirm[0])

	trusted := map[string]keys.Source{base: keys.URL(base + app.JWKSPath)}
	found := must(must(card.NewVerifier(card.VerifierOptions{TrustedIssuers: trusted})).Discover(ctx, base+"/agents/researcher/")).Attestation
	handoff := must(session.HandOff(ctx, iamapi.Grant{Agent: found.AgentID, Scopes: []string{"documents:publish"}}))
	say("2. The assistant verifies the card of %s, of %s, and hands off %s.", found.AgentName, found.Organization, handoff.Scopes[0])

	say("3. The researcher tries to publish.")
	request := asking("research/report", report{Title: "Heat pumps"})
	request = *delegation.WithHandoff(&request, handoff.ID)
	task := must(session.Send(ctx, "/agents/researcher", request)).(*a2a.Task)
	say("   Its task is %v: %s", task.Status.State, said(task))

	asked := must(alice.Confirmations(ctx))[0]
	must(alice.ApproveConfirmation(ctx, asked.ID))
	say("4. alice approves %s with %s, asked by %s.", asked.Skill, asked.Params, strings.Join(asked.Chain, " > "))
	request.TaskID = task.ID
	task = must(session.Send(ctx, "/agents/researcher", request)).(*a2a.Task)
	say("   The task is %v: %s", task.Status.State, said(task))

	token := must(session.IssueToken(ctx, iamapi.NewToken{Audience: calendar, Scopes: []string{"calendar:read"}})).Token
	proof := must(must(delegation.NewVerifier(delegation.Options{TrustedIssuers: trusted})).Verify(ctx, token, calendar))
	say("5. With the public keys alone, a calendar sees that the %s may %s for %s.", proof.Agent(), proof.Scopes[0], proof.Person)

	must(alice.RevokeDelegation(ctx, granted.ID))
	say("6. alice revokes. The hand-off is %s too.", must(alice.Delegation(ctx, handoff.ID)).Status)
	_, err := session.Send(ctx, "/agents/researcher", asking("research/report", report{Title: "More"}))
	refusal, refused := errors.AsType[*a2a.Error](err)
	if !refused {
		panic(fmt.Sprint("the next call was not refused: ", err))
	}
	say("   The next call fails. %s", refusal.Message)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
