package gateyaml

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxValues bounds what aliases may multiply a small file into.
const maxValues = 1_000_000

// A decoder fills structs from their yaml tags. A new option needs only a
// field: a string, bool, integer, duration, or a struct, pointer, slice or map of those.
type decoder struct {
	*report
	getenv func(string) (string, bool)
	values int
}

// value decodes n, written under key on line, into the addressable v.
func (d *decoder) value(n *node, v reflect.Value, key string, line int) {
	if d.values++; d.values > maxValues {
		if d.values == maxValues+1 {
			d.atLine(line, "the file expands to more than %d values; use fewer aliases", maxValues)
		}
		return
	}
	d.locate(v, line)
	var err error
	switch {
	case n.kind == null && key == "boundary":
		// Commenting out its items must not lift it.
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	case n.kind == null:
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), key, line)
	case v.Kind() == reflect.Struct:
		err = d.mapping(n, v)
	case v.Kind() == reflect.Slice:
		err = d.sequence(n, v, key)
	case v.Kind() == reflect.Map:
		err = d.dictionary(n, v)
	default:
		err = d.scalar(n, v)
	}
	if err != nil {
		d.atLine(line, "%s: %v", key, err)
		walk(v, func(option any) { d.unreadable[option] = true })
	}
}

// locate gives v a line, and its fields too: one that is left out is reported
// where its parent starts.
func (d *decoder) locate(v reflect.Value, line int) {
	walk(v, func(option any) { d.lines[option] = line })
}

func walk(v reflect.Value, visit func(option any)) {
	visit(v.Addr().Interface())
	if v.Kind() == reflect.Struct {
		for i := range v.NumField() { // Fields would describe each one too.
			walk(v.Field(i), visit)
		}
	}
}

func (d *decoder) mapping(n *node, v reflect.Value) error {
	if n.kind != mapping {
		return fmt.Errorf("expected keys and values, such as %q", options(v)[0].key+": ...")
	}
	known := options(v)
	for _, e := range n.entries {
		i := slices.IndexFunc(known, func(o option) bool { return o.key == e.key })
		if i < 0 {
			d.atLine(e.line, "unknown key %+q; the nearest valid key here is %q", e.key, nearest(e.key, known))
			continue
		}
		d.value(e.value, known[i].field, e.key, e.line)
	}
	return nil
}

func (d *decoder) dictionary(n *node, v reflect.Value) error {
	if n.kind != mapping {
		return errors.New(`expected keys and values, such as "key: value"`)
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range n.entries {
		key, err := expand(e.key, d.getenv)
		if err != nil {
			return err
		}
		value := reflect.New(v.Type().Elem()).Elem()
		d.value(e.value, value, e.key, e.line)
		v.SetMapIndex(reflect.ValueOf(key), value)
	}
	return nil
}

func (d *decoder) sequence(n *node, v reflect.Value, key string) error {
	if n.kind != sequence {
		return errors.New(`expected a list; put it in [ ], or start each item with "- "`)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.items), len(n.items)))
	for i, item := range n.items {
		d.value(item, v.Index(i), key, item.line)
	}
	return nil
}

func (d *decoder) scalar(n *node, v reflect.Value) error {
	if n.kind != scalar {
		return errors.New(`expected one value; put it in quotes if it holds ": " or starts with [ or {`)
	}
	text, err := expand(n.text, d.getenv)
	if err != nil {
		return err
	}
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		if word != "true" && word != "false" {
			return fmt.Errorf("got %q; write true or false", text)
		}
		v.SetBool(word == "true")
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, ok := parseDuration(word)
		if !ok {
			return fmt.Errorf("got %q; write a duration above zero with its unit, such as 30m, 12h or 7d", text)
		}
		v.SetInt(int64(duration))
	default:
		// Zero is refused because it would be taken for "left out".
		number, err := strconv.ParseInt(strings.ReplaceAll(word, "_", ""), 10, v.Type().Bits())
		if err != nil || number <= 0 {
			return fmt.Errorf("got %q; write a whole number above zero, in digits only", text)
		}
		v.SetInt(number)
	}
	return nil
}

// parseDuration reads Go's durations and whole days.
func parseDuration(text string) (time.Duration, bool) {
	const day = 24 * time.Hour
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseInt(digits, 10, 64)
		return time.Duration(days) * day, err == nil && days > 0 && days <= int64(math.MaxInt64/day)
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration > 0
}

type option struct {
	key   string
	field reflect.Value
}

func options(v reflect.Value) []option {
	all := make([]option, 0, v.NumField())
	for i := range v.NumField() {
		switch tag := v.Type().Field(i).Tag.Get("yaml"); tag {
		case "-":
		case ",inline":
			all = append(all, options(v.Field(i))...)
		default:
			all = append(all, option{tag, v.Field(i)})
		}
	}
	return all
}

func nearest(key string, known []option) string {
	key = strings.ToLower(key)
	return slices.MinFunc(known, func(a, b option) int {
		return editDistance(key, strings.ToLower(a.key)) - editDistance(key, strings.ToLower(b.key))
	}).key
}

// editDistance counts insertions and deletions, which ranks a shortened key
// ("desc") nearer to its long form than to an unrelated short one.
func editDistance(a, b string) int {
	common := make([]int, len(b)+1)
	for i := range len(a) {
		diagonal := 0
		for j := range len(b) {
			longest := max(common[j], common[j+1])
			if a[i] == b[j] {
				longest = diagonal + 1
			}
			diagonal, common[j+1] = common[j+1], longest
		}
	}
	return len(a) + len(b) - 2*common[len(b)]
}
