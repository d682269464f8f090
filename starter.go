// Package a2agate holds the files that a new project starts from. To serve
// agents, see [github.com/a2agate/a2agate/shared/app]; for the command,
// [github.com/a2agate/a2agate/cli].
package a2agate

import (
	"embed"
	"io/fs"
)

//go:embed .gitignore Makefile gate.schema.json go.mod go.sum samconfig.toml template.yaml
//go:embed agent/agent.go agent/gate.yaml agent/policy.cedar agent/skills.go
//go:embed cmd/a2agate/main.go events functions/*/main.go
var starter embed.FS

// Starter returns this repository's own copies of the files that `a2agate init` writes.
func Starter() fs.FS { return starter }
