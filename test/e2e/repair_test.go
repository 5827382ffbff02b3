//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/kv/dynamo"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

const (
	executionSucceeded = types.ExecutionStatusSucceeded
	executionFailed    = types.ExecutionStatusFailed
)

func TestRepairOnGlue(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", nil)
	s.EnableEvents() // the rollback's own files must start no loop
	s.audit(s.location)
	job := s.awaitJob()
	if a := job.Arguments; a["--instants"] != s.failed || a["--table-path"] != s.location || a["--writer-timezone"] != "UTC" {
		t.Fatalf("the job got %v", a)
	}
	s.audit(s.location)
	s.runJob(job)

	outcome := s.awaitNotice("repair-repaired").Repair
	s.AwaitStatus(outcome.TableName, report.StatusHealthy)
	s.awaitEnd(1, executionSucceeded, 1)
	if history := s.CLI("repair", s.location, "--history", "--stack", s.Name); !strings.Contains(history.Stdout, outcome.Reason) {
		t.Errorf("the outcome is not stored: %+v", history)
	}
}

func TestRepairOnEMRAfterApproval(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"RepairEngine": "emr-serverless", "RollbackApproval": "always"})
	s.audit(s.location)
	request := s.awaitNotice("repair-approval")
	s.succeed(s.paste(request.Approve))
	job := s.awaitJob()
	if job.JobDriver.SparkSubmit.EntryPoint != repairScript || job.Arguments["--instants"] != s.failed {
		t.Fatalf("the job got %+v", job)
	}
	if late := s.paste(request.Reject); late.Code != 3 || !strings.Contains(late.Stderr, "answered already") {
		t.Errorf("a second answer gave %+v", late)
	}
	s.runJob(job)

	// No S3 event arrives here, so only the workflow can have refreshed the record.
	s.AwaitStatus(s.awaitNotice("repair-repaired").Repair.TableName, report.StatusHealthy)
	s.awaitEnd(1, executionSucceeded, 1)
}

func TestRepairIsRefusedWhenTheWriterWakes(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"RollbackApproval": "always"})
	s.audit(s.location)
	request := s.awaitNotice("repair-approval")
	s.Put(repairedPrefix+"/.hoodie/.heartbeat/"+s.failed, nil)
	s.succeed(s.paste(request.Approve))
	if outcome := s.awaitNotice("repair-refused").Repair; outcome.Refusal != repair.RuleNotSafe || !strings.Contains(outcome.Reason, "active") {
		t.Errorf("got %+v", outcome)
	}
	s.awaitEnd(1, executionSucceeded, 0)
}

func TestRepairTrustsNothingInItsInput(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"TriggerRollbackFlow": "false"})
	start := func(input map[string]any) {
		input["target_instants"] = []string{s.failed}
		text, _ := json.Marshal(input)
		_, err := s.states.StartExecution(t.Context(), &sfn.StartExecutionInput{StateMachineArn: aws.String(s.Outputs["StateMachineArn"]), Input: aws.String(string(text))})
		s.must(err)
	}
	start(map[string]any{"location": s.UploadFixture("crashed-writer", "elsewhere/orders", 5*time.Hour)})
	if outcome := s.awaitNotice("repair-refused").Repair; outcome.Refusal != repair.RuleOutOfScope {
		t.Errorf("got %+v", outcome)
	}

	start(map[string]any{
		"location": s.location, "requested_by": "someone", "rollback_approval": "never", "trigger_rollback_flow": true,
		"decision": dispatch.Decision{Approved: true, Instants: []string{s.failed}},
	})
	s.succeed(s.paste(s.awaitNotice("repair-approval").Reject))
	s.awaitEnd(2, executionSucceeded, 0)
}

func TestRepairIsRejected(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"RollbackApproval": "always"})
	s.audit(s.location)
	s.succeed(s.paste(s.awaitNotice("repair-approval").Reject + " --reason 'the backfill is still running'"))
	if outcome := s.awaitNotice("repair-rejected").Repair; !outcome.LeftToPerson || !strings.Contains(outcome.Reason, "backfill") {
		t.Errorf("got %+v", outcome)
	}
	s.awaitEnd(1, executionSucceeded, 0)
}

func TestRepairApprovalExpires(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"RollbackApproval": "always"})
	s.audit(s.location)
	notice := s.awaitNotice("repair-approval")

	// The emulator ignores TimeoutSecondsPath, so the test raises the timeout.
	item, err := dynamo.New(s.Config, s.Outputs["HealthTableName"]).Get(t.Context(), "repair#approval#"+notice.Request.Execution)
	s.must(err)
	var stored dispatch.Request
	s.must(json.Unmarshal(item.Body, &stored))
	s.fail(&stored.Token, "States.Timeout", "")

	s.awaitNotice("repair-expired")
	if late := s.paste(notice.Approve); late.Code != 3 {
		t.Errorf("a late approval gave %+v", late)
	}
	s.awaitEnd(1, executionSucceeded, 0)
}

func TestRepairJobFailsAndIsLeftToAPerson(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"MaxRepairAttempts": "1"})
	s.audit(s.location)
	s.fail(s.awaitJob().token, "States.TaskFailed", `{"Id":"jr_1","JobRunState":"FAILED","ErrorMessage":"OutOfMemoryError"}`)
	if outcome := s.awaitNotice("repair-failed").Repair; !outcome.LeftToPerson || !strings.Contains(outcome.Reason, "OutOfMemoryError (job run jr_1)") {
		t.Errorf("got %+v", outcome)
	}
	s.awaitEnd(1, executionFailed, 1)

	s.succeed(s.CLI("repair", s.location, "--apply", "--stack", s.Name))
	s.runJob(s.awaitJob())
	if outcome := s.awaitNotice("repair-repaired").Repair; outcome.Attempt != 2 {
		t.Errorf("the person's attempt is %+v", outcome)
	}
}

func TestRepairFailsVerification(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", nil)
	s.audit(s.location)
	s.reportSuccess(s.awaitJob())
	outcome := s.awaitNotice("repair-unverified").Repair
	if !strings.Contains(outcome.Reason, s.failed+" is still on the timeline") || outcome.RetryAfter.IsZero() {
		t.Errorf("got %+v", outcome)
	}
	s.awaitEnd(1, executionFailed, 1)
	s.AwaitStatus(outcome.TableName, report.StatusAbandonedWrite)
}

func TestRepairOfAnUndecidedWrite(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"Writer": "flink", "RollbackApproval": "never"})
	if unnamed := s.CLI("repair", s.location, "--apply", "--stack", s.Name); unnamed.Code != 3 {
		t.Errorf("without --instant: %+v", unnamed)
	}
	s.awaitEnd(0, "", 0)

	s.succeed(s.CLI("repair", s.location, "--apply", "--stack", s.Name, "--instant", s.failed))
	notice := s.awaitNotice("repair-approval")
	if unnamed := s.CLI("approve", notice.Request.Execution, "--stack", s.Name); unnamed.Code != 3 {
		t.Errorf("an approval without --instant: %+v", unnamed)
	}
	s.succeed(s.paste(notice.Approve))
	s.runJob(s.awaitJob())
	s.awaitNotice("repair-repaired")
}

func TestRepairCleans(t *testing.T) {
	s := deployRepairs(t, "cleaner-behind", harness.Parameters{configFile: "retain_commits: 2\ntrigger_clean_flow: true\n"})
	s.audit(s.location)
	job := s.awaitJob()
	if a := job.Arguments; a["--operation"] != "clean" || a["--retention"] != "commits=2" {
		t.Fatalf("the job got %v", a)
	}
	s.runJob(job)
	s.AwaitStatus(s.awaitNotice("repair-repaired").Repair.TableName, report.StatusHealthy)
	s.awaitEnd(1, executionSucceeded, 1)
}

func TestRepairRebuildsMetadataOnlyWithApproval(t *testing.T) {
	s := deployRepairs(t, "sound", harness.Parameters{"RollbackApproval": "never"})
	s.succeed(s.CLI("repair", s.location, "--operation", "rebuild-metadata", "--apply", "--stack", s.Name))
	s.succeed(s.paste(s.awaitNotice("repair-approval").Approve))
	s.runJob(s.awaitJob())
	s.awaitNotice("repair-repaired")
	s.awaitEnd(1, executionSucceeded, 1)
}

func TestRepairsWaitAtTheFleetsCap(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"MaxConcurrentRepairs": "1"})
	second := s.UploadFixture("crashed-writer", "lake/second", 5*time.Hour)
	s.audit(s.location)
	job := s.awaitJob()
	s.succeed(s.CLI("repair", second, "--apply", "--stack", s.Name))
	harness.Eventually(t, "the second repair to wait", func() bool {
		return slices.ContainsFunc(s.Logs("repair"), func(line string) bool { return strings.Contains(line, `"next":"wait"`) })
	})

	// Its writer wakes during the wait, which only a fresh audit can notice.
	s.Put("lake/second/.hoodie/.heartbeat/"+s.failed, nil)
	s.runJob(job)
	if outcome := s.awaitNotice("repair-refused").Repair; outcome.Location != second || outcome.Refusal != repair.RuleNotSafe {
		t.Errorf("got %+v", outcome)
	}
	s.awaitEnd(2, executionSucceeded, 1)
}

func TestRepairWithoutAnEngine(t *testing.T) {
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"RepairEngine": "none"})
	s.audit(s.location)
	outcome := s.awaitNotice("repair-manual").Repair
	s.awaitEnd(1, executionSucceeded, 0)
	s.AwaitStatus(outcome.TableName, report.StatusAbandonedWrite)

	// echo stands where spark-submit would, and shows what the command hands it.
	byHand := s.paste(strings.Replace(outcome.Command, " spark-submit", " echo", 1))
	if byHand.Code != 3 || !strings.Contains(byHand.Stderr, "--instants "+s.failed) || !strings.Contains(byHand.Stdout, "could not be verified") {
		t.Errorf("%s gave %+v", outcome.Command, byHand)
	}
}

func TestRepairByTheUsersOwnStateMachine(t *testing.T) {
	name := awstest.UniqueName("own")
	arn := "arn:aws:states:us-east-1:000000000000:stateMachine:" + name
	s := deployRepairs(t, "crashed-writer", harness.Parameters{"RollbackStateMachineArn": arn})
	ours, err := s.states.DescribeStateMachine(t.Context(), &sfn.DescribeStateMachineInput{StateMachineArn: aws.String(s.Outputs["StateMachineArn"])})
	s.must(err)
	_, err = s.states.CreateStateMachine(t.Context(), &sfn.CreateStateMachineInput{
		Name: &name, RoleArn: ours.RoleArn, Definition: aws.String(`{"StartAt":"Done","States":{"Done":{"Type":"Succeed"}}}`),
	})
	s.must(err)
	s.audit(s.location)
	s.audit(s.location)
	s.awaitEnd(0, "", 0)

	theirs, err := s.states.ListExecutions(t.Context(), &sfn.ListExecutionsInput{StateMachineArn: &arn})
	s.must(err)
	if len(theirs.Executions) != 1 {
		t.Fatalf("%d executions, want 1", len(theirs.Executions))
	}
	execution, err := s.states.DescribeExecution(t.Context(), &sfn.DescribeExecutionInput{ExecutionArn: theirs.Executions[0].ExecutionArn})
	s.must(err)
	var plan repair.Plan
	s.must(json.Unmarshal([]byte(*execution.Input), &plan))
	if plan.StorageBucket != s.Bucket || plan.TablePrefix != repairedPrefix || !slices.Equal(plan.TargetInstants, []string{s.failed}) ||
		plan.TableName == "" || plan.Reason == "" || plan.UncleanedFilesCount == nil {
		t.Errorf("the input is %s", *execution.Input)
	}
}
