// Package notices lets a function tell people that something waits for them.
package notices

import (
	"context"
	"encoding/json/v2"
	"os"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/a2agate/a2agate/shared/app"
	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/iam"
	"github.com/a2agate/a2agate/shared/platform/snstopic"
)

// Add puts the stack's topic on p, when it is deployed.
func Add(env *function.Env, p *app.Platform) {
	if env.LocalDir != "" {
		return
	}
	topic := snstopic.New(sns.NewFromConfig(env.AWS), os.Getenv("NOTICE_TOPIC_ARN"))
	p.Notify = func(ctx context.Context, notice iam.Notice) error {
		message, err := json.Marshal(notice)
		if err != nil {
			return err
		}
		return topic.Publish(ctx, "An agent is waiting for you", string(message), map[string]string{"person": notice.Person, "kind": notice.Kind})
	}
}
