package gateyaml

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

type kind int

const (
	null kind = iota
	scalar
	sequence
	mapping
)

// A node is YAML with aliases and merge keys resolved. Scalars keep the text
// that was written, so 1.10 and 007 do not change on the way to a string.
type node struct {
	kind    kind
	line    int
	text    string
	items   []*node
	entries []entry
}

type entry struct {
	key   string
	line  int
	value *node
}

// parse returns the file's one document, or nil after reporting why not.
func parse(text string, r *report) *node {
	file, err := parser.ParseBytes([]byte(text), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		reportSyntax(text, err, r)
		return nil
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			r.atLine(doc.Body.GetToken().Position.Line, "a second YAML document starts here; remove the --- above and keep one")
			return nil
		}
		body = doc.Body
	}
	if body == nil {
		r.atLine(1, "the file is empty; it needs organization and agents")
		return nil
	}
	return (&resolver{report: r, anchors: map[string]*node{}}).node(body)
}

// reportSyntax names the causes that the parser's own message hides.
func reportSyntax(text string, err error, r *report) {
	line, message := 1, err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
	}
	r.atLine(line, "invalid YAML: %s; check the indentation, and quote a value that holds \": \" or starts with a symbol", message)
	for _, cause := range []struct{ pattern, advice string }{
		{`(?m)^ *\t[ \t]*[^#\s]`, "this line is indented with a tab; indent with spaces"},
		{`(?m)^[^#\n]*\x{a0}`, "this line holds a no-break space (U+00A0); use an ordinary space"},
		{`(?m)^[^#\n]*[:\[,-] *[“”„‘’]`, `this line holds curly quotes; use straight quotes (")`},
		{`(?m)^[^#\n"']*[\[{][^\n"']*\$\{`, `inside [ ] or { }, put a variable in quotes: "${NAME}"`},
	} {
		if at := regexp.MustCompile(cause.pattern).FindStringIndex(text); at != nil {
			r.atLine(1+strings.Count(text[:at[0]], "\n"), "%s", cause.advice)
		}
	}
}

type resolver struct {
	*report
	anchors map[string]*node
}

func (r *resolver) node(from ast.Node) *node {
	n := &node{line: from.GetToken().Position.Line}
	switch from := from.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		// Registered after its value, so that an alias cannot form a cycle.
		n = r.node(from.Value)
		r.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if anchor, ok := r.anchors[name]; ok {
			return anchor
		}
		r.atLine(n.line, "*%s names no anchor above it; define &%s first, or quote the value", name, name)
	case *ast.TagNode:
		if from.Start.Value != "!!str" {
			r.atLine(n.line, "the tag %s is not supported; write the value, or ${NAME} to read the environment", from.Start.Value)
		}
		return r.node(from.Value)
	case *ast.MappingKeyNode:
		return r.node(from.Value)
	case *ast.SequenceNode:
		n.kind = sequence
		for _, item := range from.Values {
			n.items = append(n.items, r.node(item))
		}
	case *ast.MappingNode:
		n.kind, n.entries = mapping, r.entries(from.Values)
	case *ast.LiteralNode:
		n.kind, n.text = scalar, strings.TrimRight(from.Value.Value, "\n")
	default:
		n.kind, n.text = scalar, r.scalar(from.GetToken())
	}
	return n
}

func (r *resolver) scalar(t *token.Token) string {
	if t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType {
		return t.Value
	}
	text := strings.TrimSpace(t.Value)
	if strings.IndexAny(text, "“”„‘’") == 0 {
		r.atLine(t.Position.Line, `%s starts with a curly quote; use straight quotes (")`, text)
	}
	return text
}

// entries returns a mapping's own entries, then those it merges and does not override.
func (r *resolver) entries(pairs []*ast.MappingValueNode) []entry {
	var entries []entry
	var merged []*node
	lines := make(map[string]int, len(pairs))
	for _, pair := range pairs {
		key, value := r.node(pair.Key), r.node(pair.Value)
		first, repeated := lines[key.text]
		switch {
		case pair.Key.IsMergeKey() && value.kind == sequence:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case repeated:
			r.atLine(key.line, "duplicate key %q, first given on line %d; keep one", key.text, first)
		default:
			lines[key.text] = key.line
			entries = append(entries, entry{key.text, key.line, value})
		}
	}
	for _, source := range merged {
		if source.kind != mapping {
			r.atLine(source.line, "<< merges keys and values; give it an alias of a mapping")
		}
		for _, e := range source.entries {
			if _, overridden := lines[e.key]; !overridden {
				lines[e.key] = e.line
				entries = append(entries, e)
			}
		}
	}
	return entries
}
