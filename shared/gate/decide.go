package gate

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
	"github.com/a2agate/a2agate/shared/backend"
	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/policy"
)

// check settles whether the caller may reach what the request names, and use its skill.
func (x *exchange) check(ctx context.Context) (*found, error) {
	var (
		names   []string
		unnamed *a2a.Error
	)
	sends := x.request.Op.Sends()
	if sends {
		isSkill := func(id string) bool { return x.auth.Skill(id) != nil }
		if names, unnamed = x.request.SkillNames(isSkill); unnamed == nil && !x.hosted() {
			unnamed = x.request.Message.CheckSpelling(isSkill)
		}
	}
	if err := x.countOperation(ctx, names); err != nil {
		return nil, err
	}
	found, err := x.checkIDs(ctx)
	if err != nil {
		return nil, err
	}
	if found.task != nil {
		if x.task = x.request.TaskID; !sends {
			x.skill = found.task.Skill
		}
	}
	switch {
	case !sends:
		return found, nil
	case unnamed != nil:
		return nil, unnamed
	}
	refusal := x.decide(ctx, found.task, names)
	// Only its task can tell the skill of a follow-up that names none.
	if len(names) == 0 && found.task != nil {
		refusal = cmp.Or(x.countSkill(ctx, x.call.Skill), refusal)
	}
	return found, refusal
}

// decide settles which skill a message is for, and whether the caller may use it.
func (x *exchange) decide(ctx context.Context, task *backend.Task, names []string) error {
	req, call := &x.request, &x.call
	var verdict policy.Verdict
	if task != nil && (task.Skill != "" || !task.Claimable) {
		// A follow-up keeps its task's skill, even if that is none.
		names = append([]string{task.Skill}, names...)
	}
	names = slices.Compact(names)
	switch len(names) {
	case 0:
		verdict, call.Skill = x.auth.CanSend(ctx, call.Caller, "", req), x.agent.DefaultSkill
	case 1:
		verdict, call.Skill = x.auth.CanSend(ctx, call.Caller, names[0], req), names[0]
	default:
		verdict = policy.Verdict{Reason: policy.AmbiguousSkill, Message: "the request is for two skills, " +
			a2a.Quote(names[0]) + " and " + a2a.Quote(names[1]) + "; name one, and keep to a task's own skill"}
		if names[0] == "" {
			verdict.Message = "the task began with no skill, and this message names " + a2a.Quote(names[1]) + "; send it without the taskId"
		}
	}

	refusal := verdict.Refusal()
	switch {
	case refusal == nil:
		return x.checkInputModes()
	case verdict.Reason == policy.ConfirmationRequested && x.opts.Confirm != nil:
		x.toConfirm = verdict.Action
		return x.checkInputModes()
	case len(names) == 0 && x.agent.Message == nil && x.hosted():
		// There is nothing to run, so the task only says how to name a skill.
		x.declined = refusal
		return nil
	case x.agent.Refusals == config.RefuseWithTask && (task == nil || task.Claimable && len(names) < 2):
		// A task that is under way is not ended by a follow-up that was refused.
		if call.Refusal = refusal; len(names) == 0 {
			call.Skill = ""
		}
		return nil
	default:
		return refusal
	}
}

// admit does what accepting a message takes besides the backend's own work: it
// uses up the person's approval, and renews the conversation.
func (x *exchange) admit(ctx context.Context, f *found) error {
	if x.toConfirm != "" {
		err := x.call.Cleared()
		if err != nil {
			return err
		}
		err = x.opts.Confirm(ctx, &x.call, x.toConfirm)
		refusal, _ := errors.AsType[*a2a.Error](err)
		asTask := refusal != nil && x.agent.Refusals == config.RefuseWithTask && (refusal.Code == a2a.ConfirmationRequested ||
			refusal.Code == a2a.AccessDenied && (f.task == nil || f.task.Claimable))
		if asTask {
			x.call.Refusal = refusal
		} else if err != nil {
			return err
		}
	}
	return x.keepConversation(ctx, f)
}

func (x *exchange) checkInputModes() error {
	modes, who := x.agent.InputModes, x.agent.ID
	if skill := x.auth.Skill(x.call.Skill); skill != nil && len(skill.InputModes) > 0 {
		modes, who = skill.InputModes, skill.ID
	}
	for i, part := range x.request.Message.Parts {
		given := part.Type()
		accepts := func(mode string) bool {
			mode, _, _ = strings.Cut(strings.ToLower(mode), ";")
			matched, _ := path.Match(strings.TrimSpace(mode), given)
			return matched || mode == "*/*"
		}
		// A part that only names the skill is addressed to the gate.
		if !slices.ContainsFunc(modes, accepts) && !part.OnlyNames(x.call.Skill) {
			return a2a.Errorf(a2a.ContentTypeNotSupported, "message.parts[%d] is %s, but %s takes %s",
				i, a2a.Quote(given), who, strings.Join(modes, ", "))
		}
	}
	return nil
}
