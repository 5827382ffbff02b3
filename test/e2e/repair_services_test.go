//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/doctor"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/statemachine"
	"hudi-sentinel/test/e2e/harness"
)

func TestAStalledCompactionRunsByItself(t *testing.T) {
	s := deployRepairs(t, "pending-plans-v9", harness.Parameters{"TriggerServiceFlow": "true", configFile: "max_plan_wait_hours: 1\n"})
	s.audit(s.location)
	job := s.awaitJob()
	if job.Arguments["--operation"] != "compact" {
		t.Fatalf("the job got %v", job.Arguments)
	}
	s.runJob(job)
	if outcome := s.awaitNotice("repair-repaired").Repair; outcome.Harm || strings.Join(outcome.Instants, ",") != job.Arguments["--instants"] {
		t.Errorf("got %+v", outcome)
	}

	// The table's clustering has stalled too, and is next. Its job says no.
	if job = s.awaitJob(); job.Arguments["--operation"] != "cluster" {
		t.Fatalf("the next job got %v", job.Arguments)
	}
	s.fail(job.token, "States.TaskFailed", `{"JobRunState":"FAILED","ErrorMessage":"RepairError: job refused: it would lose a later write"}`)
	if outcome := s.awaitNotice("repair-refused").Repair; outcome.Refusal != repair.RuleJob || !strings.Contains(outcome.Reason, "it would lose a later write") {
		t.Errorf("got %+v", outcome)
	}
	s.awaitEnd(2, executionSucceeded, 2)
}

// checkRepairs runs doctor --repairs, and expects the exit code and one check's result and words.
func checkRepairs(t *testing.T, s *harness.Stack, code int, name string, want doctor.Result, says string, args ...string) {
	t.Helper()
	result := s.CLI(append([]string{"doctor", "--repairs", "--format", "json", "--stack", s.Name}, args...)...)
	expectExit(t, result, code)
	for line := range strings.Lines(result.Stdout) {
		var check doctor.Check
		if json.Unmarshal([]byte(line), &check) == nil && check.Name == name && check.Result == want && strings.Contains(check.Detail+check.Remedy, says) {
			return
		}
	}
	t.Errorf("no check %s is %s with %q:\n%s", name, want, says, result.Stdout)
}

func TestDoctorSaysWhetherARepairWouldWork(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	location := s.UploadFixture("sound", "lake/orders", time.Minute)
	s.Deploy(harness.Parameters{
		"RepairEngine": "glue", "GlueVersion": "6.0", "RepairScriptUri": s.Location("hudi_repair.py"), "WriterTimezone": "UTC",
		"WriterLockTableArns": "arn:aws:dynamodb:*:*:table/locks",
	})
	if _, err := s.Invoke(map[string]string{"location": location, "depth": "full"}); err != nil {
		t.Fatal(err)
	}
	lock := func(table string) string {
		return `--hoodie-properties={"hoodie.write.lock.provider":"DynamoDBBasedLockProvider","hoodie.write.lock.dynamodb.table":"` + table + `"}`
	}
	checkRepairs(t, s, 1, "repair-script", doctor.Fail, "does not exist")
	s.Put("hudi_repair.py", statemachine.Job)
	checkRepairs(t, s, 0, "repair", doctor.Pass, "Hudi 1.1.1 can repair", lock("locks"))
	checkRepairs(t, s, 1, "repair", doctor.Fail, "WriterLockTableArns", lock("others"), location)
}

func TestDoctorFailsAGlueVersionThatCannotRunTheJob(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"GlueVersion": "4.0"})
	s.audit(s.location)
	if outcome := s.awaitNotice("repair-manual").Repair; !strings.Contains(outcome.Reason, "needs 0.15") {
		t.Errorf("got %+v", outcome)
	}
	checkRepairs(t, s.Stack, 1, "repair-engine", doctor.Fail, "needs 0.15")
	s.awaitEnd(1, executionSucceeded, 0)
}
