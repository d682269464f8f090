// Package agent is all that you edit: gate.yaml says what is served and to whom,
// policy.cedar who may do what, and skills.go holds the code. Every function
// embeds all three.
package agent

import (
	"embed"

	"github.com/a2agate/a2agate/shared/app"
)

//go:embed gate.yaml *.cedar
var files embed.FS

// Project returns what the functions and the local server serve.
func Project() app.Project {
	return app.Project{Files: files, Skills: skills()}
}
