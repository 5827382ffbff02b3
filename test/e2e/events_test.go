//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

const someInstant = "20300101000000000"

func TestTheRuleLetsThroughOnlyCompletedInstantsAndProperties(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Deploy(nil)
	client := eventbridge.NewFromConfig(s.Config)
	rule, err := client.DescribeRule(t.Context(), &eventbridge.DescribeRuleInput{Name: aws.String(s.Outputs["EventRuleName"])})
	must(t, err)
	matches := func(bucket, key string) bool {
		event := fmt.Sprintf(`{"id":"1","account":%q,"region":"us-east-1","time":"2030-01-01T00:00:00Z","resources":[],
			"source":"aws.s3","detail-type":"Object Created","detail":{"bucket":{"name":%q},"object":{"key":%q}}}`, harness.Account, bucket, key)
		answer, err := client.TestEventPattern(t.Context(), &eventbridge.TestEventPatternInput{EventPattern: rule.EventPattern, Event: &event})
		must(t, err)
		return answer.Result
	}

	want := map[string]bool{"hoodie.properties": true}
	for _, action := range []string{"commit", "deltacommit", "replacecommit", "clean", "rollback", "restore", "savepoint", "indexing"} {
		want[someInstant+"."+action] = true
		want["timeline/"+someInstant+"_"+someInstant+"."+action] = true
		want[someInstant+"."+action+".requested"] = false
		want[someInstant+"."+action+".inflight"] = false
	}
	for _, noise := range []string{
		someInstant + ".inflight", ".heartbeat/" + someInstant, ".temp/" + someInstant + "/p/f.parquet.marker.CREATE",
		".temp/" + someInstant + "/MARKERS0", ".locks/table_lock.json", ".aux/lock", "hoodie.properties.backup",
		"archived/.commits_.archive.1_1-0-1", ".schema/" + someInstant + ".schemacommit",
	} {
		want[noise] = false
	}
	for _, root := range []string{"lake/orders/", ""} {
		for file, wanted := range want {
			if key := root + ".hoodie/" + file; matches(s.Bucket, key) != wanted {
				t.Errorf("%s: the rule matches %t", key, !wanted)
			}
		}
	}
	if matches(s.Bucket, "lake/orders/p/f_0-1-2_"+someInstant+".parquet") {
		t.Error("the rule matches a data file")
	}
	for _, bucket := range []string{"lake", s.Bucket + "-2"} {
		if matches(bucket, "lake/orders/.hoodie/hoodie.properties") {
			t.Errorf("the rule matches the bucket %s", bucket)
		}
	}
	if pattern := *rule.EventPattern; len(pattern) > 2048 || strings.Contains(pattern, "wildcard") {
		t.Errorf("the pattern is too long or takes one of the bus's wildcard rules: %s", pattern)
	}
}

func TestWhatPassesTheRuleInVainAuditsNothing(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.UploadFixture("crashed-writer", "lake/orders", longDead)
	s.UploadFixture("cleaner-behind", "lake_v2/outside", longDead)
	s.UploadFixture("sound", "lake/a b+c%2F", time.Minute)
	s.Deploy(nil).EnableEvents()

	for _, key := range s.Keys("lake/orders/.hoodie/") {
		if strings.Contains(key, "/metadata/") || strings.Contains(key, "/.heartbeat/") || strings.Contains(key, "/.temp/") {
			s.Rewrite(key)
		}
	}
	s.Rewrite(lastCommit(s, "lake_v2/outside"))
	s.Rewrite(lastCommit(s, "lake/a b+c%2F")) // the last event, which does count
	s.AwaitStatus(soundName, report.StatusHealthy)
	s.Drain()

	listed := s.CLI("status", "--stack", s.Name, "--format", "json")
	if strings.Count(listed.Stdout, "\n") != 1 || len(s.Alerts()) != 0 || s.Messages(s.Outputs["DeadLetterQueueUrl"]) != 0 {
		t.Errorf("alerts %q and records\n%s", transitions(s), listed.Stdout)
	}
}

func TestABucketMayNotifyTheQueueOfATableAtItsRoot(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	location := s.UploadFixture("sound", "", time.Minute)
	s.Deploy(harness.Parameters{"Scope": s.Bucket})
	s.Notify(types.NotificationConfiguration{QueueConfigurations: []types.QueueConfiguration{{
		QueueArn: aws.String(s.Outputs["EventQueueArn"]), Events: []types.Event{"s3:ObjectCreated:*"},
	}}})
	s.Rewrite(lastCommit(s, ""))

	if record := s.AwaitStatus(soundName, report.StatusHealthy); record.Location != location {
		t.Errorf("audited %s", record.Location)
	}
	s.Drain() // S3's test event too
}

func TestDirectNotificationsComeAndGoBesideTheBucketsOthers(t *testing.T) {
	t.Parallel()
	needProgram(t, "aws")
	s := harness.New(t)
	s.UploadFixture("sound", "raw/dt=1/orders", time.Minute)
	other := s.NewBucket()
	s.Deploy(harness.Parameters{"Scope": fmt.Sprintf("%[1]s/lake/a,%[1]s/raw/dt=1,%[1]s/lake,%s/other", s.Bucket, other)})
	_, queue := s.NewQueue("s3.amazonaws.com")
	s.Notify(types.NotificationConfiguration{EventBridgeConfiguration: &types.EventBridgeConfiguration{}, QueueConfigurations: []types.QueueConfiguration{{
		Id: aws.String("ingest"), QueueArn: &queue, Events: []types.Event{"s3:ObjectTagging:*"},
	}}})
	set := func(how string, queues int, eventBridge bool) {
		t.Helper()
		expectExit(t, s.Run(exec.Command(examplePath("enable-events.sh"), s.Bucket, how, s.Name)), 0)
		got, err := s.S3.GetBucketNotificationConfiguration(t.Context(), &s3.GetBucketNotificationConfigurationInput{Bucket: &s.Bucket})
		if err != nil || len(got.QueueConfigurations) != queues || *got.QueueConfigurations[0].Id != "ingest" || (got.EventBridgeConfiguration != nil) != eventBridge {
			t.Fatalf("after %s the notifications are %+v (%v)", how, got, err)
		}
	}
	// S3 refuses prefixes that overlap, so lake stands for lake/a too.
	set("direct", 1+2*8, true)
	set("direct", 1+2*8, true)
	set("no-eventbridge", 1+2*8, false)
	expectExit(t, s.CLI("doctor", "--stack", s.Name), 1, "The bucket notifies the stack directly.", "enable-events.sh "+other+" direct "+s.Name)

	s.Rewrite(lastCommit(s, "raw/dt=1/orders"))
	s.AwaitStatus(soundName, report.StatusHealthy)
	s.Drain()
	s.Delete("raw/dt=1/orders/.hoodie/hoodie.properties")
	s.AwaitStatus(soundName, report.StatusDamaged)
	set("no-direct", 1, false)

	expectExit(t, s.Run(exec.Command(examplePath("enable-events.sh"), s.NewBucket(), "direct", s.Name)), 1, "is not in the Scope")
	expectExit(t, s.Run(exec.Command(examplePath("enable-events.sh"), s.Bucket, "off")), 2, "no-direct")
}

func TestEnablingEventsKeepsTheBucketsOtherNotifications(t *testing.T) {
	t.Parallel()
	needProgram(t, "aws")
	s := harness.New(t)
	_, queue := s.NewQueue("s3.amazonaws.com")
	s.Notify(types.NotificationConfiguration{QueueConfigurations: []types.QueueConfiguration{{
		Id: aws.String("ingest"), QueueArn: &queue, Events: []types.Event{"s3:ObjectRemoved:*"},
		Filter: &types.NotificationConfigurationFilter{Key: &types.S3KeyFilter{
			FilterRules: []types.FilterRule{{Name: "prefix", Value: aws.String("incoming/")}},
		}},
	}}})

	for bucket, queues := range map[string]int{s.Bucket: 1, s.NewBucket(): 0} {
		expectExit(t, s.Run(exec.Command(examplePath("enable-events.sh"), bucket)), 0)
		got, err := s.S3.GetBucketNotificationConfiguration(t.Context(), &s3.GetBucketNotificationConfigurationInput{Bucket: &bucket})
		if err != nil || got.EventBridgeConfiguration == nil || len(got.QueueConfigurations) != queues {
			t.Fatalf("the notifications are %+v (%v)", got, err)
		}
		for _, kept := range got.QueueConfigurations {
			if *kept.Id != "ingest" || *kept.QueueArn != queue || !slices.Equal(kept.Events, []types.Event{"s3:ObjectRemoved:*"}) ||
				*kept.Filter.Key.FilterRules[0].Value != "incoming/" {
				t.Errorf("the queue's notification became %+v", kept)
			}
		}
	}
}
