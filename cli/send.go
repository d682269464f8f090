package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"io"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
)

type sendCommand struct {
	Text      []string `arg:"" optional:"" help:"The message; - reads it from standard input."`
	Skill     string   `help:"The skill to use." placeholder:"ID"`
	Params    string   `help:"The skill's parameters, as a JSON object." placeholder:"JSON"`
	File      []string `help:"A file to attach." sep:"none" placeholder:"FILE"`
	Task      string   `help:"Continue this task." placeholder:"ID"`
	Context   string   `help:"Continue this conversation." placeholder:"ID"`
	Extension []string `help:"An A2A extension to use." placeholder:"URI"`
	NoWait    bool     `help:"Print the task's id at once, and leave it running."`
	agentFlags
}

func (*sendCommand) Help() string {
	return `The answer goes to standard output, and the task's progress to standard error.

    a2agate send --as alice --group support Hello
    a2agate send --skill text/count --params '{"to": 5, "delayMs": 300}'
    a2agate send --task ID --params '{"priority": "high"}'
    a2agate send --file report.pdf --no-wait Summarise this`
}

func (c *sendCommand) Run(ctx context.Context, out *output) error {
	message, err := c.message()
	if err != nil {
		return err
	}
	agent, err := c.dial(ctx)
	if err != nil {
		return err
	}
	request := &a2a.Request{Op: a2a.SendMessage, Message: message, ReturnImmediately: c.NoWait, Extensions: c.Extension}
	view := &taskView{out: out}
	if c.NoWait {
		result, err := agent.call(ctx, request)
		if err != nil {
			return err
		} else if task, ok := result.(*a2a.Task); ok && !out.json {
			out.line("%s", task.ID)
			view.id, view.status = task.ID, task.Status
		} else if err := view.show(result); err != nil {
			return err
		}
		return view.outcome()
	}
	if agent.card.Capabilities.Streaming {
		request.Op = a2a.SendStreamingMessage
	}
	view.continued = c.Task != ""
	return view.follow(agent.answers(ctx, request))
}

func (c *sendCommand) message() (*a2a.Message, error) {
	text := strings.Join(c.Text, " ")
	if text == "-" {
		piped, err := io.ReadAll(os.Stdin)
		if err != nil {
			return nil, err
		}
		text = string(piped)
	}
	message, err := newMessage(text, c.Skill, c.Params)
	if err != nil {
		return nil, err
	}
	message.TaskID, message.ContextID = c.Task, c.Context
	for _, path := range c.File {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, &exit{exitUsage, err}
		}
		mediaType := cmp.Or(mime.TypeByExtension(filepath.Ext(path)), "application/octet-stream")
		message.Parts = append(message.Parts, a2a.File(filepath.Base(path), mediaType, content))
	}
	if len(message.Parts) == 0 && c.Skill == "" {
		return nil, exitf(exitUsage, "there is nothing to send; give a text, --skill, --params or --file")
	} else if len(message.Parts) == 0 {
		message.Parts = []a2a.Part{a2a.Text(c.Skill)}
	}
	return message, nil
}

func newMessage(text, skill, params string) (*a2a.Message, error) {
	message := &a2a.Message{ID: rand.Text(), Role: a2a.RoleUser, Metadata: naming(skill)}
	if text != "" {
		message.Parts = append(message.Parts, a2a.Text(text))
	}
	if params != "" {
		part, err := a2a.Data(jsontext.Value(params))
		if err != nil || jsontext.Value(params).Kind() != '{' {
			return nil, exitf(exitUsage, `the parameters must be a JSON object, such as '{"to": 3}'`)
		}
		message.Parts = append(message.Parts, part)
	}
	return message, nil
}

// naming returns the metadata that names a skill, or nil for none.
func naming(skill string) jsontext.Value {
	if skill == "" {
		return nil
	}
	return a2a.WithMember(nil, a2a.SkillIDKey, a2a.Text(skill).JSON())
}
