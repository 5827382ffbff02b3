package harness

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"hudi-sentinel/internal/awstest"
)

// Alert is a message of the stack's topic, as a queue receives it.
type Alert struct {
	Subject    string
	Message    string
	Attributes map[string]struct{ Value string } `json:"MessageAttributes"`
}

// Attribute returns one of the attributes that filter policies see.
func (a Alert) Attribute(name string) string { return a.Attributes[name].Value }

type inbox struct {
	url      *string
	received []Alert
}

// Reading returns the same stack with Alerts aimed at the topic of another output.
func (s *Stack) Reading(output string) *Stack {
	s.t.Helper()
	other := *s
	other.subscribe(output)
	return &other
}

func (s *Stack) subscribe(output string) {
	s.t.Helper()
	topic := s.Outputs[output]
	url, arn := s.NewQueue("sns.amazonaws.com")
	_, err := sns.NewFromConfig(s.Config).Subscribe(s.t.Context(),
		&sns.SubscribeInput{TopicArn: &topic, Protocol: aws.String("sqs"), Endpoint: &arn})
	s.check(err)
	s.inbox = &inbox{url: &url}
}

// NewQueue makes a queue that an AWS service may send to.
func (s *Stack) NewQueue(sender string) (url, arn string) {
	s.t.Helper()
	client := sqs.NewFromConfig(s.Config)
	policy := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow",
		"Principal":{"Service":%q},"Action":"sqs:SendMessage","Resource":"*"}]}`, sender)
	queue, err := client.CreateQueue(s.t.Context(), &sqs.CreateQueueInput{
		QueueName: aws.String(awstest.UniqueName("inbox")), Attributes: map[string]string{"Policy": policy},
	})
	s.check(err)
	return *queue.QueueUrl, s.queueAttributes(*queue.QueueUrl)["QueueArn"]
}

func (s *Stack) queueAttributes(url string) map[string]string {
	s.t.Helper()
	found, err := sqs.NewFromConfig(s.Config).GetQueueAttributes(s.t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: &url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	s.check(err)
	return found.Attributes
}

// Alerts returns everything that the topic has delivered so far, oldest first.
func (s *Stack) Alerts() []Alert {
	s.t.Helper()
	for {
		batch, err := sqs.NewFromConfig(s.Config).ReceiveMessage(s.t.Context(),
			&sqs.ReceiveMessageInput{QueueUrl: s.inbox.url, MaxNumberOfMessages: 10, VisibilityTimeout: 3600})
		s.check(err)
		if len(batch.Messages) == 0 {
			return slices.Clone(s.inbox.received)
		}
		for _, message := range batch.Messages {
			var alert Alert
			s.check(json.Unmarshal([]byte(*message.Body), &alert))
			s.inbox.received = append(s.inbox.received, alert)
		}
	}
}

// AwaitAlert waits for the first alert that matches.
func (s *Stack) AwaitAlert(what string, matches func(Alert) bool) Alert {
	s.t.Helper()
	Eventually(s.t, what, func() bool { return slices.ContainsFunc(s.Alerts(), matches) })
	return s.inbox.received[slices.IndexFunc(s.inbox.received, matches)]
}

// Publish sends a message to the stack's topic, as another service would.
func (s *Stack) Publish(message string) {
	s.t.Helper()
	_, err := sns.NewFromConfig(s.Config).Publish(s.t.Context(),
		&sns.PublishInput{TopicArn: aws.String(s.Outputs["TopicArn"]), Message: &message})
	s.check(err)
}
