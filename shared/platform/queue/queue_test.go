package queue_test

import (
	"context"
	"crypto/md5" //nolint:gosec // SQS's checksum.
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/a2agate/a2agate/shared/platform/internal/awstest"
	"github.com/a2agate/a2agate/shared/platform/queue"
	"github.com/a2agate/a2agate/shared/platform/queue/localqueue"
	"github.com/a2agate/a2agate/shared/platform/queue/sqsqueue"
	"github.com/a2agate/a2agate/shared/platform/table/memtable"
)

// run delivers q's messages for an hour of a synctest bubble's time.
func run(t *testing.T, q *localqueue.Queue, h queue.Handler) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	if err := q.Run(ctx, h); err != nil {
		t.Error(err)
	}
}

// A driver calls send, then delivers to h in a synctest bubble until nothing is left.
type driver func(t *testing.T, send func(context.Context, queue.Queue), h queue.Handler)

func driveLocal(t *testing.T, send func(context.Context, queue.Queue), h queue.Handler) {
	synctest.Test(t, func(t *testing.T) {
		q := localqueue.New(memtable.New(time.Now), time.Now)
		go func() {
			synctest.Wait()
			send(t.Context(), q)
		}()
		run(t, q, h)
	})
}

// driveSQS plays SQS and the event source mapping.
func driveSQS(t *testing.T, send func(context.Context, queue.Queue), h queue.Handler) {
	type message struct {
		MessageBody  string
		DelaySeconds int
	}
	sent := make(chan message, 100)
	config := awstest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m message
		if err := json.UnmarshalRead(r.Body, &m); err != nil {
			t.Error(err)
		}
		sent <- m
		_, _ = fmt.Fprintf(w, `{"MessageId":"1","MD5OfMessageBody":"%x"}`, md5.Sum([]byte(m.MessageBody))) //nolint:gosec // SQS's checksum.
	}))
	send(t.Context(), sqsqueue.New(sqs.NewFromConfig(config), *config.BaseEndpoint+"/1/work"))
	batches := map[int][]events.SQSMessage{}
	for id := range len(sent) {
		m := <-sent
		batches[m.DelaySeconds] = append(batches[m.DelaySeconds], events.SQSMessage{MessageId: fmt.Sprint(id), Body: m.MessageBody})
	}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		for _, delay := range slices.Sorted(maps.Keys(batches)) {
			time.Sleep(time.Until(start.Add(time.Duration(delay) * time.Second)))
			batch := batches[delay]
			for range 5 {
				response, err := sqsqueue.Consume(nil, h)(t.Context(), events.SQSEvent{Records: batch})
				if err != nil {
					t.Fatal(err)
				}
				batch = slices.DeleteFunc(batch, func(m events.SQSMessage) bool {
					return !slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
				})
			}
		}
	})
}

func TestContract(t *testing.T) {
	for name, drive := range map[string]driver{"localqueue": driveLocal, "sqsqueue": driveSQS} {
		t.Run(name, func(t *testing.T) {
			var mu sync.Mutex
			deliveries, first := map[string]int{}, map[string]time.Time{}
			drive(t, func(ctx context.Context, q queue.Queue) {
				for body, delay := range map[string]time.Duration{"é\n": 0, "slow": 0, "fails once": 0, "panics": 0, "late": 99500 * time.Millisecond} {
					if err := q.Send(ctx, []byte(body), delay); err != nil {
						t.Error(err)
					}
				}
				for body, delay := range map[string]time.Duration{"": 0, "\xff": 0, "\x00": 0, strings.Repeat("x", queue.MaxBodySize+1): 0, "x": queue.MaxDelay + 1} {
					if q.Send(ctx, []byte(body), delay) == nil {
						t.Errorf("Send(%.9q, %v) was accepted", body, delay)
					}
				}
			}, func(_ context.Context, message []byte) error {
				body := string(message)
				mu.Lock()
				deliveries[body]++
				isFirst := deliveries[body] == 1
				if isFirst {
					first[body] = time.Now()
				}
				mu.Unlock()
				time.Sleep(time.Second)
				if body == "panics" {
					panic("test")
				}
				if body == "fails once" && isFirst {
					return errors.New("test")
				}
				return nil
			})
			if want := map[string]int{"é\n": 1, "slow": 1, "fails once": 2, "panics": 5, "late": 1}; !maps.Equal(deliveries, want) {
				t.Errorf("deliveries = %v, want %v", deliveries, want)
			}
			for body, want := range map[string]time.Duration{"é\n": 0, "panics": 0, "late": 100 * time.Second} {
				if got := first[body].Sub(first["slow"]); got != want {
					t.Errorf("%q came after %v, want %v", body, got, want)
				}
			}
		})
	}
}

func TestAFailedSQSMessageComesBackSoon(t *testing.T) {
	type change struct {
		ReceiptHandle     string
		VisibilityTimeout int
	}
	for name, test := range map[string]struct {
		receives        string
		status, seconds int
	}{
		"the first failure":       {"1", http.StatusOK, 10},
		"the third":               {"3", http.StatusOK, 160},
		"the hundredth":           {"100", http.StatusOK, 640},
		"no count":                {"", http.StatusOK, 10},
		"SQS refuses to bring it": {"2", http.StatusForbidden, 40},
	} {
		t.Run(name, func(t *testing.T) {
			changes := make(chan change, 10)
			config := awstest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var c change
				if err := json.UnmarshalRead(r.Body, &c); err != nil {
					t.Error(err)
				}
				changes <- c
				w.WriteHeader(test.status)
			}))
			consume := sqsqueue.Consume(sqsqueue.New(sqs.NewFromConfig(config), *config.BaseEndpoint+"/1/work"), func(_ context.Context, body []byte) error {
				return json.Unmarshal(body, new(int))
			})
			response, err := consume(t.Context(), events.SQSEvent{Records: []events.SQSMessage{
				{MessageId: "good", ReceiptHandle: "a", Body: "1"},
				{MessageId: "bad", ReceiptHandle: "b", Body: "x", Attributes: map[string]string{"ApproximateReceiveCount": test.receives}},
			}})
			if err != nil || !slices.Equal(response.BatchItemFailures, []events.SQSBatchItemFailure{{ItemIdentifier: "bad"}}) {
				t.Errorf("the answer is %+v, %v", response, err)
			}
			if len(changes) != 1 {
				t.Fatalf("%d changes of visibility, want 1", len(changes))
			}
			if got, want := <-changes, (change{"b", test.seconds}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestLocalWorkSurvivesRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		items := memtable.New(time.Now)
		for range 100 {
			if err := localqueue.New(items, time.Now).Send(t.Context(), []byte("x"), 0); err != nil {
				t.Fatal(err)
			}
		}
		for restart, want := range []int32{64, 100, 0} {
			var returned atomic.Int32
			run(t, localqueue.New(items, time.Now), func(ctx context.Context, _ []byte) error {
				defer returned.Add(1)
				if restart == 0 {
					<-ctx.Done()
					time.Sleep(time.Second)
				}
				return ctx.Err()
			})
			if returned.Load() != want {
				t.Errorf("run %d: %d handlers returned, want %d", restart, returned.Load(), want)
			}
		}
	})
}
