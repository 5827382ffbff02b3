// Package queue sends requests for audits to the schedule's queue in SQS.
package queue

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

const (
	messagesPerCall = 10 // SQS's limit
	callsAtOnce     = 16
	sendAttempts    = 3
)

// Queue is the schedule's queue, where each message has an invocation to itself.
type Queue struct {
	client interface {
		SendMessageBatch(context.Context, *sqs.SendMessageBatchInput, ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error)
	}
	url string
}

// New returns the queue at url. It needs only sqs:SendMessage.
func New(cfg aws.Config, url string) *Queue { return &Queue{sqs.NewFromConfig(cfg), url} }

// Enqueue asks for one audit. See trigger.Encode for notBefore.
func (q *Queue) Enqueue(ctx context.Context, table storage.Location, depth report.Depth, notBefore time.Time) error {
	return q.Send(ctx, []string{trigger.Encode(table, depth, notBefore)})
}

// Send queues messages. One that fails does not keep the others back.
func (q *Queue) Send(ctx context.Context, bodies []string) error {
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	for batch := range slices.Chunk(bodies, messagesPerCall) {
		calls.Go(func() error { return q.sendBatch(ctx, batch, 0) })
	}
	return explain(calls.Wait())
}

// SendLater queues a message that is handed out after a delay of at most 15 minutes.
func (q *Queue) SendLater(ctx context.Context, body string, delay time.Duration) error {
	return explain(q.sendBatch(ctx, []string{body}, int32(math.Ceil(delay.Seconds()))))
}

func explain(err error) error {
	if err != nil {
		return fmt.Errorf("send to the schedule's queue: %w", err)
	}
	return nil
}

// sendBatch repeats the entries that fail within a call that succeeds, which
// the SDK does not.
func (q *Queue) sendBatch(ctx context.Context, bodies []string, delaySeconds int32) error {
	entries := make([]types.SendMessageBatchRequestEntry, len(bodies))
	for i := range bodies {
		entries[i] = types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: &bodies[i], DelaySeconds: delaySeconds}
	}
	for attempt := 1; ; attempt++ {
		result, err := q.client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: &q.url, Entries: entries})
		switch {
		case err != nil || len(result.Failed) == 0:
			return err
		case attempt == sendAttempts:
			return fmt.Errorf("%s: %s", aws.ToString(result.Failed[0].Code), aws.ToString(result.Failed[0].Message))
		}
		entries = slices.DeleteFunc(entries, func(entry types.SendMessageBatchRequestEntry) bool {
			return !slices.ContainsFunc(result.Failed, func(failed types.BatchResultErrorEntry) bool { return aws.ToString(failed.Id) == *entry.Id })
		})
	}
}
