package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/sumdb/dirhash"
)

// Module is a2agate's module path.
const Module = "github.com/a2agate/a2agate"

// A Library is the a2agate that a project builds against: a version with its
// checksum, or a checkout.
type Library struct {
	Version string `json:"version,omitempty"`
	Sum     string `json:"-"`
	Dir     string `json:"dir,omitempty"`
}

// FindLibrary returns the checkout at source, or with none what this program was built from.
func FindLibrary(source string) (Library, error) {
	if source == "" {
		// Only a module that was downloaded has a checksum. A checkout's version may exist nowhere else.
		if build, ok := debug.ReadBuildInfo(); ok {
			for _, m := range append(build.Deps, &build.Main) {
				if m.Path == Module && m.Sum != "" && m.Replace == nil {
					return Library{Version: m.Version, Sum: m.Sum}, nil
				}
			}
		}
		_, thisFile, _, _ := runtime.Caller(0)
		if !filepath.IsAbs(thisFile) {
			return Library{}, errors.New("this command was built from a checkout, with -trimpath; name that checkout with --source")
		}
		source = filepath.Join(thisFile, "../../../..")
	}
	text, err := os.ReadFile(filepath.Join(source, "go.mod"))
	if err != nil || modfile.ModulePath(text) != Module {
		return Library{}, fmt.Errorf("%s is not a checkout of %s; name one with --source", source, Module)
	}
	dir, err := filepath.Abs(source)
	return Library{Dir: dir}, err
}

// require turns a2agate's go.mod and go.sum into a project's. They stay
// complete, so the project builds with no `go mod tidy`.
func (l Library) require(module string, files map[string]string) error {
	own := files["go.mod"]
	mod, err := modfile.Parse("go.mod", []byte(own), nil)
	if err != nil {
		return err
	}
	direct := &modfile.Require{}
	direct.Mod.Path, direct.Mod.Version = Module, cmp.Or(l.Version, "v0.0.0")
	wanted := []*modfile.Require{direct}
	for _, required := range mod.Require {
		wanted = append(wanted, &modfile.Require{Mod: required.Mod, Indirect: true})
	}
	project := new(modfile.File)
	if err := errors.Join(project.AddModuleStmt(module), project.AddGoStmt(mod.Go.Version)); err != nil {
		return err
	}
	project.SetRequireSeparateIndirect(wanted)
	if l.Dir != "" {
		err = project.AddReplace(Module, "", l.Dir, "")
	} else {
		var sum string
		sum, err = dirhash.Hash1([]string{"go.mod"}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(own)), nil })
		files["go.sum"] += fmt.Sprintf("%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", Module, l.Version, l.Sum, sum)
	}
	files["go.mod"] = string(modfile.Format(project.Syntax))
	return err
}
