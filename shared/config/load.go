package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"unicode/utf8"
)

// Load reads the file name and the policy file that it points to. getenv
// resolves ${NAME} in values; pass [os.LookupEnv]. The error lists every
// problem found, one a line, each starting with file:line.
func Load(files fs.FS, name string, getenv func(string) (string, bool)) (*Config, error) {
	raw, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	r := &report{file: name, lines: map[any]int{}, unreadable: map[any]bool{}}
	text, line, err := plainText(raw)
	if err != nil {
		r.atLine(line, "%v", err)
		return nil, r.err()
	}
	root := parse(string(text), r)
	if root == nil {
		return nil, r.err()
	}
	c := new(Config)
	d := decoder{report: r, getenv: getenv}
	d.value(root, reflect.ValueOf(c).Elem(), "the file", root.line)
	if d.values <= maxValues && root.kind == mapping {
		c.prepare(r)
		c.readPolicy(files, path.Dir(name), r)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// Prepare fills in the defaults of an Agent built in Go and validates it, as
// [Load] does for the agents of a file. Calling it again changes nothing.
func (a *Agent) Prepare() error {
	r := new(report)
	a.prepare(r)
	if err := r.err(); err != nil {
		return fmt.Errorf("agent %q: %w", a.ID, err)
	}
	return nil
}

func (c *Config) readPolicy(files fs.FS, dir string, r *report) {
	if c.Policy == "" {
		return
	}
	name := path.Join(dir, c.Policy)
	if path.IsAbs(c.Policy) || !fs.ValidPath(name) {
		r.at(&c.Policy, "policy %q is outside the configuration's folder; move it there and give a relative path", c.Policy)
		return
	}
	raw, err := fs.ReadFile(files, name)
	if err != nil {
		r.at(&c.Policy, "cannot read the policy: %v; give its path relative to this file, with forward slashes", err)
		return
	}
	var line int
	if c.PolicyText, line, err = plainText(raw); err != nil {
		r.at(&c.Policy, "%s:%d: %v", name, line, err)
	}
}

// plainText returns a file as UTF-8 with LF line ends and no byte-order mark,
// or the line at which it is not UTF-8.
func plainText(raw []byte) (text []byte, line int, err error) {
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) || bytes.IndexByte(raw, 0) >= 0 {
		return nil, 1, errors.New("the file is UTF-16 or holds NUL bytes; save it as UTF-8")
	}
	text = bytes.TrimPrefix(raw, []byte("\ufeff"))
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	for content := range bytes.Lines(text) {
		line++
		if !utf8.Valid(content) {
			return nil, line, errors.New("the file's encoding is not UTF-8; save it as UTF-8")
		}
	}
	return text, 0, nil
}

// A report collects problems. Options are identified by their address, so that
// validation finds a line without knowing about YAML.
type report struct {
	file  string
	lines map[any]int
	// unreadable holds options that did not decode, whose zero value would
	// only cause a second, misleading problem.
	unreadable map[any]bool
	problems   []problem
}

type problem struct {
	line int
	text string
}

// at reports a problem with the option that the pointer option addresses.
func (r *report) at(option any, format string, args ...any) {
	if !r.unreadable[option] {
		r.atLine(r.lines[option], format, args...)
	}
}

func (r *report) atLine(line int, format string, args ...any) {
	r.problems = append(r.problems, problem{line, fmt.Sprintf(format, args...)})
}

func (r *report) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	seen := map[problem]bool{} // an alias repeats its anchor's problems
	for _, p := range r.problems {
		if seen[p] {
			continue
		}
		seen[p] = true
		if r.file != "" {
			p.text = fmt.Sprintf("%s:%d: %s", r.file, p.line, p.text)
		}
		errs = append(errs, errors.New(p.text))
	}
	return errors.Join(errs...)
}
