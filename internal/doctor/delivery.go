package doctor

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/stack"
)

// subscribers checks that an alert would reach someone.
func (d Deployment) subscribers(ctx context.Context) Check {
	topic := d.Stack.Outputs[stack.Topic]
	check := Check{Name: "subscribers", Subject: topic}
	confirmed, pending, err := d.subscriptions(ctx, topic)
	if mail := d.Stack.Outputs[stack.MailTopic]; mail != "" && err == nil {
		var readers int
		var unconfirmed []string
		readers, unconfirmed, err = d.subscriptions(ctx, mail)
		// The function that feeds the mail topic reaches only that topic's subscribers.
		confirmed, pending = max(confirmed-1, 0)+readers, append(pending, unconfirmed...)
	}
	if err != nil {
		return check.unchecked("sns:ListSubscriptionsByTopic", err)
	}
	const confirm = "Follow the link in the message from AWS Notifications."
	switch {
	case confirmed == 0 && len(pending) == 0:
		return check.is(Fail, "Set the stack's MailTo, SlackSecretArn or PagerDutySecretArn.", "The topic has no subscribers, so alerts reach nobody.")
	case confirmed == 0:
		return check.is(Fail, confirm, "Alerts reach nobody until a subscription is confirmed (%s).", some(pending))
	case len(pending) > 0:
		return check.is(Warn, confirm, "Not every subscription is confirmed (%s).", some(pending))
	default:
		return check.pass("Alerts go to %s.", render.Count(confirmed, "subscriber"))
	}
}

// subscriptions counts a topic's confirmed ones, and gives the protocols of those that wait.
func (d Deployment) subscriptions(ctx context.Context, topic string) (confirmed int, pending []string, err error) {
	pages := sns.NewListSubscriptionsByTopicPaginator(sns.NewFromConfig(d.AWS), &sns.ListSubscriptionsByTopicInput{TopicArn: &topic})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, nil, err
		}
		for _, subscription := range page.Subscriptions {
			// An endpoint can hold a pager's key, so only its protocol is shown.
			if id := aws.ToString(subscription.SubscriptionArn); strings.HasPrefix(id, "arn:") {
				confirmed++
			} else if id != "Deleted" {
				pending = append(pending, aws.ToString(subscription.Protocol))
			}
		}
	}
	return confirmed, pending, nil
}

func (d Deployment) deadLetters(ctx context.Context) Check {
	queue := d.Stack.Outputs[stack.DeadLetterQueue]
	check := Check{Name: "dead-letters", Subject: queue[strings.LastIndex(queue, "/")+1:]}
	const waiting = types.QueueAttributeNameApproximateNumberOfMessages
	out, err := sqs.NewFromConfig(d.AWS).GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &queue, AttributeNames: []types.QueueAttributeName{waiting},
	})
	if err != nil {
		return check.unchecked("sqs:GetQueueAttributes", err)
	}
	if count := out.Attributes[string(waiting)]; count != "0" {
		return check.is(Fail, "Find the cause in the functions' logs, then purge the queue.", "Messages that failed on every attempt: %s.", count)
	}
	return check.pass("No message has failed for good.")
}
