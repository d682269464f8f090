package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

const (
	checkTimeout = 30 * time.Second
	// A buffered stream's events arrive within burst of each other. That shows
	// only if the work took at least slowEnough.
	burst      = 200 * time.Millisecond
	slowEnough = 800 * time.Millisecond
)

type smokeCommand struct {
	URL          string   `arg:"" help:"The agent's URL."`
	Skill        string   `help:"The skill to send to; by default none is named." placeholder:"ID"`
	Params       string   `help:"Its parameters." placeholder:"JSON"`
	Text         string   `help:"The text to send." default:"Hello"`
	StreamSkill  string   `help:"A skill that streams for a second or more; by default the sample's text/count, else --skill." placeholder:"ID"`
	StreamParams string   `help:"Its parameters." placeholder:"JSON"`
	OtherToken   string   `help:"Another caller's credential, for the privacy check." env:"A2AGATE_OTHER_TOKEN"`
	Trust        []string `help:"As for card verify." sep:"none" placeholder:"ISSUER=JWKS"`
	callerFlags
}

func (*smokeCommand) Help() string {
	return `It sends real messages, so choose a skill that is safe to run.

    a2agate smoke https://abc123.execute-api.eu-west-1.amazonaws.com/live
    a2agate smoke http://127.0.0.1:8080 --as alice --group support --other-token "$(a2agate token bob)"`
}

type checkResult struct {
	Check  string `json:"check"`
	Result string `json:"result"`
	Detail string `json:"detail"`
}

// skipped is the reason why a check could not be made.
type skipped string

func (s skipped) Error() string { return string(s) }

// A smokeRun is what earlier checks found.
type smokeRun struct {
	*smokeCommand
	stack *iamapi.Client
	agent *peer
	task  string
}

func (c *smokeCommand) Run(ctx context.Context, out *output) error {
	stack, err := c.connectTo(ctx, c.URL)
	if err != nil {
		return err
	}
	s, failed := &smokeRun{smokeCommand: c, stack: stack}, 0
	for i, check := range []struct {
		name string
		run  func(context.Context) (string, error)
	}{{"card", s.card}, {"signature", s.signature}, {"refusal", s.refusal}, {"send", s.send}, {"stream", s.stream}, {"privacy", s.privacy}} {
		result, err := checkResult{Check: check.name, Result: "ok"}, error(skipped("it needs the card"))
		if i == 0 || s.agent != nil {
			limited, cancel := context.WithTimeout(ctx, checkTimeout)
			result.Detail, err = check.run(limited)
			cancel()
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if _, skip := errors.AsType[skipped](err); skip {
			result.Result, result.Detail = "skipped", err.Error()
		} else if err != nil {
			result.Result, result.Detail = "failed", err.Error()
			failed++
		}
		if !out.json {
			out.line("%-8s %-10s %s", result.Result, result.Check, result.Detail)
		} else if err := out.value(result); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of the checks failed", failed)
	}
	return nil
}

func (s *smokeRun) card(ctx context.Context) (string, error) {
	view, err := readCard(ctx, s.stack.BaseURL)
	if err != nil {
		return "", err
	}
	if s.agent, err = newPeer(s.stack, view); err != nil {
		return "", err
	}
	return view.Name + " answers at " + s.agent.endpoint.URL, nil
}

func (s *smokeRun) signature(ctx context.Context) (string, error) {
	verified, err := (&cardVerify{URL: s.stack.BaseURL, Trust: s.Trust}).verify(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("signed by %s (trusted by %s)", verified.Attestation.Issuer, verified.Trust), nil
}

func (s *smokeRun) request(op a2a.Op, skill, params string) (*a2a.Request, error) {
	message, err := newMessage(s.Text, skill, params)
	return &a2a.Request{Op: op, Message: message}, err
}

func (s *smokeRun) refusal(ctx context.Context) (string, error) {
	turnedAway := func(credential string) (bool, error) {
		request, err := s.request(a2a.SendMessage, "", "")
		if err != nil {
			return false, err
		}
		result, err := s.agent.with(credential).call(ctx, request)
		if task, ok := result.(*a2a.Task); ok || err == nil {
			return ok && credential == "" && task.Status.State == a2a.AuthRequired, nil
		} else if failureOf(err).Exit == exitSignIn {
			return true, nil
		}
		return false, fmt.Errorf("expected HTTP 401, and got: %w", err)
	}
	if refused, err := turnedAway("made-up-" + rand.Text()); !refused {
		return "", cmp.Or(err, errors.New("a made-up credential was accepted"))
	}
	if len(s.agent.card.SecurityRequirements)+len(s.agent.card.Security) == 0 {
		return "a made-up credential is refused; the card admits anonymous callers", nil
	}
	if refused, err := turnedAway(""); !refused {
		return "", cmp.Or(err, errors.New("a call with no credential was accepted, though the card asks for one"))
	}
	return "a made-up credential is refused, and so is none", nil
}

func (s *smokeRun) send(ctx context.Context) (string, error) {
	request, err := s.request(a2a.SendMessage, s.Skill, s.Params)
	if err != nil {
		return "", err
	}
	result, err := s.agent.call(ctx, request)
	if err != nil && s.stack.Credential == "" {
		return "", fmt.Errorf("%w; sign in with `a2agate login`, or give --token", err)
	} else if err != nil {
		return "", err
	}
	task, ok := result.(*a2a.Task)
	if !ok {
		return "the agent replied with a message", nil
	}
	if state := task.Status.State; state != a2a.Completed && state != a2a.InputRequired {
		return "", fmt.Errorf("the task %s is %s", task.ID, stateName(state))
	}
	s.task = task.ID
	return fmt.Sprintf("the task %s is %s", task.ID, stateName(task.Status.State)), nil
}

func (s *smokeRun) stream(ctx context.Context) (string, error) {
	if !s.agent.card.Capabilities.Streaming {
		return "", skipped("the card offers no streaming")
	}
	skill, params := s.StreamSkill, s.StreamParams
	if skill == "" && slices.Contains(s.agent.card.Skills, struct{ ID string }{"text/count"}) {
		skill, params = "text/count", cmp.Or(params, `{"to":3,"delayMs":500}`)
	} else if skill == "" {
		skill, params = s.Skill, cmp.Or(params, s.Params)
	}
	request, err := s.request(a2a.SendStreamingMessage, skill, params)
	if err != nil {
		return "", err
	}
	var arrivals []time.Duration
	start := time.Now()
	err = (&taskView{out: &output{stdout: io.Discard, stderr: io.Discard}}).follow(func(yield func(a2a.Result, error) bool) {
		for event, err := range s.agent.answers(ctx, request) {
			if arrivals = append(arrivals, time.Since(start).Round(time.Millisecond)); !yield(event, err) {
				return
			}
		}
	})
	if err != nil {
		return "", err
	}
	first, last := arrivals[0], arrivals[len(arrivals)-1]
	switch {
	case last-first >= burst:
		return fmt.Sprintf("%d events, the first after %v and the last after %v", len(arrivals), first, last), nil
	case last < slowEnough || len(arrivals) == 1:
		return "", skipped("the answer was too short to show buffering; name a slower skill with --stream-skill")
	}
	return "", fmt.Errorf("all %d events came at once, after %v: something on the way buffers the stream", len(arrivals), last)
}

func (s *smokeRun) privacy(ctx context.Context) (string, error) {
	if s.OtherToken == "" {
		return "", skipped("whether another caller can read the task; give a second credential with --other-token")
	} else if s.task == "" {
		return "", skipped("the send made no task")
	}
	get := &a2a.Request{Op: a2a.GetTask, TaskID: s.task}
	if _, err := s.agent.call(ctx, get); err != nil {
		return "", fmt.Errorf("its own caller cannot read the task: %w", err)
	}
	_, err := s.agent.with(s.OtherToken).call(ctx, get)
	if err == nil {
		return "", errors.New("the other caller can read the task; that is right only for the same caller, or an operator")
	} else if refusal, ok := errors.AsType[*a2a.Error](err); !ok || refusal.Code != a2a.TaskNotFound {
		return "", fmt.Errorf("the other caller should be told that there is no such task, and got: %w", err)
	}
	return "to the other caller, the task does not exist", nil
}
