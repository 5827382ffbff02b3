//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/statemachine"
	"hudi-sentinel/test/e2e/harness"
)

// The emulator judges the template's role. It has no EMR Serverless, so the test describes the application.
func TestDoctorNamesWhatTheLogsOfAnEMRApplicationNeed(t *testing.T) {
	t.Parallel()
	const (
		key     = "arn:aws:kms:us-east-1:000000000000:key/"
		managed = `"managedPersistenceMonitoringConfiguration":{"encryptionKeyArn":"` + key + `managed"}`
		logging = managed + `,"s3MonitoringConfiguration":{"logUri":"s3://logs/emr/","encryptionKeyArn":"` + key + `bucket"},
			"cloudWatchLoggingConfiguration":{"enabled":true,"logStreamNamePrefix":"lake","encryptionKeyArn":"` + key + `group"}`
		off = `"managedPersistenceMonitoringConfiguration":{"enabled":false,"encryptionKeyArn":"` + key + `managed"},"cloudWatchLoggingConfiguration":{"enabled":false}`
	)
	deploy := func(arns ...string) *harness.Stack {
		s := harness.New(t)
		s.UploadFixture("long-cow-v6", "lake/orders", longDead)
		s.Put("hudi_repair.py", statemachine.Job)
		return s.Deploy(harness.Parameters{
			"RepairEngine": "emr-serverless", "EmrApplicationId": "app1", "RepairScriptUri": s.Location("hudi_repair.py"),
			"WriterTimezone": "UTC", "EmrLogArns": strings.Join(arns, ","),
		})
	}
	check := func(s *harness.Stack, monitoring string) harness.Result {
		emr := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"application":{"type":"Spark","releaseLabel":"emr-7.5.0","state":"STOPPED","monitoringConfiguration":{%s}}}`, monitoring)
		}))
		defer emr.Close()
		command := exec.CommandContext(t.Context(), s.Binary("hudi-sentinel"), "doctor", "--repairs", s.Location("lake/orders"), "--format", "json", "--stack", s.Name)
		command.Env = []string{"AWS_ENDPOINT_URL_EMR_SERVERLESS=" + emr.URL}
		return s.Run(command)
	}

	plain := deploy()
	expectExit(t, check(plain, off), 0, "Hudi 0.15.0")
	refused := check(plain, logging)
	expectExit(t, refused, 1, "logs:DescribeLogGroups", "logs:PutLogEvents", "logs:AssociateKmsKey", "s3:PutObject", "kms:GenerateDataKey")
	var advised []string
	for _, match := range regexp.MustCompile(`add (\S+) to the stack's EmrLogArns`).FindAllStringSubmatch(refused.Stdout, -1) {
		advised = append(advised, match[1])
	}
	if want := []string{key + "managed", "arn:aws:s3:::logs/emr/*", key + "bucket", "arn:aws:logs:us-east-1:000000000000:log-group:/aws/emr-serverless:*"}; !slices.Equal(advised, want) {
		t.Fatalf("it advises %q, want %q", advised, want)
	}
	expectExit(t, check(deploy(advised...), logging), 0)
}
