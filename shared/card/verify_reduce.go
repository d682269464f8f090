package card

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
)

// payloads returns what signers sign of a compact card without its signatures,
// from the form that covers the most to the form that covers the least:
//
//   - the whole card, as the Go SDK and Better IAM do;
//   - its protobuf form, as section 8.4.1 of the specification says;
//   - that without any empty value, as the JavaScript SDK does.
//
// The Python SDK has signed each of the last two.
func payloads(whole jsontext.Value) ([]jsontext.Value, error) {
	known, err := cardShape().project(whole)
	if err != nil {
		return nil, err
	}
	reduced, err := withoutEmpties(known)
	if err != nil {
		return nil, err
	}
	all := []jsontext.Value{whole, known}
	if reduced != nil {
		all = append(all, reduced)
	}
	for i := range all {
		// Unlike jcs.Transform, this is not quadratic in the members of a stranger's card.
		if err := all[i].Canonicalize(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// project returns a value's protobuf form: no unknown member, every REQUIRED
// one, and no other at its default. It refuses other spellings of known members.
func (s shape) project(raw jsontext.Value) (jsontext.Value, error) {
	switch {
	case s.values != nil:
		return rewrite(raw, s.values.project)
	case s.members != nil && raw.Kind() == '[':
		return rewrite(raw, s.project)
	case s.members == nil || raw.Kind() != '{':
		return raw, nil
	}
	given, err := readObject(raw, slices.Collect(maps.Keys(s.members))...)
	if err != nil {
		return nil, err
	}
	kept := object{}
	for name, member := range s.members {
		value, err := member.project(given[name])
		switch text := string(value); {
		case err != nil:
			return nil, err
		case member.outside:
		case text == "", text == "null", text == "[]", !member.optional && (text == `""` || text == "{}" || text == "false"):
			if member.blank != "" {
				kept[name] = jsontext.Value(member.blank)
			}
		default:
			kept[name] = value
		}
	}
	return json.Marshal(kept)
}

// withoutEmpties drops "", null, [] and {} at any depth, and returns nil if
// nothing is left.
func withoutEmpties(raw jsontext.Value) (jsontext.Value, error) {
	value, err := rewrite(raw, withoutEmpties)
	switch string(value) {
	case `""`, "null", "[]", "{}":
		return nil, nil
	}
	return value, err
}

// rewrite passes each member of an object or item of an array through change,
// which drops it by returning nil. Any other value stays as it is.
func rewrite(raw jsontext.Value, change func(jsontext.Value) (jsontext.Value, error)) (jsontext.Value, error) {
	switch raw.Kind() {
	case '{':
		members, err := readObject(raw)
		if err != nil {
			return nil, err
		}
		for name, value := range members {
			if members[name], err = change(value); err != nil {
				return nil, err
			}
		}
		maps.DeleteFunc(members, func(_ string, value jsontext.Value) bool { return value == nil })
		return json.Marshal(members)
	case '[':
		var items []jsontext.Value
		err := json.Unmarshal(raw, &items)
		for i := 0; err == nil && i < len(items); i++ {
			items[i], err = change(items[i])
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(slices.DeleteFunc(items, func(item jsontext.Value) bool { return item == nil }))
	default:
		return raw, nil
	}
}
