//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

func TestADeletionShutsTheGateAndUndeleteReopensIt(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.EnableVersioning()
	s.UploadFixture("sound", "lake/orders", time.Hour)
	s.Deploy(nil)
	s.RunSchedule(report.DepthFull)
	s.EnableEvents()
	newest := func(partition string) string {
		files := slices.DeleteFunc(s.Keys("lake/orders/"+partition), func(key string) bool { return !strings.HasSuffix(key, ".parquet") })
		return slices.MaxFunc(files, func(a, b string) int { return strings.Compare(a[len(a)-25:], b[len(b)-25:]) })
	}
	lost, garbled := newest("lima/"), newest("oslo/")

	s.Delete(lost)
	alert := s.AwaitAlert("the loss", func(a harness.Alert) bool { return a.Attribute("transition") == "opened" })
	if text := strings.Join(strings.Fields(alert.Message), " "); !strings.Contains(text, "no lifecycle rule") || !strings.Contains(text, "hudi-sentinel undelete") {
		t.Errorf("the alert is %s", alert.Message)
	}
	expectExit(t, s.CLI("gate", soundName, "--stack", s.Name), 1)

	// Without events, only the command itself can reopen the gate.
	s.Drain()
	s.Notify(types.NotificationConfiguration{})
	s.Put(garbled, []byte("a stray upload"))
	_, err := s.S3.PutBucketLifecycleConfiguration(t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: &s.Bucket, LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: []types.LifecycleRule{{
			ID: new("tidy"), Status: types.ExpirationStatusEnabled, Filter: &types.LifecycleRuleFilter{Prefix: new("lake/")}, Expiration: &types.LifecycleExpiration{Days: new(int32(30))},
		}}},
	})
	must(t, err)
	expectExit(t, s.CLI("undelete", soundName, "--apply", "--stack", s.Name), 0, "Brought back 2 of 2 files", "The lifecycle rule tidy")
	expectExit(t, s.CLI("gate", soundName, "--stack", s.Name), 0)

	s.RunSchedule(report.DepthFull)
	if got := transitions(s); !slices.Equal(got, []string{"lifecycle-threat", "sound opened", "sound resolved"}) {
		t.Errorf("the alerts are %q", got)
	}
}
