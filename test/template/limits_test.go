package template

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"hudi-sentinel/internal/doctor"
	"hudi-sentinel/internal/stack"
)

// AWS enforces or advises what follows, and emulators forgive it.

func TestAMessageHidesThroughItsAuditAndReturnsBeforeARecordExpires(t *testing.T) {
	template := load(t)
	timeout := number(t, template.at("Globals", "Function", "Timeout"))
	queues := resources(template, "AWS::SQS::Queue")
	for _, name := range []string{"EventQueue", "ScheduleQueue"} {
		mapping := template.at("Resources", "AuditFunction", "Properties", "Events", name, "Properties")
		queue, window := queues[mapping.at("Queue").target()], 0
		if parameter := mapping.at("MaximumBatchingWindowInSeconds").Value; parameter != "" {
			window = number(t, template.at("Parameters", parameter, "MaxValue"))
		}
		hidden := number(t, queue.at("VisibilityTimeout"))
		if valid := 3 * 60 * number(t, template.at("Parameters", "TimelineIntervalMinutes", "Default")); hidden < 2*timeout+window || hidden >= valid {
			t.Errorf("%s: a message reappears after %d s", name, hidden)
		}
		receives := number(t, queue.at("RedrivePolicy", "maxReceiveCount"))
		if receives < 5 {
			t.Errorf("%s: %d throttled deliveries make a dead letter", name, receives)
		}
		if number(t, queue.at("MessageRetentionPeriod")) <= hidden*receives {
			t.Errorf("%s: a failing message expires before it reaches the dead-letter queue", name)
		}
	}
}

// Each audit of a stream queues the next, and Lambda's default drops such a message after about 16 rounds.
func TestAStreamsChainOfAuditsIsNotTakenForALoop(t *testing.T) {
	if got := load(t).at("Resources", "AuditFunction", "Properties", "RecursiveLoop").Value; got != "Allow" {
		t.Errorf("RecursiveLoop is %q", got)
	}
}

func TestTheDefaultsFitANewAccountsTenExecutions(t *testing.T) {
	if audits := number(t, load(t).at("Parameters", "MaxConcurrentAudits", "Default")); doctor.Executions(audits) > 10 {
		t.Errorf("%d audits for each queue are too many", audits)
	}
}

func TestANewStackIsNotTakenForOneThatHasStopped(t *testing.T) {
	template := load(t)
	grace := number(t, template.at("Resources", "StoppedAlarm", "Properties", "WarmUpConfiguration", "WarmUpPeriodDurationInMinutes"))
	if interval := number(t, template.at("Parameters", "TimelineIntervalMinutes", "Default")); grace < 3*interval {
		t.Errorf("the alarm waits only %d minutes for the first audit", grace)
	}
}

// Step Functions checks the parameters of a state that never runs, too.
func TestTheWorkflowGetsARolesARNEvenWithoutEMR(t *testing.T) {
	for _, workflow := range resources(load(t), "AWS::Serverless::StateMachine") {
		choice := workflow.at("DefinitionSubstitutions", "EmrJobRoleArn").words()
		if otherwise := choice[len(choice)-1]; !strings.HasPrefix(otherwise, "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/") {
			t.Errorf("it gets %q", otherwise)
		}
		return
	}
	t.Error("the template has no workflow")
}

func TestTheHealthTableCanBeRestored(t *testing.T) {
	if load(t).at("Resources", "HealthTable", "Properties", "PointInTimeRecoverySpecification", "PointInTimeRecoveryEnabled").Value != "true" {
		t.Error("it has no point-in-time recovery")
	}
}

func TestTheStackSaysItsVersion(t *testing.T) {
	if got := load(t).at("Outputs", stack.VersionOutput, "Value").Value; got != stack.Version {
		t.Errorf("the template is version %q, and the command line %q", got, stack.Version)
	}
}

func TestAlarmsCanReachTheEncryptedTopic(t *testing.T) {
	template := load(t)
	for name, alarm := range resources(template, "AWS::CloudWatch::Alarm") {
		topics := alarm.at("AlarmActions").words()
		if len(topics) != 1 {
			t.Fatalf("%s notifies %v", name, topics)
		}
		keyName := template.at("Resources", topics[0], "Properties", "KmsMasterKeyId").target()
		var actions []string
		template.at("Resources", keyName).walk(func(statement node) {
			if statement.at("Principal", "Service").Value == "cloudwatch.amazonaws.com" {
				actions = statement.at("Action").words()
			}
		})
		if !slices.Contains(actions, "kms:Decrypt") || !slices.Contains(actions, "kms:GenerateDataKey*") {
			t.Errorf("%s: the key %q allows CloudWatch only %v", name, keyName, actions)
		}
	}
}

// EventBridge cannot send to a queue under the managed key alias/aws/sqs.
func TestQueuesUseTheirOwnEncryption(t *testing.T) {
	for name, queue := range resources(load(t), "AWS::SQS::Queue") {
		if queue.at("SqsManagedSseEnabled").Value != "true" || queue.at("KmsMasterKeyId").Value != "" {
			t.Errorf("%s is not under SQS's own encryption", name)
		}
	}
}

// A function may not create its log group, so a wrong name would lose its logs.
func TestFunctionsMayWriteTheirOwnExpiringLogs(t *testing.T) {
	template := load(t)
	for name, function := range resources(template, "AWS::Serverless::Function") {
		group := function.at("LoggingConfig", "LogGroup").target()
		if template.at("Resources", group, "Properties", "RetentionInDays").Value == "" {
			t.Errorf("%s logs to %q, which never expires", name, group)
		}
		if !slices.ContainsFunc(grants(t, template, function.at("Role").target()), func(statement node) bool {
			return statement.at("Resource").target() == group && slices.Equal(statement.at("Action").words(), logging)
		}) {
			t.Errorf("%s may not write to %s", name, group)
		}
	}
}

func number(t *testing.T, n node) int {
	t.Helper()
	value, err := strconv.Atoi(n.Value)
	if err != nil {
		t.Fatalf("line %d: %v", n.Line, err)
	}
	return value
}

func TestEveryAlarmEndsItsIncident(t *testing.T) {
	for name, alarm := range resources(load(t), "AWS::CloudWatch::Alarm") {
		if !slices.Equal(alarm.at("OKActions").words(), alarm.at("AlarmActions").words()) {
			t.Errorf("%s does not say when it is over", name)
		}
	}
}

// CloudFormation replaces a subscription in which one of these changes, and the new one waits for a confirmation.
func TestAnUpgradeKeepsTheMailSubscription(t *testing.T) {
	mail := load(t).at("Resources", "AlertMail")
	got := []string{mail.at("Condition").Value}
	for _, property := range []string{"TopicArn", "Protocol", "Endpoint"} {
		got = append(got, mail.at("Properties", property).Value)
	}
	if want := []string{"HasEmail", "AlertTopic", "email", "AlertEmail"}; !slices.Equal(got, want) {
		t.Errorf("it is %q, and was released as %q", got, want)
	}
}
