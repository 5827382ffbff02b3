package doctor

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/stack"
)

// switchOnEvents names the script that keeps a bucket's other notifications.
func (d Deployment) switchOnEvents(bucket string) string {
	return "Run `AWS_DEFAULT_REGION=" + d.AWS.Region + " examples/enable-events.sh " + bucket + " direct " + render.ShellQuote(d.Stack.Name) + "`."
}

func (d Deployment) eventRule(ctx context.Context) Check {
	name := d.Stack.Outputs[stack.EventRule]
	check := Check{Name: "event-rule", Subject: name}
	rule, err := eventbridge.NewFromConfig(d.AWS).DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name})
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return check.is(Fail, "Deploy the stack afresh.", "The rule has been deleted, so commits start no audit.")
	case err != nil:
		return check.unchecked("events:DescribeRule", err)
	case rule.State == eventtypes.RuleStateDisabled:
		return check.is(Fail, "Run `aws events enable-rule --region "+d.AWS.Region+" --name "+render.ShellQuote(name)+"`.",
			"The rule is disabled, so commits start no audit.")
	}
	if name := d.Stack.Outputs[stack.DeletionRule]; name != "" { // an older stack has none
		rule, err := eventbridge.NewFromConfig(d.AWS).DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name})
		if hasCode(err, "ResourceNotFoundException") || err == nil && rule.State == eventtypes.RuleStateDisabled {
			return check.is(Warn, "Enable it, or deploy the stack afresh.", "The rule %s is disabled or deleted, so only a scheduled audit notices a deleted file.", name)
		}
	}
	return check.pass("The rule is enabled.")
}

// eventDelivery checks that a bucket's events can reach the stack.
func (d Deployment) eventDelivery(ctx context.Context, client *s3.Client, access config.Settings) Check {
	bucket := access.Location.Bucket
	check := Check{Name: "event-delivery", Subject: "s3://" + bucket}
	if access.EndpointURL != "" || access.RoleARN != "" {
		return check.is(Warn, "Call the webhook after each commit, or forward the bucket's events.",
			"The bucket is reached through endpoint_url or role_arn, so its events do not arrive by themselves. The schedule still audits it.")
	}
	place, err := client.GetBucketLocation(ctx, &s3.GetBucketLocationInput{Bucket: &bucket})
	if hasCode(err, "NoSuchBucket") {
		return check.is(Fail, "Correct the stack's Scope.", "The bucket does not exist.")
	}
	if err != nil {
		return check.unchecked("s3:GetBucketLocation", err)
	}
	if region := regionOf(place.LocationConstraint); region != d.AWS.Region {
		return check.is(Fail, "Deploy a stack in "+region+" for this bucket.",
			"The bucket is in %s and the stack in %s, and events stay in their region.", region, d.AWS.Region)
	}
	sends, err := client.GetBucketNotificationConfiguration(ctx, &s3.GetBucketNotificationConfigurationInput{Bucket: &bucket})
	switch {
	case err != nil:
		return check.unchecked("s3:GetBucketNotification", err)
	case sends.EventBridgeConfiguration != nil:
		return check.pass("The bucket sends its events to EventBridge.")
	case d.hearsAll(bucket, sends.QueueConfigurations):
		return check.pass("The bucket notifies the stack directly.")
	case d.isNotified(sends):
		return check.is(Warn, "Make sure that the notification's filter lets through what is created under every table's .hoodie/, and what is removed or expires anywhere in the table.",
			"The bucket notifies the stack directly, but perhaps not of every commit and deletion in its Scope.")
	case len(sends.TopicConfigurations) > 0:
		return check.is(Unchecked, "Unless that topic feeds the stack: "+d.switchOnEvents(bucket),
			"The bucket notifies an SNS topic and not EventBridge; where the topic leads was not followed.")
	default:
		return check.is(Fail, d.switchOnEvents(bucket), "The bucket sends the stack no events, so only the schedule notices a commit.")
	}
}

// samples are events of which the stack must hear, with the end of a key for each.
var samples = map[types.Event][]string{
	"s3:ObjectCreated:*":       {"1.commit", "1.deltacommit", "1.replacecommit", "1.clean", "1.rollback", ".hoodie/hoodie.properties"},
	"s3:ObjectRemoved:*":       {"1.parquet", "1.commit"},
	"s3:LifecycleExpiration:*": {"1.parquet", "1.commit"},
}

// hearsAll reports whether the notifications to the stack's queue cover all of the bucket that is in scope.
func (d Deployment) hearsAll(bucket string, notifications []types.QueueConfiguration) bool {
	heard := func(event types.Event, key string) bool {
		return slices.ContainsFunc(notifications, func(q types.QueueConfiguration) bool {
			return aws.ToString(q.QueueArn) == d.Stack.Outputs[stack.EventQueue] && slices.Contains(q.Events, event) && passes(q.Filter, key)
		})
	}
	inScope := false
	for _, place := range d.Settings.Scope {
		if place.Bucket != bucket {
			continue
		}
		inScope = true
		for event, ends := range samples {
			if slices.ContainsFunc(ends, func(end string) bool { return !heard(event, path.Join(place.Path, "*", end)) }) {
				return false
			}
		}
	}
	return inScope
}

func passes(filter *types.NotificationConfigurationFilter, key string) bool {
	return filter == nil || filter.Key == nil || !slices.ContainsFunc(filter.Key.FilterRules, func(rule types.FilterRule) bool {
		if strings.EqualFold(string(rule.Name), "prefix") { // S3 answers with a capital
			return !strings.HasPrefix(key, aws.ToString(rule.Value))
		}
		return !strings.HasSuffix(key, aws.ToString(rule.Value))
	})
}

func (d Deployment) isNotified(sends *s3.GetBucketNotificationConfigurationOutput) bool {
	return slices.ContainsFunc(sends.QueueConfigurations, func(q types.QueueConfiguration) bool {
		return aws.ToString(q.QueueArn) == d.Stack.Outputs[stack.EventQueue]
	}) || slices.ContainsFunc(sends.LambdaFunctionConfigurations, func(f types.LambdaFunctionConfiguration) bool {
		return strings.HasSuffix(aws.ToString(f.LambdaFunctionArn), ":function:"+d.Stack.Outputs[stack.AuditFunction])
	})
}

// regionOf knows the two regions that S3 still calls by their first names.
func regionOf(constraint types.BucketLocationConstraint) string {
	if constraint == types.BucketLocationConstraintEu {
		return "eu-west-1"
	}
	return cmp.Or(string(constraint), "us-east-1")
}
