package a2a

import (
	"encoding/json/jsontext"
	"math"
)

var (
	partShape     = newShape("text data kind raw url file mediaType filename metadata")
	fileShape     = newShape("bytes uri name mimeType")
	messageShape  = newShape("messageId role parts contextId taskId kind metadata extensions referenceTaskIds content")
	artifactShape = newShape("artifactId parts name description metadata extensions")
	statusShape   = newShape("state timestamp message")
	taskShape     = newShape("id contextId status artifacts history metadata kind taskId")
	updateShape   = newShape("taskId contextId status artifact append lastChunk metadata kind final")
	eventShape    = newShape("task message statusUpdate artifactUpdate")
	pushShape     = newShape("id taskId url token authentication pushNotificationConfig")
	pushAuthShape = newShape("scheme schemes credentials")
)

func (r *reader) part() (p Part) {
	contents, nullData, tagged := 0, false, false
	content := func(kind PartKind, value jsontext.Value) {
		if contents++; kind == FilePart && r.err == nil {
			if _, err := decodeBase64(value); err != nil {
				r.fail("must be base64")
			}
		}
		p.kind, p.content = kind, value
	}
	for name := range r.object(partShape, &p.Extra) {
		switch name {
		case "text", "raw", "url":
			content(PartKind(name), r.valueOf('"', "a string"))
		case "data":
			// Some encoders write every unset member as null.
			if value := r.value(); value.Kind() == 'n' {
				nullData = true
			} else {
				content(DataPart, value)
			}
		case "file":
			for name := range r.object(fileShape, nil) {
				switch name {
				case "bytes":
					content(FilePart, r.valueOf('"', "a string"))
				case "uri":
					content(LinkPart, r.valueOf('"', "a string"))
				case "name":
					p.Filename = r.string()
				case "mimeType":
					p.MediaType = r.string()
				}
			}
		case "kind":
			tagged = r.string() != ""
		case "mediaType":
			p.MediaType = r.string()
		case "filename":
			p.Filename = r.string()
		case "metadata":
			p.Metadata = r.metadata()
		}
	}
	if contents == 0 && nullData {
		content(DataPart, jsontext.Value("null"))
	}
	switch {
	case contents != 1 && r.request == V03:
		r.fail("must have exactly one of text, data, file.bytes and file.uri")
	case contents != 1:
		r.fail("must have exactly one of text, data, raw and url")
	case tagged && p.kind == DataPart:
		p.unwrapData()
	}
	return p
}

func (r *reader) message() *Message {
	m := new(Message)
	for name := range r.object(messageShape, &m.Extra) {
		switch name {
		case "messageId":
			m.ID = r.id()
		case "contextId":
			m.ContextID = r.id()
		case "taskId":
			m.TaskID = r.id()
		case "role":
			m.Role = Role(r.enum(roleNames))
		case "parts":
			m.Parts = list(r, maxParts, r.part)
		case "metadata":
			m.Metadata = r.metadata()
		case "extensions":
			m.Extensions = r.strings()
		case "referenceTaskIds":
			m.ReferenceTaskIDs = list(r, maxReferences, r.id)
		default:
			r.value()
		}
	}
	if r.request != "" {
		r.require(m.ID != "", "messageId")
		r.require(m.Role != 0, "role")
		r.require(len(m.Parts) > 0, "parts")
	}
	return m
}

func (r *reader) artifact() (a Artifact) {
	for name := range r.object(artifactShape, &a.Extra) {
		switch name {
		case "artifactId":
			a.ID = r.id()
		case "name":
			a.Name = r.string()
		case "description":
			a.Description = r.string()
		case "parts":
			a.Parts = list(r, maxParts, r.part)
		case "metadata":
			a.Metadata = r.metadata()
		case "extensions":
			a.Extensions = r.strings()
		}
	}
	return a
}

func (r *reader) status() (s Status) {
	for name := range r.object(statusShape, &s.Extra) {
		switch name {
		case "state":
			s.State = State(r.enum(stateNames))
		case "message":
			s.Message = r.message()
		case "timestamp":
			s.Time = r.time()
		}
	}
	return s
}

func (r *reader) task() *Task {
	t, hasStatus := new(Task), false
	for name := range r.object(taskShape, &t.Extra) {
		switch name {
		case "id":
			t.ID = r.id()
		case "contextId":
			t.ContextID = r.id()
		case "status":
			t.Status, hasStatus = r.status(), true
		case "artifacts":
			t.Artifacts = list(r, math.MaxInt, r.artifact)
		case "history":
			t.History = list(r, math.MaxInt, r.message)
		case "metadata":
			t.Metadata = r.metadata()
		default:
			r.value()
		}
	}
	r.require(t.ID != "", "id")
	r.require(hasStatus, "status")
	return t
}

// update reads a status update or an artifact update, whichever has the member.
func (r *reader) update(member string) Event {
	var (
		u      ArtifactUpdate
		status Status
		has    bool
	)
	for name := range r.object(updateShape, &u.Extra) {
		has = has || name == member
		switch name {
		case "taskId":
			u.TaskID = r.id()
		case "contextId":
			u.ContextID = r.id()
		case "status":
			status = r.status()
		case "artifact":
			u.Artifact = r.artifact()
		case "append":
			u.Append = r.bool()
		case "lastChunk":
			u.LastChunk = r.bool()
		case "metadata":
			u.Metadata = r.metadata()
		default:
			r.value()
		}
	}
	r.require(has, member)
	if member == "status" {
		return &StatusUpdate{TaskID: u.TaskID, ContextID: u.ContextID, Status: status, Metadata: u.Metadata, Extra: u.Extra}
	}
	return &u
}

// eventOf reads an event, given its 1.0 member or its 0.3 kind.
func (r *reader) eventOf(kind string) Event {
	switch kind {
	case "task":
		return r.task()
	case "message":
		return r.message()
	case "statusUpdate", "status-update":
		return r.update("status")
	case "artifactUpdate", "artifact-update":
		return r.update("artifact")
	}
	r.value()
	r.fail("is not a task, a message or an update")
	return nil
}

// event reads a StreamResponse of 1.0.
func (r *reader) event() (event Event) {
	count := 0
	for name := range r.object(eventShape, nil) {
		event = r.eventOf(name)
		count++
	}
	if count != 1 {
		r.fail("must hold exactly one task, message or update")
	}
	return event
}

// pushConfig reads a configuration that is flat, as in 1.0, or nested, as in 0.3.
func (r *reader) pushConfig() *PushConfig {
	c := new(PushConfig)
	for name := range r.object(pushShape, nil) {
		r.pushMember(c, name)
	}
	return c
}

func (r *reader) pushMember(c *PushConfig, name string) {
	switch name {
	case "id":
		c.ID = r.id()
	case "taskId":
		c.TaskID = r.id()
	case "url":
		c.URL = r.string()
	case "token":
		c.Token = r.string()
	case "pushNotificationConfig":
		taskID := c.TaskID
		*c = *r.pushConfig()
		c.TaskID = taskID
	case "authentication":
		for name := range r.object(pushAuthShape, nil) {
			switch name {
			case "scheme":
				c.Scheme = r.string()
			case "schemes":
				if schemes := r.strings(); len(schemes) > 0 {
					c.Scheme = schemes[0]
				}
			case "credentials":
				c.Credentials = r.string()
			}
		}
	}
}

// ParseEvent reads what [AppendEvent] wrote in 1.0. The event refers to text.
func ParseEvent(text []byte) (Event, error) {
	r := newReader(text, "")
	defer r.release()
	r.room = math.MaxInt // What was stored must open, however long its lists.
	event := r.event()
	if err := r.end(); err != nil {
		return nil, err
	}
	return event, nil
}
