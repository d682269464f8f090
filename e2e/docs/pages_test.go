// Package docs_test reads the manual and holds it to the product: it runs the
// commands, loads the configurations, compiles the Go and follows the links.
package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

// A page is a Markdown file, split into its fenced blocks and the rest.
type page struct {
	name, prose string
	blocks      []block
}

type block struct {
	page, language, text string
	line                 int // of the text's first line
}

func (b block) String() string { return fmt.Sprintf("%s:%d", b.page, b.line) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	must(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(root), pattern)
	must(t, err)
	return names
}

// captures returns the first group of every match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	p := page{name: name}
	var open *block
	for i, line := range slices.Collect(strings.Lines(read(t, name))) {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &block{page: name, language: language, line: i + 2}
		case fence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += line
		default:
			p.prose += line
		}
	}
	if open != nil {
		t.Fatalf("%v: the block is never closed", open)
	}
	return p
}

func pages(t *testing.T) (all []page) {
	t.Helper()
	for _, name := range slices.Concat(glob(t, "*.md"), glob(t, "docs/*.md")) {
		all = append(all, readPage(t, name))
	}
	return all
}

func (p page) blocksIn(language string) []block {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(b block) bool { return b.language != language })
}

func blocksIn(t *testing.T, language string) (all []block) {
	t.Helper()
	for _, p := range pages(t) {
		all = append(all, p.blocksIn(language)...)
	}
	if len(all) == 0 {
		t.Fatalf("the manual has no %s block", language)
	}
	return all
}

func TestEveryBlockIsOfAKindThatIsChecked(t *testing.T) {
	checked, pictures := []string{"sh", "go", "yaml", "cedar", "json"}, []string{"text", "mermaid"}
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if !slices.Contains(checked, b.language) && !slices.Contains(pictures, b.language) {
				t.Errorf("%v: no test reads a block marked %q; mark it as one of %q or %q, or add a test", b, b.language, checked, pictures)
			}
		}
	}
}
