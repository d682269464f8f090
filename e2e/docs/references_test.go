package docs_test

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// anchors returns the fragments that GitHub makes of a page's headings.
func (p page) anchors() (all []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range captures(`(?m)^#+ (.*)`, p.prose) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return all
}

func TestRelativeLinksResolve(t *testing.T) {
	for _, p := range pages(t) {
		for _, link := range captures(`\]\(([^):]+)\)`, p.prose) {
			file, anchor, _ := strings.Cut(link, "#")
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", p.name, link)
			}
		}
	}
}

func TestTheREADMELinksToEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, name := range glob(t, "docs/*.md") {
		if !strings.Contains(readme, "("+name+")") {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}

// testsUnder returns the names of the tests and examples in a folder and below it.
func testsUnder(t *testing.T, dir string) (names []string) {
	t.Helper()
	must(t, fs.WalkDir(os.DirFS(root), dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules":
			return fs.SkipDir
		case strings.HasSuffix(name, "_test.go"):
			names = append(names, captures(`(?m)^func ((?:Test|Example|Fuzz)\w+)\(`, read(t, name))...)
		}
		return nil
	}))
	return names
}

func TestEveryRowOfTheMigrationTablesNamesATestThatExists(t *testing.T) {
	tests := slices.Concat(testsUnder(t, "e2e"), testsUnder(t, "shared"))
	cells := captures(`(?m)^\|.*\| ([^|]+) \|$`, read(t, "docs/migrating.md"))
	if len(cells) == 0 {
		t.Fatal("the page has no table")
	}
	for _, cell := range cells {
		for name := range strings.SplitSeq(cell, ", ") {
			if cell != "Shown by" && !slices.Contains(tests, strings.Trim(name, "`")) {
				t.Errorf("there is no test %s", name)
			}
		}
	}
}

// templateKeys returns the names in one section of template.yaml.
func templateKeys(t *testing.T, section string) []string {
	t.Helper()
	body := captures(`(?m)^`+section+`:\n((?:[ #].*\n|\n)+)`, read(t, "template.yaml"))
	if len(body) != 1 {
		t.Fatalf("template.yaml has no section %s", section)
	}
	return captures(`(?m)^  (\w+):`, body[0])
}

func TestTheDeployPageListsTheTemplatesParametersAndOutputs(t *testing.T) {
	for _, section := range []string{"Parameters", "Outputs"} {
		_, text, _ := strings.Cut(read(t, "docs/deploy.md"), "\n## "+section+"\n")
		text, _, _ = strings.Cut(text, "\n## ")
		listed := captures("`(\\w+)`", strings.Join(captures(`(?m)^\|([^|]+)\|`, text), ""))
		declared := templateKeys(t, section)
		slices.Sort(listed)
		if slices.Sort(declared); !slices.Equal(listed, declared) {
			t.Errorf("%s:\n the page lists %q\nthe template has %q", section, listed, declared)
		}
	}
}
