package a2a

import "encoding/json/jsontext"

// SkillIDKey is the metadata member that names a skill.
const SkillIDKey = "skillId"

// SkillNames returns every name that a send gives its skill: in metadata.skillId
// of the message or the request, in a data part {"skill": ...}, or as a text part
// that is exactly a skill's id, which isSkill tells.
func (req *Request) SkillNames(isSkill func(id string) bool) (names []string, err *Error) {
	for _, metadata := range []jsontext.Value{req.Message.Metadata, req.Metadata} {
		for key, value := range Members(metadata) {
			if !looksLike(key, SkillIDKey) || value.Kind() == 'n' {
				continue
			}
			name, _ := String(value)
			if key != SkillIDKey {
				return nil, Invalid("metadata", "%s must be spelt %q", Quote(key), SkillIDKey)
			} else if name == "" || len(name) > MaxIDBytes {
				return nil, Invalid("metadata."+SkillIDKey, "must be a string of 1 to %d bytes", MaxIDBytes)
			}
			names = append(names, name)
		}
	}
	for _, part := range req.Message.Parts {
		if name := part.skill(); len(name) > MaxIDBytes {
			return nil, Invalid("message.parts", "a skill's name is longer than %d bytes", MaxIDBytes)
		} else if name != "" && (part.kind == DataPart || isSkill(name)) {
			names = append(names, name)
		}
	}
	return names, nil
}

// CheckSpelling refuses a data part in which a server that ignores case could find
// another skill, or other parameters, than [Request.SkillNames] and [Message.Params]
// do. Data that merely has a member such as "Skill" passes.
func (m *Message) CheckSpelling(isSkill func(id string) bool) *Error {
	for _, part := range m.Parts {
		if part.kind != DataPart {
			continue
		}
		names := part.skill() != ""
		for key, value := range Members(part.content) {
			if key != "skill" && looksLike(key, "skill") {
				if name, _ := String(value); names || isSkill(name) {
					return Invalid("message.parts", `%s must be spelt "skill"`, Quote(key))
				}
			} else if names && key != "params" && looksLike(key, "params") {
				return Invalid("message.parts", `%s must be spelt "params"`, Quote(key))
			}
		}
	}
	return nil
}

// skill returns the skill that the part could be naming.
func (p Part) skill() (name string) {
	const longestEscape = len(`\u0000`)
	switch {
	case p.kind == DataPart:
		name, _ = String(Member(p.content, "skill"))
	case p.kind == TextPart && len(p.content) <= longestEscape*MaxIDBytes+2:
		if text := unquote(p.content); len(text) <= MaxIDBytes {
			name = string(text)
		}
	}
	return name
}

// OnlyNames reports whether the part names the skill and holds nothing else.
func (p Part) OnlyNames(skill string) bool {
	return skill != "" && p.skill() == skill && (p.kind == TextPart || WithMember(p.content, "skill", nil) == nil)
}

// Params returns a skill's parameters: the params of a data part that names the
// skill, or else the first data part. It returns nil if there are none.
func (m *Message) Params() jsontext.Value {
	var first jsontext.Value
	for _, part := range m.Parts {
		if part.kind != DataPart {
			continue
		}
		if part.skill() != "" {
			if params := Member(part.content, "params"); params != nil && params.Kind() != 'n' {
				return params
			}
		} else if first == nil {
			first = part.content
		}
	}
	return first
}
