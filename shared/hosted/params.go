package hosted

import (
	"errors"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/a2agate/a2agate/shared/a2a"
)

// paramsOf lays each turn's parameters over those of the turns before it.
func paramsOf(history []*a2a.Message, message *a2a.Message) (jsontext.Value, error) {
	latest := message.Params()
	if len(history) == 0 || latest != nil && latest.Kind() != '{' {
		return latest, nil
	}
	merged := map[string]jsontext.Value{}
	for _, turn := range append(history[:len(history):len(history)], message) {
		// The skill's own questions are text, so they add nothing.
		maps.Insert(merged, a2a.Members(turn.Params()))
	}
	return json.Marshal(merged)
}

func decodeParams[In any](params jsontext.Value, schema func() (*jsonschema.Resolved, error), in *In) error {
	resolved, err := schema()
	if err != nil {
		return err
	}
	if params == nil {
		params = jsontext.Value("{}")
	}
	var tree any
	if err = json.Unmarshal(params, &tree); err == nil {
		err = resolved.Validate(tree)
	}
	if err == nil {
		// The type is decoded from the text, as the tree rounds big integers.
		err = json.Unmarshal(params, in)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return a2a.Invalid("params", "the value at %s is out of range or of the wrong form", a2a.Quote(string(semantic.JSONPointer)))
	} else if err != nil {
		const limit = 300 // the message quotes the value
		problem := strings.TrimPrefix(err.Error(), "validating root: ")
		if len(problem) > limit {
			problem = strings.ToValidUTF8(problem[:limit/2]+"…"+problem[len(problem)-limit/2:], "")
		}
		return a2a.Invalid("params", "do not fit the skill's schema: %s", problem)
	}
	return nil
}
