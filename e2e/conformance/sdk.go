package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"iter"
	"net/http"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"

	"github.com/a2agate/a2agate/shared/a2a"
)

// mountSDK serves the same agent at /sdk/ with the official Go SDK.
func mountSDK(mux *http.ServeMux, base string) {
	sender := push.NewHTTPPushSender(&push.HTTPSenderConfig{AllowPrivateNetworks: true})
	handler := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(execute), a2asrv.WithPushNotifications(push.NewInMemoryStore(), sender))
	mux.Handle("/sdk/", a2asrv.NewJSONRPCHandler(handler))
	mux.Handle("/sdk/.well-known/agent-card.json", a2asrv.NewStaticAgentCardHandler(&sdk.AgentCard{
		Name: "Script", SupportedInterfaces: []*sdk.AgentInterface{sdk.NewAgentInterface(base+"/sdk/a2a", sdk.TransportProtocolJSONRPC)},
		Capabilities: sdk.AgentCapabilities{Streaming: true, PushNotifications: true},
	}))
}

func execute(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[sdk.Event, error] {
	return func(yield func(sdk.Event, error) bool) {
		s := sceneFor(c.Message.ID)
		if s.direct != "" {
			yield(sdk.NewMessage(sdk.MessageRoleAgent, sdk.NewTextPart(s.direct)), nil)
			return
		}
		if c.StoredTask == nil && !yield(sdk.NewSubmittedTask(c, c.Message), nil) ||
			!yield(sdk.NewStatusUpdateEvent(c, sdk.TaskStateWorking, nil), nil) || s.wait(ctx) != nil {
			return
		}
		for i, chunk := range s.chunks {
			update := sdk.NewArtifactUpdateEvent(c, "output", sdkPart(chunk))
			update.Append, update.LastChunk = i > 0, i == len(s.chunks)-1
			if !yield(update, nil) {
				return
			}
		}
		var words *sdk.Message
		if s.words != "" {
			words = sdk.NewMessageForTask(sdk.MessageRoleAgent, c, sdk.NewTextPart(s.words))
		}
		states := map[a2a.State]sdk.TaskState{a2a.InputRequired: sdk.TaskStateInputRequired, a2a.Rejected: sdk.TaskStateRejected}
		yield(sdk.NewStatusUpdateEvent(c, cmp.Or(states[s.end], sdk.TaskStateCompleted), words), nil)
	}
}

func sdkPart(part a2a.Part) *sdk.Part {
	made := sdk.NewTextPart(part.Text())
	switch part.Kind() {
	case a2a.DataPart:
		var value map[string]any
		_ = json.Unmarshal(part.JSON(), &value) // a scene's data is an object
		made = sdk.NewDataPart(value)
	case a2a.FilePart:
		made = sdk.NewRawPart(part.Bytes())
	case a2a.LinkPart:
		made = sdk.NewFileURLPart(sdk.URL(part.URL()), "")
	case a2a.TextPart:
	}
	made.Filename, made.MediaType = part.Filename, part.MediaType
	return made
}
