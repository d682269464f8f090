// Package snstopic publishes notices to an SNS topic.
package snstopic

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"
)

// A Topic is one standard SNS topic.
type Topic struct {
	client *sns.Client
	arn    string
}

// New returns the topic with the ARN. It makes no call.
func New(client *sns.Client, arn string) *Topic { return &Topic{client: client, arn: arn} }

// Publish sends a message. The subject is one short line of ASCII. Subscriptions
// can filter on the attributes, none of which may be empty.
func (t *Topic) Publish(ctx context.Context, subject, message string, attributes map[string]string) error {
	values := make(map[string]types.MessageAttributeValue, len(attributes))
	for name, value := range attributes {
		values[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
	}
	_, err := t.client.Publish(ctx, &sns.PublishInput{TopicArn: &t.arn, Subject: &subject, Message: &message, MessageAttributes: values})
	if err != nil {
		return fmt.Errorf("publishing to SNS: %w", err)
	}
	return nil
}
