// Package gateyaml reads gate.yaml. It stands apart from [config] so that a
// program that builds its options in Go, or only verifies, links no YAML parser.
package gateyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"unicode/utf8"

	"github.com/a2agate/a2agate/shared/config"
)

// Load reads the file name and the policy file that it points to. getenv
// resolves ${NAME} in values; pass [os.LookupEnv]. The error lists every
// problem found, one a line, each starting with file:line. Without one, the
// configuration is valid and has every default filled in.
func Load(files fs.FS, name string, getenv func(string) (string, bool)) (*config.Config, error) {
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
	c := new(config.Config)
	d := decoder{report: r, getenv: getenv}
	d.value(root, reflect.ValueOf(c).Elem(), "the file", root.line)
	if d.values <= maxValues && root.kind == mapping {
		for _, p := range c.Prepare() {
			r.add(p)
		}
		readPolicy(c, files, path.Dir(name), r)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func readPolicy(c *config.Config, files fs.FS, dir string, r *report) {
	if c.Policy == "" {
		return
	}
	name, at := path.Join(dir, c.Policy), r.lines[&c.Policy]
	if path.IsAbs(c.Policy) || !fs.ValidPath(name) {
		r.atLine(at, "policy %q is outside the configuration's folder; move it there and give a relative path", c.Policy)
		return
	}
	raw, err := fs.ReadFile(files, name)
	if err != nil {
		r.atLine(at, "cannot read the policy: %v; give its path relative to this file, with forward slashes", err)
		return
	}
	var line int
	if c.PolicyText, line, err = plainText(raw); err != nil {
		r.atLine(at, "%s:%d: %v", name, line, err)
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
