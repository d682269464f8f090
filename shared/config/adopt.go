package config

import (
	"cmp"
	"slices"
	"strings"
)

// Adopt returns a copy of a prepared agent in which what an upstream's card
// offers stands in for every option that is at its default. Nothing that is
// offered can loosen a rule.
//
// Offered skills that the agent does not list are added under its message rule,
// if it lists none at all or has `unlistedSkills: message`.
func (a *Agent) Adopt(offered *Agent) *Agent {
	agent, upstream := *a, *a.Upstream
	agent.Upstream = &upstream
	upstream.Streaming = cmp.Or(upstream.Streaming, offered.Upstream.Streaming)
	upstream.PushNotifications = cmp.Or(upstream.PushNotifications, offered.Upstream.PushNotifications)

	// What is declared at its default counts as left out.
	blank := Agent{ID: a.ID}
	blank.prepare(new(report))
	adoptText(&agent.Description, a.Name, offered.Description)
	adoptText(&agent.Name, blank.Name, offered.Name)
	adoptText(&agent.Version, blank.Version, offered.Version)
	adoptList(&agent.InputModes, blank.InputModes, usableModes(offered.InputModes))
	adoptList(&agent.OutputModes, blank.OutputModes, usableModes(offered.OutputModes))
	if a.Extensions == nil {
		agent.Extensions = offered.Extensions
	}

	agent.Skills = slices.Clone(a.Skills)
	open := a.Message != nil && (len(a.Skills) == 0 || a.UnlistedSkills == UnlistedMessage)
	for _, skill := range offered.Skills {
		blank := Skill{ID: skill.ID}
		blank.prepare(new(report))
		i := slices.IndexFunc(agent.Skills, func(s Skill) bool { return s.ID == skill.ID })
		if i < 0 && open {
			blank.Rule = *a.Message
			i, agent.Skills = len(agent.Skills), append(agent.Skills, blank)
		} else if i < 0 {
			continue
		}
		own := &agent.Skills[i]
		adoptText(&own.Description, own.Name, skill.Description)
		adoptText(&own.Name, blank.Name, skill.Name)
		adoptList(&own.Tags, blank.Tags, skill.Tags)
		adoptList(&own.Examples, nil, skill.Examples)
		if slices.Equal(a.InputModes, anyMode()) {
			adoptList(&own.InputModes, nil, usableModes(skill.InputModes))
		}
		adoptList(&own.OutputModes, nil, usableModes(skill.OutputModes))
	}
	return &agent
}

func adoptText(own *string, unset, offered string) {
	if *own == unset && strings.TrimSpace(offered) != "" {
		*own = offered
	}
}

func adoptList(own *[]string, unset, offered []string) {
	offered = slices.DeleteFunc(slices.Clone(offered), func(item string) bool { return item == "" })
	if slices.Equal(*own, unset) && len(offered) > 0 {
		*own = offered
	}
}

// usableModes returns nil unless every mode is a media type, or the "text" that
// many cards have for one.
func usableModes(modes []string) []string {
	modes = slices.Clone(modes)
	if i := slices.Index(modes, "text"); i >= 0 {
		modes[i] = "text/plain"
	}
	var r report
	if checkModes(&r, modes); len(r) > 0 {
		return nil
	}
	return modes
}
