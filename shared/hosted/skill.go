// Package hosted runs skills written in Go, and keeps their tasks.
//
// A skill is a function. Its parameter schema is derived from its input type,
// published on the card, and checked before it runs:
//
//	var Skills = hosted.Skills{"tickets/escalate": hosted.Func(escalate)}
//
//	func escalate(ctx context.Context, call *hosted.Call, in escalation) (Ticket, error)
//
// What it returns becomes the task's last artifact; see [Func]. Meanwhile it may
// report through its [Call]. It ends its turn early with [NeedInput], [Reject]
// or [Fail]. Any other error, or a panic, fails the task and is kept from the
// caller. Its context ends when the task is canceled or time runs out.
//
// Nothing about a task lives in memory between requests, so any instance can
// serve any request.
package hosted

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/config"
)

// Skills holds code by skill id. Only ids that an agent lists can be reached.
type Skills map[string]Skill

// A Skill is code for one skill, made by [Func].
type Skill struct {
	// bind checks parameters, and returns the skill ready to run with them.
	bind func(params jsontext.Value) (bound, error)
	// schema is nil for a skill that takes no parameters.
	schema    func() (*jsonschema.Resolved, error)
	mayReply  bool
	retryable bool
	// quick says, in one backend, whether the skill's last run was over at once.
	quick *atomic.Bool
}

type bound func(context.Context, *Call) (Reply, error)

// None is the input of a skill that takes no parameters, and the output of one
// that has nothing to add.
type None struct{}

// A Reply is an answer in words rather than an artifact. It reaches the caller
// as a direct message, with no task, unless a task has been shown already; then
// it is the completed task's status message.
type Reply []a2a.Part

// Func makes a skill of a function.
//
// In is decoded from the message's parameters, which must fit its JSON Schema:
// a field is required unless it is tagged omitempty or omitzero, and a
// `jsonschema:"..."` tag describes it. On a follow-up, the new parameters are
// laid over those of the earlier turns.
//
// Out becomes an artifact: a string is a text part, an [a2a.Part], a slice of
// them or an [a2a.Artifact] is used as it is, and any other value is a data part.
// [None] adds nothing, and a [Reply] is a message.
func Func[In, Out any](fn func(ctx context.Context, call *Call, in In) (Out, error)) Skill {
	skill := Skill{mayReply: reflect.TypeFor[Reply]().AssignableTo(reflect.TypeFor[Out]()) && reflect.TypeFor[Out]() != reflect.TypeFor[[]a2a.Part]()}
	if reflect.TypeFor[In]() != reflect.TypeFor[None]() {
		skill.schema = sync.OnceValues(func() (*jsonschema.Resolved, error) {
			schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
				reflect.TypeFor[jsontext.Value](): {},
				reflect.TypeFor[[]byte]():         {Type: "string", ContentEncoding: "base64"},
			}})
			if err != nil {
				return nil, err
			}
			return schema.Resolve(nil)
		})
	}
	schema := skill.schema
	skill.bind = func(params jsontext.Value) (bound, error) {
		var in In
		if schema != nil {
			if err := decodeParams(params, schema, &in); err != nil {
				return nil, err
			}
		}
		return func(ctx context.Context, call *Call) (Reply, error) {
			out, err := fn(ctx, call, in)
			if err != nil {
				return nil, err
			}
			return call.deliver(out)
		}, nil
	}
	return skill
}

// SafeToRetry marks a skill that may be run again, up to three times in all,
// when the instance running it dies. Other skills never run twice for a message.
func (s Skill) SafeToRetry() Skill {
	s.retryable = true
	return s
}

// Schemas returns the parameter schema of each of an agent's skills that takes
// parameters. It fails if a skill has no code, or a type that has no schema.
func (s Skills) Schemas(agent *config.Agent) (map[string]jsontext.Value, error) {
	schemas := map[string]jsontext.Value{}
	return schemas, s.each(agent, func(id string, schema *jsonschema.Resolved) (err error) {
		schemas[id], err = json.Marshal(schema.Schema())
		return err
	})
}

func (s Skills) each(agent *config.Agent, visit func(id string, schema *jsonschema.Resolved) error) error {
	for _, listed := range agent.Skills {
		skill := s[listed.ID]
		if skill.bind == nil {
			return fmt.Errorf("agent %s lists the skill %s, which has no code: add it to the hosted.Skills, or give the agent an upstream", agent.ID, listed.ID)
		}
		if skill.schema == nil {
			continue
		}
		schema, err := skill.schema()
		if err == nil {
			err = visit(listed.ID, schema)
		}
		if err != nil {
			return fmt.Errorf("the parameters of the skill %s: %w", listed.ID, err)
		}
	}
	return nil
}

// An ending is an error by which a skill picks its task's state, with words that
// are meant for the caller.
type ending struct {
	state a2a.State
	text  string
}

func (e *ending) Error() string { return e.text }

// NeedInput ends a turn with a question. The skill runs again with the answer.
func NeedInput(question string) error { return &ending{a2a.InputRequired, question} }

// NeedAuth ends a turn until the caller has granted something elsewhere, as the
// instructions say. The skill runs again with the next message.
func NeedAuth(instructions string) error { return &ending{a2a.AuthRequired, instructions} }

// Reject declines a task, and tells the caller why.
func Reject(reason string) error { return &ending{a2a.Rejected, reason} }

// Fail fails a task, and tells the caller why.
func Fail(reason string) error { return &ending{a2a.Failed, reason} }
