package upstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/a2agate/a2agate/shared/a2a"
)

// The upstream sees only the gate, so a push configuration's id says whose it is:
// an administrator's starts with guestPrefix and that administrator's digest, and
// every other is the task owner's.
const guestPrefix = "gate-admin-"

func checkPushID(id string) error {
	if strings.HasPrefix(id, guestPrefix) {
		return a2a.Invalid("id", "must not start with %s", guestPrefix)
	}
	return nil
}

func (r *relay) pushTag() string {
	if r.owner == r.call.Owner {
		return ""
	}
	return guestPrefix + digest(string(r.call.Owner))[:32] + "."
}

// takeOwn reports whether a configuration is the caller's, and then gives it the
// id by which the caller knows it.
func (r *relay) takeOwn(config *a2a.PushConfig) bool {
	id, tagged := strings.CutPrefix(config.ID, r.pushTag())
	if !tagged || checkPushID(id) != nil {
		return false
	}
	config.ID = id
	return true
}

func (r *relay) checkPushTask(result a2a.Result) (err error) {
	a2a.VisitIDs(result, func(taskID, _ *string) {
		if *taskID = cmp.Or(*taskID, r.taskID); *taskID != r.taskID {
			err = withheld("it is a push configuration of task %.80q, not of %.80q", *taskID, r.taskID)
		}
	})
	return err
}

func (r *relay) servePush(ctx context.Context, request *a2a.Request) (a2a.Result, error) {
	if request.Op == a2a.CreatePushConfig {
		return r.createPush(ctx, request)
	}
	if err := checkPushID(request.PushID); err != nil {
		return nil, err
	}
	getting, id := request.Op == a2a.GetPushConfig, request.PushID
	if id != "" {
		request.PushID = r.pushTag() + id
	} else {
		request.Op = a2a.ListPushConfigs // 0.3 may get one without naming it
	}
	result, err := r.ask(ctx, request)
	if err != nil {
		return nil, err
	}
	switch answer := result.(type) {
	case *a2a.PushConfig:
		if r.takeOwn(answer) {
			return answer, nil
		}
	case *a2a.PushConfigList:
		answer.Configs = slices.DeleteFunc(answer.Configs, func(c *a2a.PushConfig) bool { return !r.takeOwn(c) })
		if !getting {
			return answer, nil
		} else if len(answer.Configs) > 0 {
			return answer.Configs[0], nil
		}
	default:
		return result, nil
	}
	return nil, a2a.Errorf(a2a.TaskNotFound, "The task has no such push configuration")
}

func (r *relay) createPush(ctx context.Context, request *a2a.Request) (a2a.Result, error) {
	config := *request.Push
	if err := checkPushID(config.ID); err != nil {
		return nil, err
	}
	if tag := r.pushTag(); tag != "" {
		config.ID = tag + cmp.Or(config.ID, digest(config.URL)[:16])
	}
	request.Push = &config
	result, err := r.ask(ctx, request)
	if err != nil {
		return nil, err
	}
	created := result.(*a2a.PushConfig)
	switch {
	case r.takeOwn(created):
		return created, nil
	case r.pushTag() == "" || created.URL != config.URL || created.Token != config.Token:
		return nil, withheld("it is somebody else's push configuration")
	}
	// The upstream chose an id of its own, by which it would be shown to the owner.
	_, err = r.ask(ctx, &a2a.Request{Op: a2a.DeletePushConfig, TaskID: r.taskID, PushID: created.ID})
	return nil, fault(a2a.UnsupportedOperation, 0, "", "This agent takes push configurations only from a task's owner",
		errors.Join(errors.New("the upstream does not keep the ids of push configurations"), err))
}
