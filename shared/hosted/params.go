package hosted

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/a2agate/a2agate/shared/a2a"
)

// maxHeadParams is the most of merged parameters that a head keeps, as it is
// written again and again.
const maxHeadParams = 2 << 10

// paramsOf lays a message's parameters over those of the turns before it.
func paramsOf(earlier jsontext.Value, message *a2a.Message) (jsontext.Value, error) {
	latest := message.Params()
	if earlier == nil || latest != nil && latest.Kind() != '{' {
		return latest, nil
	}
	return overlay(earlier, latest)
}

// overlay merges the members of objects. The later of two with one name counts.
func overlay(layers ...jsontext.Value) (jsontext.Value, error) {
	merged := map[string]jsontext.Value{}
	for _, layer := range layers {
		maps.Insert(merged, a2a.Members(layer))
		if len(merged) > a2a.MaxItems {
			return nil, tooManyParams()
		}
	}
	return json.Marshal(merged)
}

// viewWithParams returns a view of the latest messages and, if they are wanted,
// the merged parameters of every turn so far.
func (t *task) viewWithParams(ctx context.Context, messages int, wanted bool) (*view, jsontext.Value, error) {
	if !wanted || t.Params != nil {
		v, err := t.view(ctx, messages)
		return v, t.Params, err
	}
	v, err := t.view(ctx, everything)
	if err != nil {
		return nil, nil, err
	}
	var layers []jsontext.Value
	for _, turn := range v.turns {
		if !turn.Refused {
			layers = append(layers, turn.message.Params())
		}
	}
	params, err := overlay(layers...)
	return v, params, err
}

// headParams returns what a head keeps of the parameters once it has taken a turn:
// nothing if the earlier ones are not known, or the sum is large.
func headParams(earlier jsontext.Value, latest *turn) jsontext.Value {
	params, err := earlier, error(nil)
	if earlier != nil && !latest.Refused {
		params, err = overlay(earlier, latest.message.Params())
	}
	if err != nil || len(params) > maxHeadParams {
		return nil
	}
	return params
}

func tooManyParams() error {
	return a2a.Invalid("params", "hold more than %d values; send bulk data in a part of its own", a2a.MaxItems)
}

func decodeParams[In any](params jsontext.Value, schema func() (*jsonschema.Resolved, error), in *In) error {
	resolved, err := schema()
	if err != nil {
		return err
	}
	if params == nil {
		params = jsontext.Value("{}")
	}
	if a2a.TooManyValues(params) {
		return tooManyParams()
	}
	var tree any
	if err = json.Unmarshal(params, &tree); err == nil {
		err = resolved.Validate(tree)
	}
	if err == nil {
		// The type is decoded from the text, as the tree rounds big integers.
		err = json.Unmarshal(params, in, json.WithUnmarshalers(wholeNumbers))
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

// wholeNumbers lets an integer field take 3.0 or 1e2, as its schema does: some
// clients hold every number as a float. It stops where a float may have been rounded.
var wholeNumbers = json.UnmarshalFromFunc(func(dec *jsontext.Decoder, target any) error {
	field := reflect.ValueOf(target).Elem()
	if dec.PeekKind() != '0' || !field.CanInt() && !field.CanUint() {
		return errors.ErrUnsupported
	}
	number, err := dec.ReadValue()
	if err != nil {
		return err
	}
	if f, err := strconv.ParseFloat(string(number), 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		number = strconv.AppendInt(nil, int64(f), 10)
	}
	return json.Unmarshal(number, target)
})
