// Package differential_test checks that the official SDKs' servers read a forwarded
// request as the gate did. Each server parses it, and shows what its handler was given.
package differential_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	srv03 "github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/app/gatetest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the SDKs log every refusal
	os.Exit(m.Run())
}

// forwarded lists the operations that reach an upstream.
func forwarded() []a2a.Op {
	return slices.DeleteFunc(a2a.Ops(), func(op a2a.Op) bool { return op == a2a.ListTasks || op == a2a.GetExtendedCard })
}

// A reading is all that access is decided by.
type reading struct {
	Op                     a2a.Op
	Task, Context, PushURL string
	References, Skills     []string
}

// A peer returns the method of its handler that a body reaches, if any, and its parameters.
type peer struct {
	version a2a.Version
	parse   func(body []byte) (handler string, params []byte)
}

func isSkill(name string) bool { return name == "pay" || name == "read" }

// ours reads a request as the gate does. It returns nil for one that is refused.
func ours(body []byte) (*a2a.Request, reading) {
	req := new(a2a.Request)
	if req.ParseRPC(body) != nil || req.Op != a2a.Other && !slices.Contains(forwarded(), req.Op) {
		return nil, reading{}
	}
	r := reading{Op: req.Op, Task: req.TaskID}
	if req.Push != nil {
		r.PushURL = req.Push.URL
	}
	if req.Op.Sends() {
		names, err := req.SkillNames(isSkill)
		if err != nil {
			return nil, reading{}
		}
		r.Context, r.References, r.Skills = req.Message.ContextID, append(r.References, req.Message.ReferenceTaskIDs...), append(r.Skills, names...)
	}
	return req, r
}

func theirs(version a2a.Version, handler string, params []byte) reading {
	get := gatetest.Answer{Body: params}.Get
	r := reading{Op: operation(handler), Context: get("message.contextId"), Task: get("id"), PushURL: cmp.Or(get("url"), get("pushNotificationConfig.url"),
		get("configuration.taskPushNotificationConfig.url"), get("configuration.pushNotificationConfig.url"))}
	if r.Op == a2a.CreatePushConfig || version == a2a.V1 && strings.Contains(handler, "Push") {
		r.Task = get("taskId")
	}
	if !r.Op.Sends() {
		return r
	}
	var sent struct {
		Metadata map[string]any
		Message  struct {
			ReferenceTaskIDs []string
			Metadata         map[string]any
			Parts            []map[string]any
		}
	}
	if err := json.Unmarshal(params, &sent); err != nil {
		panic(err) // the SDK has just written them
	}
	r.Task, r.References = get("message.taskId"), append(r.References, sent.Message.ReferenceTaskIDs...)
	names := []any{sent.Message.Metadata["skillId"], sent.Metadata["skillId"]}
	for _, part := range sent.Message.Parts {
		if text, _ := part["text"].(string); isSkill(text) {
			names = append(names, text)
		} else if data, ok := part["data"].(map[string]any); ok {
			names = append(names, data["skill"])
		}
	}
	for _, name := range names {
		if name, _ := name.(string); name != "" {
			r.Skills = append(r.Skills, name)
		}
	}
	return r
}

// operation knows the handlers' names in every SDK.
func operation(handler string) a2a.Op {
	name := strings.TrimPrefix(strings.ToLower(handler), "on")
	for _, known := range []struct {
		prefix string
		op     a2a.Op
	}{
		{"sendstream", a2a.SendStreamingMessage}, {"sendmessagestream", a2a.SendStreamingMessage}, {"send", a2a.SendMessage},
		{"gettaskpush", a2a.GetPushConfig}, {"gettask", a2a.GetTask}, {"cancel", a2a.CancelTask},
		{"subscribe", a2a.SubscribeToTask}, {"resubscribe", a2a.SubscribeToTask}, {"listtaskpush", a2a.ListPushConfigs},
		{"create", a2a.CreatePushConfig}, {"set", a2a.CreatePushConfig}, {"delete", a2a.DeletePushConfig}, {"listtasks", a2a.ListTasks},
	} {
		if strings.HasPrefix(name, known.prefix) {
			return known.op
		}
	}
	return a2a.GetExtendedCard
}

// compare returns the operation that the peer was given; Other if either side refused.
func (p peer) compare(t *testing.T, body []byte) a2a.Op {
	req, want := ours(body)
	if req == nil {
		return a2a.Other
	}
	sent := req.AppendRPC(nil, p.version, "")
	handler, params := p.parse(sent)
	if handler == "" {
		return a2a.Other
	}
	if got := theirs(p.version, handler, params); !reflect.DeepEqual(got, want) {
		t.Fatalf("the request %s\nwas forwarded as %s\nand read as %+v,\nbut the gate read %+v", body, sent, got, want)
	}
	return want.Op
}

func (p peer) agrees(t *testing.T) {
	compared := map[a2a.Op]int{}
	for seed := range uint64(1000) {
		compared[p.compare(t, []byte(request(seed)))]++
	}
	t.Log(compared)
	for _, op := range forwarded() {
		if compared[op] < 15 {
			t.Errorf("only %d requests for %v were compared", compared[op], op)
		}
	}
}

// A witness stops each call before its handler.
type witness struct {
	handler string
	params  []byte
}

func (w *witness) see(handler string, payload any) (err error) {
	w.handler = handler
	w.params, err = json.Marshal(payload)
	return cmp.Or(err, errors.New("seen"))
}

func (w *witness) peer(version a2a.Version, server http.Handler) peer {
	return peer{version, func(body []byte) (string, []byte) {
		*w = witness{}
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(string(body)))
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set("A2A-Version", string(version))
		server.ServeHTTP(httptest.NewRecorder(), r)
		return w.handler, w.params
	}}
}

type currentWitness struct {
	a2asrv.PassthroughCallInterceptor
	*witness
}

func (w currentWitness) Before(ctx context.Context, call *a2asrv.CallContext, r *a2asrv.Request) (context.Context, any, error) {
	return ctx, nil, w.see(call.Method(), r.Payload)
}

type oldWitness struct {
	srv03.PassthroughCallInterceptor
	*witness
}

func (w oldWitness) Before(ctx context.Context, call *srv03.CallContext, r *srv03.Request) (context.Context, error) {
	return ctx, w.see(call.Method(), r.Payload)
}

func goPeers() map[string]peer {
	w := new(witness)
	return map[string]peer{
		"2.8.0":  w.peer(a2a.V1, a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(nil, a2asrv.WithCallInterceptors(currentWitness{witness: w})))),
		"0.3.15": w.peer(a2a.V03, srv03.NewJSONRPCHandler(srv03.NewHandler(nil, srv03.WithCallInterceptor(oldWitness{witness: w})))),
	}
}

func TestGoServersReadWhatTheGateRead(t *testing.T) {
	for name, p := range goPeers() {
		t.Run(name, p.agrees)
	}
}

func FuzzForwardedRequests(f *testing.F) {
	for seed := range uint64(60) {
		f.Add([]byte(request(seed)))
	}
	peers := goPeers()
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, p := range peers {
			p.compare(t, body)
		}
	})
}
