package differential_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
)

// A generator writes requests, now and then in a way that parsers could disagree about.
type generator struct {
	*rand.Rand
	old bool
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) maybe(member string) string { return g.pick(member, "") }

func (g generator) either(current, old string) string {
	if g.old {
		return old
	}
	return current
}

func (g generator) id() string {
	n := fmt.Sprint(g.IntN(1000))
	if g.IntN(30) == 0 {
		return g.pick("null", n, `["`+n+`"]`, `""`, "true", `"\ud800"`, `{"toString":"`+n+`"}`)
	}
	return `"` + g.pick("", "", "", " ", "tasks/", `\u0061`, `\u0000`, "é", `\ud83d\ude00`, `\"`, "%2F", "\u2028") + n + g.pick("", "", "", " ", "/configs/1") + `"`
}

var capital = regexp.MustCompile(`[A-Z]`)

func (g generator) misspell(name string) string {
	return g.pick(
		strings.ToLower(capital.ReplaceAllString(name, "_$0")), strings.ToLower(capital.ReplaceAllString(name, "-$0")),
		strings.ToUpper(name), strings.ToLower(name), strings.Replace(name, "s", "ſ", 1), strings.Replace(name, "k", "\u212a", 1),
		strings.Replace(name, "I", "İ", 1), fmt.Sprintf(`\u%04x%s`, name[0], name[1:]), name+" ", name+`\u0000`, "_"+name, name,
	)
}

// member gives a name its value, and sometimes another spelling of it another value.
func (g generator) member(name string, value func() string) string {
	plain, odd := `"`+name+`":`+value(), `"`+g.misspell(name)+`":`+value()
	if g.IntN(12) > 0 {
		return plain
	}
	return g.pick(odd, odd, plain+","+odd, odd+","+plain, `"__proto__":{`+plain+`}`)
}

func (g generator) object(members ...string) string {
	g.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + strings.Join(strings.FieldsFunc(strings.Join(members, "\n"), func(r rune) bool { return r == '\n' }), ",") + "}"
}

func (g generator) skill() string { return g.pick(`"pay"`, `"read"`, `"p\u0061y"`, `"Pay"`, `"pay "`) }

func (g generator) metadata() string { return g.object(g.maybe(g.member("skillId", g.skill))) }

func (g generator) part() string {
	named := func() string { return g.object(g.member("skill", g.skill)) }
	wrapped := `"data":{"value":` + named() + `},"metadata":{"data_part_compat":true}`
	content := g.pick(g.member("text", g.skill), g.member("data", named), g.member("data", g.skill), wrapped)
	kind := `"kind":"data"`
	if strings.Contains(content, `"text"`) {
		kind = `"kind":"text"`
	}
	return g.object(content, g.either(g.pick("", "", "", kind, `"kind":"text"`), kind))
}

func (g generator) message() string {
	return g.object(`"messageId":"m"`, g.either(`"role":"ROLE_USER"`, `"role":"user","kind":"message"`),
		g.member("parts", func() string { return "[" + g.part() + g.maybe(","+g.part()) + "]" }),
		g.maybe(g.member("taskId", g.id)), g.maybe(g.member("contextId", g.id)), g.maybe(g.member("metadata", g.metadata)),
		g.maybe(g.member("referenceTaskIds", func() string { return "[" + g.id() + "," + g.id() + "]" })))
}

func (g generator) url() string {
	return g.member("url", func() string { return fmt.Sprintf(`"https://hooks.example/%d"`, g.IntN(1000)) })
}

func (g generator) params(op a2a.Op) string {
	push := func() string { return g.object(g.url()) }
	// Each may also carry what only another operation, or the other version, reads.
	stray := g.pick("", "", "", "", "", "", `"name":"tasks/other"`, `"parent":"tasks/other"`, `"request":`+g.message(), `"config":`+push(), `"contextId":"other"`)
	switch op {
	case a2a.SendMessage, a2a.SendStreamingMessage:
		return g.object(stray, g.member("message", g.message), g.maybe(g.member("metadata", g.metadata)), g.maybe(g.member("configuration", func() string {
			return g.object(g.member(g.pick("taskPushNotificationConfig", "pushNotificationConfig"), push))
		})))
	case a2a.CreatePushConfig:
		return g.object(stray, g.member("taskId", g.id), g.either(g.url(), g.member("pushNotificationConfig", push)))
	case a2a.GetPushConfig, a2a.DeletePushConfig:
		return g.object(stray, g.member(g.either("taskId", "id"), g.id), g.member(g.either("id", "pushNotificationConfigId"), g.id))
	case a2a.ListPushConfigs:
		return g.object(stray, g.member(g.either("taskId", "id"), g.id))
	default:
		return g.object(stray, g.member("id", g.id))
	}
}

func request(seed uint64) string {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), old: seed%2 == 0}
	op := forwarded()[g.IntN(len(forwarded()))]
	if g.IntN(2) == 0 {
		op = a2a.SendMessage
	}
	method := g.either(op.Method(a2a.V1), op.Method(a2a.V03))
	if g.IntN(10) == 0 {
		method = g.pick(g.misspell(method), "custom/"+method, method+"2", "custom")
	}
	return g.object(`"jsonrpc":"2.0"`, `"id":1`, g.member("method", func() string { return `"` + method + `"` }),
		g.member("params", func() string { return g.params(op) }))
}
