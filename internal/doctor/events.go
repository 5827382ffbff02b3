package doctor

import (
	"cmp"
	"context"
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

const switchOnEvents = "Switch on Amazon EventBridge under the bucket's properties. docs/deploying.md has a command that keeps the bucket's other notifications."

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
	case d.isNotified(sends):
		return check.is(Warn, "Make sure that the notification's filter lets through what is created under every table's .hoodie/, and what is removed or expires anywhere in the table.",
			"The bucket notifies the stack directly, not through EventBridge.")
	case len(sends.TopicConfigurations) > 0:
		return check.is(Unchecked, "Unless that topic feeds the stack: "+switchOnEvents,
			"The bucket notifies an SNS topic and not EventBridge; where the topic leads was not followed.")
	default:
		return check.is(Fail, switchOnEvents, "The bucket sends the stack no events, so only the schedule notices a commit.")
	}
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
