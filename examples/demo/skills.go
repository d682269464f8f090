package main

import (
	"context"
	"errors"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/hosted"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

type report struct {
	Title string `json:"title"`
}

// research publishes a report for the person behind the hand-off that it was sent.
func research(ctx context.Context, call *hosted.Call, in report) (hosted.Reply, error) {
	person, err := iamapi.ActFor(ctx, call)
	if err != nil {
		return nil, err
	}
	answer, err := person.Send(ctx, "/agents/library", asking("documents/publish", in))
	if refusal, ok := errors.AsType[*a2a.Error](err); ok && refusal.Code == a2a.ConfirmationRequested {
		return nil, hosted.NeedAuth("Publishing waits for the person's confirmation.")
	} else if err != nil {
		return nil, err
	}
	return hosted.Reply{a2a.Text(said(answer))}, nil
}

func publish(_ context.Context, call *hosted.Call, in report) (hosted.Reply, error) {
	return hosted.Reply{a2a.Text("Published " + a2a.Quote(in.Title) + " for " + call.Caller.Subject + ".")}, nil
}

func asking(skill string, params report) a2a.Message {
	return a2a.Message{Parts: []a2a.Part{a2a.Text(skill), must(a2a.Data(params))}}
}

func said(answer a2a.Event) string {
	if task, ok := answer.(*a2a.Task); ok {
		return task.Status.Message.Text()
	}
	return answer.(*a2a.Message).Text()
}
