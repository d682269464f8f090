package cli

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// An output puts results on standard output and remarks on standard error.
// Servers and callers choose much of that text, so none of it reaches a terminal raw.
type output struct {
	stdout, stderr io.Writer
	json           bool
}

// line prints a result. Its arguments cannot start another line.
func (o *output) line(format string, args ...any) { fmt.Fprintln(o.stdout, sprint(format, args)) }

// note prints a remark in the same way.
func (o *output) note(format string, args ...any) { fmt.Fprintln(o.stderr, sprint(format, args)) }

func sprint(format string, args []any) string {
	flat := make([]any, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = oneLine(text)
		}
		flat[i] = arg
	}
	return safe(fmt.Sprintf(format, flat...))
}

// value prints one line of JSON.
func (o *output) value(v any) error {
	text, err := json.Marshal(v, lenient())
	if err == nil {
		_, err = fmt.Fprintln(o.stdout, safeJSON(text))
	}
	return err
}

func lenient() json.Options {
	return json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// table prints aligned rows.
func (o *output) table(rows [][]string) error {
	w := tabwriter.NewWriter(o.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(oneLine(cell), "-")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

// A field is a named value: a column of a list, or a line about one thing.
type field struct{ name, value string }

// showOne prints a thing as JSON, or as its fields that have a value.
func showOne[T any](o *output, thing T, fields func(T) []field) error {
	if o.json {
		return o.value(thing)
	}
	var rows [][]string
	for _, f := range fields(thing) {
		if f.value != "" {
			rows = append(rows, []string{f.name, f.value})
		}
	}
	return o.table(rows)
}

// showAll prints things as a JSON array, or as a table.
func showAll[T any](o *output, things []T, fields func(T) []field) error {
	if o.json {
		return o.value(things)
	}
	if len(things) == 0 {
		o.note("None.")
		return nil
	}
	rows := make([][]string, 1+len(things))
	for i, thing := range things {
		for _, f := range fields(thing) {
			if i == 0 {
				rows[0] = append(rows[0], strings.ToUpper(f.name))
			}
			rows[i+1] = append(rows[i+1], f.value)
		}
	}
	return o.table(rows)
}

// steers reports whether a terminal could act on r, or reorder text by it.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escape spells out the characters that match, as JSON does.
func escape(text string, matches func(rune) bool) string {
	var b strings.Builder
	for _, r := range text {
		if matches(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// safe keeps text's lines and tabs, and no other control.
func safe(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) bool { return r != '\n' && r != '\t' && steers(r) })
}

func oneLine(text string) string { return escape(text, steers) }

// safeJSON keeps compact JSON's meaning, because it has controls only inside strings.
func safeJSON(compact []byte) string { return oneLine(string(compact)) }

func words(items []string) string { return strings.Join(items, ", ") }

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

// shellWord quotes text for a POSIX shell, unless it is a plain path.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// showResult and showResults print what a call returned, unless that is an error.
func showResult[T any](o *output, fields func(T) []field) func(T, error) error {
	return func(thing T, err error) error {
		if err != nil {
			return err
		}
		return showOne(o, thing, fields)
	}
}

func showResults[T any](o *output, fields func(T) []field) func([]T, error) error {
	return func(things []T, err error) error {
		if err != nil {
			return err
		}
		return showAll(o, things, fields)
	}
}

// done reports a call that has no result.
func (o *output) done(err error, remark string) error {
	if err != nil {
		return err
	} else if o.json {
		return o.value(struct{}{})
	}
	o.note("%s", remark)
	return nil
}
