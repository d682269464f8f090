package a2a

import (
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"time"
)

// A writer appends JSON in one version. It trusts raw values to be valid, which
// is what makes a payload cost one copy.
type writer struct {
	buf     []byte
	version Version
}

func (w *writer) text(s string)  { w.buf = append(w.buf, s...) }
func (w *writer) quote(s string) { w.buf = appendString(w.buf, s) }
func (w *writer) open()          { w.buf = append(w.buf, '{') }
func (w *writer) close()         { w.buf = append(w.buf, '}') }

func (w *writer) comma() {
	if last := w.buf[len(w.buf)-1]; last != '{' && last != '[' {
		w.buf = append(w.buf, ',')
	}
}

// key starts a member whose name needs no escaping.
func (w *writer) key(name string) *writer {
	w.comma()
	w.buf = append(append(append(w.buf, '"'), name...), '"', ':')
	return w
}

func (w *writer) anyMember(name string, value jsontext.Value) {
	w.comma()
	w.buf = append(append(appendString(w.buf, name), ':'), value...)
}

// The writers of members leave out an empty value, as ProtoJSON does.

func (w *writer) string(name, value string) {
	if value != "" {
		w.key(name).quote(value)
	}
}

func (w *writer) raw(name string, value jsontext.Value) {
	if len(value) > 0 {
		w.key(name)
		w.buf = append(w.buf, value...)
	}
}

func (w *writer) bool(name string, value bool) {
	if value {
		w.key(name).text("true")
	}
}

func (w *writer) strings(name string, values []string) {
	if len(values) > 0 {
		array(w.key(name), values, func(s string, w *writer) { w.quote(s) })
	}
}

func (w *writer) time(name string, t time.Time) {
	if !t.IsZero() {
		w.key(name).text(`"`)
		// RFC3339 has a fast path, which a layout with milliseconds has not.
		w.buf = t.UTC().AppendFormat(w.buf, time.RFC3339)
		zone := len(w.buf) - 1
		w.buf = append(strconv.AppendInt(w.buf[:zone], int64(1000+t.Nanosecond()/1e6), 10), `Z"`...)
		w.buf[zone] = '.' // in place of the thousand
	}
}

func (w *writer) int(name string, value int) {
	w.buf = strconv.AppendInt(w.key(name).buf, int64(value), 10)
}

// kind opens an object, which 0.3 tags.
func (w *writer) kind(kind string) {
	w.open()
	if w.version == V03 {
		w.string("kind", kind)
	}
}

// finish closes an object with the members that any may have.
func (w *writer) finish(metadata jsontext.Value, extra Extra) {
	w.raw("metadata", metadata)
	if len(extra.members) > 0 {
		w.comma()
		w.buf = append(w.buf, extra.members[1:]...)
	}
	w.close()
}

func array[T any](w *writer, elements []T, encode func(T, *writer)) {
	w.text("[")
	for _, element := range elements {
		w.comma()
		encode(element, w)
	}
	w.text("]")
}

func (p Part) encode(w *writer) {
	switch {
	case w.version != V03:
		w.open()
		w.raw(string(p.kind), p.content)
		w.string("filename", p.Filename)
		w.string("mediaType", p.MediaType)
	case p.kind == TextPart || p.kind == DataPart:
		// An object that carries the mark is wrapped too, or its reader would unwrap
		// it and find a value that was never checked.
		if p.kind == DataPart && (p.content.Kind() != '{' || Member(p.Metadata, wrappedData) != nil) {
			p.wrapData()
		}
		w.kind(string(p.kind))
		w.raw(string(p.kind), p.content)
	default:
		w.kind("file")
		w.key("file").open()
		if p.kind == FilePart {
			w.raw("bytes", p.content)
		} else {
			w.raw("uri", p.content)
		}
		w.string("name", p.Filename)
		w.string("mimeType", p.MediaType)
		w.close()
	}
	w.finish(p.Metadata, p.Extra)
}

func (m *Message) encode(w *writer) {
	w.kind("message")
	w.key("messageId").quote(m.ID)
	w.string("contextId", m.ContextID)
	w.string("taskId", m.TaskID)
	w.string("role", roleNames.name(uint8(m.Role), w.version))
	array(w.key("parts"), m.Parts, Part.encode)
	w.strings("extensions", m.Extensions)
	w.strings("referenceTaskIds", m.ReferenceTaskIDs)
	w.finish(m.Metadata, m.Extra)
}

func (a Artifact) encode(w *writer) {
	w.open()
	w.key("artifactId").quote(a.ID)
	w.string("name", a.Name)
	w.string("description", a.Description)
	array(w.key("parts"), a.Parts, Part.encode)
	w.strings("extensions", a.Extensions)
	w.finish(a.Metadata, a.Extra)
}

func (s Status) encode(w *writer) {
	w.open()
	w.string("state", stateNames.name(uint8(s.State), w.version))
	if s.Message != nil {
		s.Message.encode(w.key("message"))
	}
	w.time("timestamp", s.Time)
	w.finish(nil, s.Extra)
}

func (t *Task) encode(w *writer) {
	w.buf = slices.Grow(w.buf, t.size())
	w.kind("task")
	w.string("id", t.ID)
	w.key("contextId").quote(t.ContextID)
	t.Status.encode(w.key("status"))
	if t.Artifacts != nil {
		array(w.key("artifacts"), t.Artifacts, Artifact.encode)
	}
	if t.History != nil {
		array(w.key("history"), t.History, (*Message).encode)
	}
	w.finish(t.Metadata, t.Extra)
}

func (u *StatusUpdate) encode(w *writer) {
	w.kind("status-update")
	w.string("taskId", u.TaskID)
	w.string("contextId", u.ContextID)
	u.Status.encode(w.key("status"))
	if w.version == V03 {
		w.key("final").text(strconv.FormatBool(u.Status.State.Settled()))
	}
	w.finish(u.Metadata, u.Extra)
}

func (u *ArtifactUpdate) encode(w *writer) {
	w.kind("artifact-update")
	w.string("taskId", u.TaskID)
	w.string("contextId", u.ContextID)
	u.Artifact.encode(w.key("artifact"))
	w.bool("append", u.Append)
	w.bool("lastChunk", u.LastChunk)
	w.finish(u.Metadata, u.Extra)
}

func (l *TaskList) encode(w *writer) {
	w.open()
	array(w.key("tasks"), l.Tasks, (*Task).encode)
	w.key("nextPageToken").quote(l.NextPageToken)
	w.int("pageSize", l.PageSize)
	w.int("totalSize", l.TotalSize)
	w.close()
}

func (c *PushConfig) encode(w *writer) {
	if w.version != V03 {
		c.encodeFlat(w)
		return
	}
	w.open()
	w.string("taskId", c.TaskID)
	c.encodeFlat(w.key("pushNotificationConfig"))
	w.close()
}

func (c *PushConfig) encodeFlat(w *writer) {
	w.open()
	if w.version != V03 {
		w.string("taskId", c.TaskID)
	}
	w.string("id", c.ID)
	w.string("url", c.URL)
	w.string("token", c.Token)
	if c.Scheme != "" {
		w.key("authentication").open()
		if w.version == V03 {
			w.strings("schemes", []string{c.Scheme})
		} else {
			w.string("scheme", c.Scheme)
		}
		w.string("credentials", c.Credentials)
		w.close()
	}
	w.close()
}

func (l *PushConfigList) encode(w *writer) {
	if w.version == V03 {
		array(w, l.Configs, (*PushConfig).encode)
		return
	}
	w.open()
	array(w.key("configs"), l.Configs, (*PushConfig).encode)
	w.string("nextPageToken", l.NextPageToken)
	w.close()
}

func (r Raw) encode(w *writer) { w.buf = append(w.buf, r...) }

func (Deleted) encode(w *writer) {
	if w.version == V03 {
		w.text("null")
	} else {
		w.text("{}")
	}
}

func (w *writer) event(event Event) {
	if w.version == V03 {
		event.encode(w)
		return
	}
	w.open()
	event.encode(w.key(event.member()))
	w.close()
}

// AppendEvent appends an event as streams and push notifications carry it.
func AppendEvent(dst []byte, version Version, event Event) []byte {
	w := writer{dst, version}
	w.event(event)
	return w.buf
}
