package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completeWord is what the scripts call, with the words before the cursor's.
const completeWord = "__complete"

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return `Put the line for your shell in its start-up file:

    eval "$(a2agate completion bash)"
    eval "$(a2agate completion zsh)"      # after compinit
    a2agate completion fish | source`
}

func (c *completionCommand) Run(out *output) error {
	out.line(map[string]string{
		"bash": `_a2agate() {
  COMPREPLY=($(compgen -W "$(a2agate %s "${COMP_WORDS[@]:1:COMP_CWORD-1}")" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _a2agate a2agate`,
		"zsh": `_a2agate() {
  local -a choices
  choices=(${(f)"$(a2agate %s ${words[2,CURRENT-1]})"})
  compadd -a choices || _files
}
compdef _a2agate a2agate`,
		"fish": `complete -c a2agate -a '(a2agate %s (commandline -opc)[2..])'`,
	}[c.Shell], completeWord)
	return nil
}

// complete prints what may follow the typed words. Where a flag's value is due it
// prints nothing, and the shell offers files.
func complete(out *output, node *kong.Node, typed []string) {
	for _, word := range typed {
		if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			node = node.Children[i]
		}
	}
	var choices []string
	for _, child := range node.Children {
		choices = append(choices, child.Name)
	}
	for _, arg := range node.Positional {
		if arg.Enum != "" {
			choices = append(choices, arg.EnumSlice()...)
		}
	}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if len(typed) > 0 && typed[len(typed)-1] == "--"+flag.Name && !flag.IsBool() {
			return
		}
		choices = append(choices, "--"+flag.Name)
	}
	out.line(strings.Join(choices, "\n"))
}
