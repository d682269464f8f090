package hosted

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/delegation"
	"github.com/a2agate/a2agate/shared/identity"
)

// A Call is one turn of a task, as its skill sees it. Its fields are for reading.
// Its methods may be called from several goroutines, and return an error once the
// task has ended.
type Call struct {
	// Caller sent the message, and has been allowed this skill.
	Caller    *identity.Caller
	TaskID    string
	ContextID string
	Message   *a2a.Message
	// Metadata is the request's; the message has its own.
	Metadata            jsontext.Value
	AcceptedOutputModes []string
	// Extensions are those of the agent's that the caller asked for.
	Extensions []string
	// Attempt is 1, unless the skill is being retried.
	Attempt int
	// Trace is the caller's W3C trace context, if any. Its Inject passes it on.
	Trace backend.Trace

	backend *Backend
	// began is the task as this turn found it; nil in the first.
	began     *task
	reports   chan<- report
	ended     context.Context //nolint:containedctx // the call lives exactly as long
	turn      int
	artifacts atomic.Int64
}

// Progress tells the caller what the skill is doing.
func (c *Call) Progress(text string) error {
	return c.report(&a2a.StatusUpdate{Status: a2a.Status{State: a2a.Working, Message: agentMessage(a2a.Text(text))}})
}

// Add adds a whole artifact to the task. One with the ID of an earlier one
// replaces it; an empty ID gets a new one.
func (c *Call) Add(artifact a2a.Artifact) error {
	if artifact.ID == "" {
		artifact.ID = c.artifactID()
	}
	return c.addParts(&a2a.ArtifactUpdate{Artifact: artifact, LastChunk: true})
}

// Stream starts an artifact that is sent a chunk at a time.
func (c *Call) Stream(name string) *Chunks { return &Chunks{call: c, id: c.artifactID(), name: name} }

// Chunks is an artifact being streamed, by one goroutine.
type Chunks struct {
	call     *Call
	id, name string
	started  bool
}

// Send appends parts to the artifact. A streaming caller gets them at once.
func (s *Chunks) Send(parts ...a2a.Part) error { return s.send(parts, false) }

// SendLast appends the artifact's last parts.
func (s *Chunks) SendLast(parts ...a2a.Part) error { return s.send(parts, true) }

func (s *Chunks) send(parts []a2a.Part, last bool) error {
	update := &a2a.ArtifactUpdate{Artifact: a2a.Artifact{ID: s.id, Name: s.name, Parts: parts}, Append: s.started, LastChunk: last}
	err := s.call.addParts(update)
	if err == nil {
		s.started, s.name = true, ""
	}
	return err
}

// History reads the task's earlier messages: the caller's, and the skill's
// questions. Each call reads the whole task, which a turn otherwise does not.
func (c *Call) History(ctx context.Context) ([]*a2a.Message, error) {
	if c.began == nil {
		return nil, nil
	}
	v, err := new(*c.began).view(ctx, everything)
	if err != nil {
		return nil, err
	}
	return v.said[:len(v.said)-1], nil
}

// Reference reads one of the tasks in the message's referenceTaskIds.
func (c *Call) Reference(ctx context.Context, taskID string) (*a2a.Task, error) {
	if !slices.Contains(c.Message.ReferenceTaskIDs, taskID) {
		return nil, fmt.Errorf("the message does not refer to the task %q", taskID)
	}
	t, err := c.backend.open(ctx, taskID, nil)
	if err != nil {
		return nil, err
	}
	if c.Caller.Kind == identity.Anonymous && t.Owner != identity.AnonymousOwner {
		return nil, a2a.NoTask() // it has been claimed since the gate checked it
	}
	return t.snapshot(ctx, nil)
}

// Self returns the stack's base URL and the key of the skill's agent, which is the
// secret that gate.yaml names under key. iamapi.ActFor uses it.
func (c *Call) Self(ctx context.Context) (baseURL, key string, err error) {
	return c.backend.opts.Self(ctx)
}

// Handoff returns the id of the hand-off that came with the message, if any, and
// a test of whether the caller is the one who made it, given the delegation that
// it was made from and that delegation's agent. iamapi.ActFor uses it.
func (c *Call) Handoff() (id string, madeBy func(parent, agent string) bool) {
	return delegation.HandoffOf(c.Message, c.Metadata), func(parent, agent string) bool {
		return c.Caller.Kind == identity.Delegated && c.Caller.Delegation == parent || c.Caller.Kind == identity.Agent && c.Caller.Subject == agent
	}
}

// artifactID counts up, so that a retry's artifacts replace those of the attempt before.
func (c *Call) artifactID() string { return fmt.Sprintf("%d-%d", c.turn, c.artifacts.Add(1)) }

func (c *Call) addParts(update *a2a.ArtifactUpdate) (err error) {
	artifact := &update.Artifact
	if artifact.Parts, err = ownParts(artifact.Parts); err != nil {
		return err
	}
	if artifact.Metadata, err = ownMetadata(artifact.Metadata); err != nil {
		return err
	}
	artifact.Extensions = slices.Clone(artifact.Extensions)
	return c.report(update)
}

// ownParts checks what a skill made, and copies what it could still change.
func ownParts(parts []a2a.Part) (_ []a2a.Part, err error) {
	if len(parts) == 0 {
		return nil, errors.New("an artifact or a reply needs at least one part")
	}
	parts = slices.Clone(parts)
	for i := range parts {
		if parts[i].Kind() == "" {
			return nil, errors.New("a part must be made by a2a.Text, Data, File or Link")
		}
		if parts[i].Metadata, err = ownMetadata(parts[i].Metadata); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func ownMetadata(metadata jsontext.Value) (jsontext.Value, error) {
	if len(metadata) > 0 && (metadata.Kind() != '{' || !metadata.IsValid()) {
		return nil, errors.New("metadata must be a JSON object")
	}
	return metadata.Clone(), nil
}

func (c *Call) report(event a2a.Event) error {
	if c.ended.Err() == nil {
		select {
		case c.reports <- report{event: event}:
			return nil
		case <-c.ended.Done():
		}
	}
	return context.Cause(c.ended)
}

// deliver turns what a skill returned into its last artifact, or its reply.
func (c *Call) deliver(out any) (Reply, error) {
	var artifact a2a.Artifact
	switch out := out.(type) {
	case None, nil:
		return nil, nil
	case Reply:
		if len(out) == 0 {
			return nil, nil
		}
		return ownParts(out)
	case a2a.Artifact:
		artifact = out
	case []a2a.Part:
		if artifact.Parts = out; len(out) == 0 {
			return nil, nil
		}
	case a2a.Part:
		artifact.Parts = []a2a.Part{out}
	case string:
		artifact.Parts = []a2a.Part{a2a.Text(out)}
	default:
		part, err := a2a.Data(out)
		if err != nil {
			return nil, fmt.Errorf("the skill's result: %w", err)
		}
		artifact.Parts = []a2a.Part{part}
	}
	return nil, c.Add(artifact)
}

func agentMessage(parts ...a2a.Part) *a2a.Message {
	return &a2a.Message{ID: randomID(), Role: a2a.RoleAgent, Parts: parts}
}
