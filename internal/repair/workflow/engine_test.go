package workflow

import (
	"strings"
	"testing"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/repairtest"
	"hudi-sentinel/internal/repair/spark"
)

func TestTheJobsReasonReachesTheAlert(t *testing.T) {
	const emr = `{"JobRunId":"00f1","State":"FAILED","StateDetails":"Job failed, please check complete logs in configured logging destination. ExitCode: 1. Last few exceptions: `
	for cause, want := range map[string]repair.Outcome{
		`{"Id":"jr_1","JobRunState":"FAILED","ErrorMessage":"RepairError: job refused: this job needs Hudi 0.15 or later"}`: {
			Result: repair.Refused, Refusal: repair.RuleJob, Reason: "refused: this job needs Hudi 0.15 or later (job run jr_1).",
		},
		emr + `\nRepairError: job failed: Hudi is not on the class path\n    raise RepairError(f\"job {outcome}: "}`: {
			Result: repair.Failed, Reason: "failed: Hudi is not on the class path (job run 00f1). Its output is in that run's driver log",
		},
		`{"Id":"jr_1","JobRunState":"FAILED","ErrorMessage":"RepairError: job failed: a task ended with ExitCode: 4"}`: {Result: repair.Failed, Reason: "a task ended"},
		`{"Id":"jr_1","JobRunState":"FAILED","ErrorMessage":"SystemExit: 1"}`:                                          {Result: repair.Failed, Reason: "/aws-glue/jobs/"},
	} {
		f := newFlow(t, "crashed-writer")
		e := f.start("one", repairtest.RollbackOf(f.Failed)).guard(config.EngineGlue)
		e.call.State.JobError = &taskError{Error: "States.TaskFailed", Cause: cause}
		if e.finish(want.Result, want.Refusal); !strings.Contains(f.lastText(), want.Reason) {
			t.Errorf("%q is not in:\n%s", want.Reason, f.lastText())
		}
	}
}

func TestOnlyAJobThatNeverStartedFreesItsLeaseAtOnce(t *testing.T) {
	const denied = "User: arn:aws:sts::1:assumed-role/w is not authorized to perform: "
	for failure, freed := range map[taskError]bool{
		{Error: "EMRServerless.ResourceNotFoundException"}:                                                     true,
		{Error: "EmrServerless.ConflictException"}:                                                             true,
		{Error: "Glue.EntityNotFoundException"}:                                                                true,
		{Error: "Glue.InvalidInputException"}:                                                                  true,
		{Error: "Glue.AWSGlueException", Cause: denied + "glue:StartJobRun on resource"}:                       true,
		{Error: "EMRServerless.AccessDeniedException", Cause: denied + "iam:PassRole on resource"}:             true,
		{Error: "EMRServerless.AccessDeniedException", Cause: denied + "emr-serverless:GetJobRun on resource"}: false,
		{Error: "States.TaskFailed", Cause: `{"JobRunState":"EXPIRED"}`}:                                       true,
		{Error: "States.TaskFailed", Cause: `{"JobRunState":"STOPPING"}`}:                                      false,
		{Error: "Glue.InternalServiceException"}:                                                               false,
	} {
		f := newFlow(t, "crashed-writer")
		e := f.start("one", repairtest.RollbackOf(f.Failed)).guard(config.EngineGlue)
		e.call.State.JobError = &failure
		e.finish(repair.Failed, "")
		f.start(failure.Error, repairtest.RollbackOf(f.Failed)).guard(map[bool]string{true: config.EngineGlue, false: nextWait}[freed])
	}
}

func TestNoJobIsPaidForOnAReleaseThatWouldRefuse(t *testing.T) {
	f := newFlow(t, "crashed-writer")
	for version, why := range map[string]string{"4.0": "needs 0.15", "5.0": "table of version 9"} {
		f.workflow.Hudi = spark.OnGlue(version)
		if o := f.start(version, repairtest.RollbackOf(f.Failed)).guard(nextFinish).finish(repair.Manual, ""); !strings.Contains(o.Reason, why) || o.Command == "" {
			t.Errorf("on Glue %s: %+v", version, o)
		}
	}
	f.workflow.Hudi = spark.OnGlue("6.0")
	f.start("6.0", repairtest.RollbackOf(f.Failed)).guard(config.EngineGlue)
}
