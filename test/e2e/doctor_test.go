//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/doctor"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

func TestDoctorFindsEachFaultOfADeployment(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.UploadFixture("sound", "lake/orders", time.Minute)
	s.Deploy(nil)
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	expireUnder := func(prefix string) {
		must(s.S3.PutBucketLifecycleConfiguration(t.Context(), &s3.PutBucketLifecycleConfigurationInput{
			Bucket: &s.Bucket, LifecycleConfiguration: &s3types.BucketLifecycleConfiguration{Rules: []s3types.LifecycleRule{{
				ID: new("tidy"), Status: s3types.ExpirationStatusEnabled,
				Filter: &s3types.LifecycleRuleFilter{Prefix: &prefix}, Expiration: &s3types.LifecycleExpiration{Days: aws.Int32(30)},
			}, {
				ID: new("old versions"), Status: s3types.ExpirationStatusEnabled, Filter: &s3types.LifecycleRuleFilter{Prefix: new("")},
				NoncurrentVersionExpiration: &s3types.NoncurrentVersionExpiration{NoncurrentDays: aws.Int32(14)},
			}}},
		}))
	}
	expect := func(code int, unwell map[string]doctor.Result, flags ...string) {
		t.Helper()
		result := s.CLI(append(flags, "doctor", "--format", "json", "--stack", s.Name)...)
		expectExit(t, result, code)
		got := map[string]doctor.Result{}
		for line := range strings.Lines(result.Stdout) {
			var check doctor.Check
			if must(nil, json.Unmarshal([]byte(line), &check)); check.Result != doctor.Pass {
				got[check.Name] = check.Result
			}
		}
		if diff := cmp.Diff(unwell, got); diff != "" || strings.Count(result.Stdout, "\n") != 14 {
			t.Errorf("%s\n%s", diff, result.Stdout)
		}
	}

	later := "--as-of=" + time.Now().Add(2*time.Hour).Format(time.RFC3339)
	expect(3, map[string]doctor.Result{"schedule": doctor.Fail, "records": doctor.Fail, "permissions": doctor.Unchecked, "event-delivery": doctor.Fail, "versions": doctor.Warn}, later)

	// A sound stack that has yet to audit.
	s.EnableEvents()
	s.EnableVersioning()
	expireUnder("lake/orders_v2/")
	expect(0, map[string]doctor.Result{"schedule": doctor.Warn, "records": doctor.Warn, "permissions": doctor.Warn, "lifecycle": doctor.Warn})

	s.RunSchedule(report.DepthFull)
	s.ExtractMetrics()
	expect(0, map[string]doctor.Result{})

	expireUnder("lake/orders")
	must(eventbridge.NewFromConfig(s.Config).DisableRule(t.Context(), &eventbridge.DisableRuleInput{Name: new(s.Outputs["EventRuleName"])}))
	must(sqs.NewFromConfig(s.Config).SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: new(s.Outputs["DeadLetterQueueUrl"]), MessageBody: new("{}")}))
	faults := map[string]doctor.Result{"lifecycle": doctor.Fail, "event-rule": doctor.Fail, "dead-letters": doctor.Fail}
	expect(1, faults)

	faults["schedule"], faults["records"], faults["permissions"] = doctor.Fail, doctor.Fail, doctor.Unchecked
	expect(3, faults, later)
}
