//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

func TestABrokenConfigStopsRepairsAndNoAudit(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	settings := s.In(s.NewBucket())
	good := fmt.Sprintf("trigger_rollback_flow: true\ndiscover: %s\ntables: [{location: %q, table_name: orders}]\n",
		s.Location("lake"), s.UploadFixture("sound", "lake/orders", longDead))
	save := func(file string) {
		settings.Put("sentinel.yaml", []byte(file))
		restartFunction(t, s, s.Outputs["AuditFunctionName"])
	}
	settings.Put("sentinel.yaml", []byte(good))
	s.Deploy(harness.Parameters{"ConfigUri": settings.Location("sentinel.yaml")}).RunSchedule(report.DepthFull)
	before := s.AwaitStatus("orders", report.StatusHealthy)

	save(good + "trigger_rolback_flow: false\n")
	s.UploadFixture("crashed-writer", "lake/clicks", longDead)
	s.RunSchedule(report.DepthFull)
	s.AwaitStatus(crashedName, report.StatusAbandonedWrite)
	if record := s.Record("orders"); !record.AuditTimestamp.After(before.AuditTimestamp) || !strings.Contains(strings.Join(record.Notes, " "), "last good") {
		t.Errorf("the record is of %s, with the notes %q", record.AuditTimestamp, record.Notes)
	}
	if alert := s.AwaitAlert("the mistake", func(a harness.Alert) bool { return a.Attribute("transition") == "config-broken" }); !strings.Contains(alert.Message, "sentinel.yaml:4") {
		t.Errorf("the alert is %s", alert.Message)
	}
	if started := s.Executions(); len(started) > 0 {
		t.Errorf("%d repairs started", len(started))
	}
	expectExit(t, s.CLI("gate", "orders", "--stack", s.Name), 0)
	expectExit(t, s.CLI("audit", "orders", "--stack", s.Name), 0, "last good config")
	expectExit(t, s.CLI("repair", crashedName, "--stack", s.Name), 2, "sentinel.yaml:4")
	expectExit(t, s.CLI("doctor", "--stack", s.Name, "--format", "json"), 1, `"check":"config"`, "sentinel.yaml:4", `"check":"records"`)

	// The check of a file catches what the stack would meet only later.
	file := filepath.Join(t.TempDir(), "sentinel.yaml")
	must(t, os.WriteFile(file, fmt.Appendf(nil, "tables: [%q, %q]", s.Location("lake/ordrs"), s.Location("elsewhere/orders")), 0o600))
	expectExit(t, s.CLI("discover", "--config", file, "--stack", s.Name), 3, "lake/ordrs: it is listed", "elsewhere/orders: outside the stack's scope", "only lists tables")

	save(good)
	s.RunSchedule(report.DepthTimeline)
	if got := transitions(s); !slices.Contains(got, "config-restored") || len(s.Executions()) != 1 {
		t.Errorf("the alerts are %q, and %d repairs started", got, len(s.Executions()))
	}
}

func TestAConfigThatBreaksDuringARepair(t *testing.T) {
	const good = "owner: ingest\nrollback_approval: always\n"
	start := func(t *testing.T) (s *repairStack, approve string, spoil func()) {
		s = deployRepairs(t, "crashed-writer", harness.Parameters{configFile: good})
		s.audit(s.location)
		return s, s.awaitNotice("repair-approval").Approve, func() {
			s.Put("sentinel.yaml", []byte(good+"ownr: nobody\n"))
			restartFunction(t, s.Stack, s.Resource("RepairFunction"))
		}
	}
	t.Run("starts no job", func(t *testing.T) {
		s, approve, spoil := start(t)
		spoil()
		s.succeed(s.paste(approve))
		if outcome := s.awaitNotice("repair-refused").Repair; !strings.Contains(outcome.Reason, "config has a mistake") {
			t.Errorf("got %+v", outcome)
		}
		s.awaitEnd(1, executionSucceeded, 0)
	})
	t.Run("verifies the job that runs, and tells its owner", func(t *testing.T) {
		s, approve, spoil := start(t)
		s.succeed(s.paste(approve))
		job := s.awaitJob()
		spoil()
		s.runJob(job)
		if told := s.AwaitAlert("the repair", func(a harness.Alert) bool { return a.Attribute("transition") == "repair-repaired" }); !strings.Contains(told.Message, "ingest") {
			t.Errorf("the notice is %s", told.Message)
		}
		s.awaitEnd(1, executionSucceeded, 1)
	})
}

func TestACleanFlowWithoutARetentionStopsNoAudit(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.UploadFixture("cleaner-behind", "lake/clicks", longDead)
	s.Deploy(harness.Parameters{"TriggerCleanFlow": "true"}).RunSchedule(report.DepthFull)
	s.AwaitStatus(behindName, report.StatusCleanOverdue)
	s.AwaitAlert("the mistake", func(a harness.Alert) bool { return strings.Contains(a.Message, "Only that feature is off") })
	if started := s.Executions(); len(started) > 0 {
		t.Errorf("%d repairs started", len(started))
	}
}

// restartFunction makes the next invocation a cold one, which has only the store to go by.
func restartFunction(t *testing.T, s *harness.Stack, function string) {
	t.Helper()
	client, name := lambda.NewFromConfig(s.Config), aws.String(function)
	current, err := client.GetFunctionConfiguration(t.Context(), &lambda.GetFunctionConfigurationInput{FunctionName: name})
	must(t, err)
	variables := current.Environment.Variables
	variables["RESTARTS"] += "."
	_, err = client.UpdateFunctionConfiguration(t.Context(), &lambda.UpdateFunctionConfigurationInput{FunctionName: name, Environment: &lambdatypes.Environment{Variables: variables}})
	must(t, err)
}
