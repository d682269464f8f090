// Package scaffold makes a user's project out of this repository's own files.
package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"go/format"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/a2agate/a2agate"
	"github.com/a2agate/a2agate/shared/config"
)

// A Project is what to make.
type Project struct {
	// Name names the stack, and the module unless Module does.
	Name, Module string
	Library      Library
	// Upstream, if set, replaces the sample agent.
	Upstream *config.Agent
}

// Files returns the project's files by their paths.
func (p Project) Files() (map[string]string, error) {
	name := slug(p.Name)
	path := cmp.Or(p.Module, "example.com/"+name)
	if err := module.CheckImportPath(path); err != nil || path == Module {
		return nil, fmt.Errorf("%q cannot be the module's path; write it like github.com/acme/agents", path)
	}
	files, starter := map[string]string{}, a2agate.Starter()
	err := fs.WalkDir(starter, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(starter, file)
		files[file] = strings.ReplaceAll(string(content), `"`+Module+`/agent"`, `"`+path+`/agent"`)
		return err
	})
	if err != nil {
		return nil, err
	}
	files["Makefile"] = ownTargets(files["Makefile"])
	files["samconfig.toml"] = strings.ReplaceAll(files["samconfig.toml"], `"a2agate"`, `"`+name+`"`)
	files["cmd/a2agate/main.go"] = strings.Replace(files["cmd/a2agate/main.go"], "the sample agent", "this project's agents", 1)
	if files["README.md"], err = render("README.md", struct {
		Project
		Stack string
	}{p, name}); err != nil {
		return nil, err
	}
	if p.Upstream != nil {
		if err := draft(p.Upstream, files); err != nil {
			return nil, err
		}
	}
	for file, content := range files {
		// The new import path may sort elsewhere.
		if sorted, err := format.Source([]byte(content)); err == nil && strings.HasSuffix(file, ".go") {
			files[file] = string(sorted)
		}
	}
	return files, p.Library.require(path, files)
}

// slug makes a name fit for a stack, an agent's id and a scope.
func slug(name string) string {
	name = regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-")
	name = strings.TrimLeft(name, "-0123456789")
	return cmp.Or(strings.TrimRight(name[:min(len(name), 32)], "-"), "agent")
}

// ownTargets drops the Makefile's paragraphs that need folders which a project lacks.
func ownTargets(makefile string) string {
	foreign := regexp.MustCompile(`\./(e2e|examples|bench)\b|\be2e/|\bdocs/`)
	kept := strings.Join(slices.DeleteFunc(strings.Split(makefile, "\n\n"), foreign.MatchString), "\n\n")
	kept = regexp.MustCompile(`(?m)^\.PHONY:.*`).ReplaceAllStringFunc(kept, func(line string) string {
		return strings.Join(slices.DeleteFunc(strings.Fields(line), func(target string) bool {
			return target != ".PHONY:" && !strings.Contains(kept, "\n"+target+":")
		}), " ")
	})
	return strings.ReplaceAll(strings.TrimRight(kept, "\n"), "the sample agent", "the agents") + "\n"
}

// Write writes files under dir, or nothing if any of them exists.
func Write(dir string, files map[string]string) error {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; choose a new folder", filepath.Join(dir, name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(files[name])
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
