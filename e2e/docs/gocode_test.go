package docs_test

import (
	"encoding/json/v2"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// importable lists the packages that a block may use without importing them.
const importable = `context errors log net/http testing github.com/a2aproject/a2a-go/v2/a2asrv
	~/agent ~/shared/a2a ~/shared/app ~/shared/app/gatetest ~/shared/app/middleware ~/shared/card ~/shared/config
	~/shared/delegation ~/shared/hosted ~/shared/iam/iamapi ~/shared/identity ~/shared/keys ~/shared/platform/table ~/shared/policy`

// given declares what a page's blocks leave to the reader.
func given(page string) string {
	return map[string]string{
		"README.md":         "type escalation struct{ Ticket, Priority string }; type escalated struct{ escalation; By string }",
		"docs/decisions.md": "var project app.Project",
		"docs/library.md": "var (executor a2asrv.AgentExecutor; issuers []config.Issuer; policies *policy.Policies; " +
			"cardJSON []byte; rules config.Agent; resolve identity.Resolver)",
		"docs/skills.md": "var t *testing.T",
		"docs/tasks.md":  "var build func(context.Context, *hosted.Call, hosted.None) (string, error)",
		"docs/verifying.md": "var (ctx context.Context; trusted map[string]keys.Source; bearer string; " +
			"signCard func(context.Context) ([]byte, error))",
	}[page]
}

// program puts a block in the first frame in which it parses.
func program(t *testing.T, b block) string {
	t.Helper()
	text := "\n//line " + b.String() + "\n" + b.text
	for _, frame := range []string{"%s", "func _() {%s//used\n}", "type _ interface {%s}", "var _ = hosted.Skills{%s}"} {
		body := given(b.page) + "\n" + fmt.Sprintf(frame, text)
		file, err := parser.ParseFile(token.NewFileSet(), "", "package example\n"+body, parser.SkipObjectResolution)
		if err == nil {
			return "package example\n" + imports(file) + strings.Replace(body, "//used", uses(file), 1)
		}
	}
	t.Fatalf("%v is not declarations, statements, methods or skills", b)
	return ""
}

func imports(file *ast.File) (lines string) {
	qualifiers := map[string]bool{}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			qualifiers[fmt.Sprint(selector.X)] = true
		}
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(importable, "~", "github.com/a2agate/a2agate")) {
		if qualifiers[path.Base(name)] {
			lines += fmt.Sprintf("import %q\n", name)
		}
	}
	return lines
}

// uses reads each variable that a block of statements defines, as the reader's code would.
func uses(file *ast.File) (lines string) {
	if frame, ok := file.Decls[len(file.Decls)-1].(*ast.FuncDecl); ok {
		for _, statement := range frame.Body.List {
			if assign, ok := statement.(*ast.AssignStmt); ok && assign.Tok == token.DEFINE {
				for _, name := range assign.Lhs {
					lines += fmt.Sprintf("_ = %s\n", name)
				}
			}
		}
	}
	return lines
}

// Each block is a package of this module, which exists only in the build's overlay.
func TestGoBlocksCompile(t *testing.T) {
	t.Parallel()
	dir, replace := t.TempDir(), map[string]string{}
	overlay := filepath.Join(dir, "overlay.json")
	args := []string{"build", "-overlay", overlay}
	for i, b := range blocksIn(t, "go") {
		name := fmt.Sprint("block", i)
		replace[name+"/block.go"], args = filepath.Join(dir, name), append(args, "./"+name)
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(program(t, b)), 0o600))
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(t, err)
	must(t, os.WriteFile(overlay, text, 0o600))
	if out, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
