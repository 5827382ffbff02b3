package queue

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"hudi-sentinel/internal/awstest"
)

func numbered(count int) []string {
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = strconv.Itoa(100 + i)
	}
	return bodies
}

func TestEveryMessageReachesTheQueue(t *testing.T) {
	cfg := awstest.Emulator(t)
	client := sqs.NewFromConfig(cfg)
	queue, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: new(awstest.UniqueName("schedule"))})
	if err != nil {
		t.Fatal(err)
	}
	if err := New(cfg, *queue.QueueUrl).Send(t.Context(), numbered(25)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for range 4 {
		received, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: queue.QueueUrl, MaxNumberOfMessages: 10})
		if err != nil {
			t.Fatal(err)
		}
		for _, message := range received.Messages {
			got = append(got, *message.Body)
		}
	}
	if slices.Sort(got); !slices.Equal(got, numbered(25)) {
		t.Errorf("received %v", got)
	}
}

// flakySQS refuses each body a set number of times, inside a successful call.
type flakySQS struct {
	mu       sync.Mutex
	refusals map[string]int
	taken    []string
}

func (f *flakySQS) SendMessageBatch(_ context.Context, in *sqs.SendMessageBatchInput, _ ...func(*sqs.Options)) (*sqs.SendMessageBatchOutput, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	out := &sqs.SendMessageBatchOutput{}
	for _, entry := range in.Entries {
		if f.refusals[*entry.MessageBody]--; f.refusals[*entry.MessageBody] >= 0 {
			out.Failed = append(out.Failed, types.BatchResultErrorEntry{Id: entry.Id, Code: new("InternalError")})
		} else {
			f.taken = append(f.taken, *entry.MessageBody)
		}
	}
	return out, nil
}

func TestAnEntryThatFailsIsSentAgainAndNeverSilentlyLost(t *testing.T) {
	flaky := &flakySQS{refusals: map[string]int{"103": 2, "114": 1, "100": sendAttempts}}
	err := (&Queue{client: flaky}).Send(t.Context(), numbered(25))
	if slices.Sort(flaky.taken); err == nil || !strings.Contains(err.Error(), "InternalError") || !slices.Equal(flaky.taken, numbered(25)[1:]) {
		t.Errorf("queued %v with the error %v", flaky.taken, err)
	}
}
