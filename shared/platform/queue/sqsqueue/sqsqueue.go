// Package sqsqueue is a [queue.Queue] in SQS. [Queue.Send] needs sqs:SendMessage.
// [Consume] makes the Lambda handler that receives, and needs
// sqs:ChangeMessageVisibility besides what the event source does.
package sqsqueue

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/a2agate/a2agate/shared/platform/queue"
)

// A Queue is one standard SQS queue.
type Queue struct {
	client *sqs.Client
	url    *string
}

// New returns the queue at url. It makes no call.
func New(client *sqs.Client, url string) *Queue { return &Queue{client: client, url: &url} }

// Send implements [queue.Queue].
func (q *Queue) Send(ctx context.Context, body []byte, delay time.Duration) error {
	delay, err := queue.Check(body, delay)
	if err != nil {
		return err
	}
	_, err = q.client.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl:     q.url,
		MessageBody:  new(string(body)),
		DelaySeconds: int32(delay.Seconds()),
	})
	if err != nil {
		return fmt.Errorf("queue: %w", err)
	}
	return nil
}

// Consume returns a Lambda handler that gives h the records of a batch, all at
// once, and names those that failed. The event source mapping must have
// ReportBatchItemFailures, or failed messages are lost.
//
// The source is asked to bring a failed message back after 10 seconds, then 40,
// 160 and 640. It is nil for events that come from no queue.
func Consume(source *Queue, h queue.Handler) func(context.Context, events.SQSEvent) (events.SQSEventResponse, error) {
	return func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		failures := make([]error, len(event.Records))
		var handlers sync.WaitGroup
		for i, record := range event.Records {
			handlers.Go(func() { failures[i] = h.Deliver(ctx, []byte(record.Body)) })
		}
		handlers.Wait()
		response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
		for i, err := range failures {
			if err != nil {
				id := event.Records[i].MessageId
				slog.WarnContext(ctx, "a queue message failed", "messageId", id, "error", err)
				if source != nil {
					source.retrySoon(ctx, &event.Records[i])
				}
				response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: id})
			}
		}
		return response, nil
	}
}

// retrySoon shortens a failed message's visibility timeout, which has to be longer
// than the longest invocation. If it cannot, the message is only late.
func (q *Queue) retrySoon(ctx context.Context, record *events.SQSMessage) {
	receives, _ := strconv.Atoi(record.Attributes["ApproximateReceiveCount"])
	_, err := q.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl:          q.url,
		ReceiptHandle:     &record.ReceiptHandle,
		VisibilityTimeout: 10 << (2 * min(max(receives-1, 0), 3)),
	})
	if err != nil {
		slog.WarnContext(ctx, "a failed queue message will wait for the visibility timeout", "messageId", record.MessageId, "error", err)
	}
}
