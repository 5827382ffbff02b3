// Package sns publishes alerts to an SNS topic.
package sns

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/awsclient"
)

// Publisher is an alert.Publisher for one standard topic.
type Publisher struct {
	client *sns.Client
	topic  string
}

// New returns a publisher to the topic with that ARN, in the topic's region.
func New(cfg aws.Config, topicARN string) *Publisher {
	return &Publisher{client: sns.NewFromConfig(awsclient.ForARN(cfg, topicARN)), topic: topicARN}
}

// Publish implements alert.Publisher.
func (p *Publisher) Publish(ctx context.Context, m alert.Message) error {
	body, err := m.Encode()
	if err != nil {
		return err
	}
	return p.send(ctx, m, string(body))
}

func (p *Publisher) send(ctx context.Context, m alert.Message, body string) error {
	_, err := p.client.Publish(ctx, &sns.PublishInput{
		TopicArn:          &p.topic,
		Subject:           aws.String(subject(m.Subject)),
		Message:           &body,
		MessageAttributes: attributes(m),
	})
	if err != nil {
		return fmt.Errorf("publish to %s: %w", p.topic, err)
	}
	return nil
}
