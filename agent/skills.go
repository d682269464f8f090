package agent

import (
	"context"
	"strconv"
	"time"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/hosted"
)

func skills() hosted.Skills {
	return hosted.Skills{
		"text/echo":        hosted.Func(echo),
		"text/count":       hosted.Func(count).SafeToRetry(),
		"tickets/escalate": hosted.Func(escalate),
	}
}

func echo(_ context.Context, call *hosted.Call, _ hosted.None) ([]a2a.Part, error) {
	return call.Message.Parts, nil
}

type counting struct {
	To      uint16 `json:"to" jsonschema:"the last number"`
	DelayMs uint16 `json:"delayMs,omitempty" jsonschema:"the pause between numbers, in milliseconds"`
}

func count(ctx context.Context, call *hosted.Call, in counting) (hosted.None, error) {
	numbers := call.Stream("count")
	for n := 1; n <= int(in.To); n++ {
		if n > 1 && in.DelayMs > 0 {
			select {
			case <-time.After(time.Duration(in.DelayMs) * time.Millisecond):
			case <-ctx.Done():
				return hosted.None{}, ctx.Err()
			}
		}
		send := numbers.Send
		if n == int(in.To) {
			send = numbers.SendLast
		}
		if err := send(a2a.Text(strconv.Itoa(n))); err != nil {
			return hosted.None{}, err
		}
	}
	return hosted.None{}, nil
}

type escalation struct {
	Ticket   string `json:"ticket,omitempty" jsonschema:"the ticket's id"`
	Priority string `json:"priority,omitempty" jsonschema:"how urgent it is; asked for when missing"`
}

type escalated struct {
	escalation
	By string `json:"by"`
}

func escalate(_ context.Context, call *hosted.Call, in escalation) (escalated, error) {
	if in.Priority == "" {
		return escalated{}, hosted.NeedInput(`Which priority? Answer with a data part such as {"priority": "high"}.`)
	}
	return escalated{escalation: in, By: call.Caller.Subject}, nil
}
