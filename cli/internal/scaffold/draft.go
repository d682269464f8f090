package scaffold

import (
	"embed"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/a2agate/a2agate/shared/config"
)

//go:embed templates
var templates embed.FS

func render(name string, data any) (string, error) {
	parsed, err := template.New(name+".tmpl").Funcs(template.FuncMap{"quote": quote}).ParseFS(templates, "templates/"+name+".tmpl")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = parsed.Execute(&text, data)
	return text.String(), err
}

// quote makes a card's text one YAML string, on one line, that reads no variable.
// Go's escapes are all YAML's too.
func quote(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }

// draft replaces the sample agent with rules for an upstream. Only ids that the
// configuration accepts reach the policy, and those need no escaping.
func draft(upstream *config.Agent, files map[string]string) (err error) {
	data := struct {
		ID             string
		Agent          *config.Agent
		Skills, Others []config.Skill
	}{ID: slug(upstream.Name), Agent: upstream}
	if data.ID == "iam" {
		data.ID = "iam-agent" // iam:* are the administrators' actions
	}
	for _, skill := range upstream.Skills {
		probe := config.Agent{ID: data.ID, Sponsor: "nobody", Skills: []config.Skill{{ID: skill.ID}}}
		if probe.Prepare() == nil {
			data.Skills = append(data.Skills, skill)
		} else {
			data.Others = append(data.Others, skill)
		}
	}
	for _, name := range []string{"gate.yaml", "policy.cedar", "skills.go"} {
		if files["agent/"+name], err = render(name, data); err != nil {
			return err
		}
	}
	// The user pool defines the sample's two scopes, and the draft has one.
	stack := regexp.MustCompile(`(?m)^.*ScopeName: tickets,.*\n|, !Sub "\$\{Scopes\}/tickets"`).ReplaceAllString(files["template.yaml"], "")
	files["template.yaml"] = strings.NewReplacer("ScopeName: triage", "ScopeName: "+quote(data.ID), "triage", data.ID).Replace(stack)
	return nil
}
