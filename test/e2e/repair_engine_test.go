//go:build e2e

package e2e

import (
	"encoding/json"
	"maps"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/repair/repairtest"
	"hudi-sentinel/test/e2e/harness"
)

const (
	repairedPrefix = "lake/orders"
	repairScript   = "s3://scripts/hudi_repair.py"
	// configFile passes the text of a config file among the parameters.
	configFile = "config file"
)

// repairStack is a deployed stack with one table. The engine's API is its only
// stand-in: emulator.py turns each StartJobRun into a task of an activity, which
// the test answers.
type repairStack struct {
	*harness.Stack
	t        *testing.T
	states   *sfn.Client
	engine   *string
	location string
	// failed is the table's crashed write, if it has one.
	failed string
}

func deployRepairs(t *testing.T, fixture string, overrides harness.Parameters) *repairStack {
	t.Helper()
	t.Parallel()
	s := &repairStack{Stack: harness.New(t), t: t}
	s.states = sfn.NewFromConfig(s.Config)
	s.location = s.UploadFixture(fixture, repairedPrefix, 5*time.Hour)
	for _, key := range s.Keys(repairedPrefix + "/.hoodie/.heartbeat/") {
		s.failed = key[strings.LastIndex(key, "/")+1:]
	}

	engine := strings.ReplaceAll(awstest.UniqueName("app"), "-", "")
	parameters := harness.Parameters{
		"TriggerRollbackFlow": "true", "WriterTimezone": "UTC",
		"RepairEngine": "glue", "GlueVersion": "6.0", "RepairScriptUri": repairScript, "EmrApplicationId": engine,
	}
	maps.Copy(parameters, overrides)
	if file, ok := parameters[configFile]; ok {
		delete(parameters, configFile)
		s.Put("sentinel.yaml", []byte(file))
		parameters["ConfigUri"] = s.Location("sentinel.yaml")
	}
	s.Deploy(parameters)
	if parameters["RepairEngine"] == "glue" {
		engine = s.Resource("GlueJob")
	}
	activity, err := s.states.CreateActivity(t.Context(), &sfn.CreateActivityInput{Name: &engine})
	s.must(err)
	s.engine = activity.ActivityArn
	return s
}

func (s *repairStack) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *repairStack) audit(location string) {
	s.t.Helper()
	_, err := s.Invoke(map[string]string{"location": location, "depth": "full"})
	s.must(err)
}

// jobRun is one StartJobRun request, of either engine.
type jobRun struct {
	token     *string
	Arguments map[string]string
	JobDriver struct {
		SparkSubmit struct {
			EntryPoint          string
			EntryPointArguments []string
		}
	}
}

func (s *repairStack) awaitJob() jobRun {
	s.t.Helper()
	var job jobRun
	harness.Eventually(s.t, "a job run", func() bool {
		task, err := s.states.GetActivityTask(s.t.Context(), &sfn.GetActivityTaskInput{ActivityArn: s.engine})
		s.must(err)
		if job.token = task.TaskToken; job.token != nil {
			s.must(json.Unmarshal([]byte(*task.Input), &job))
		}
		return job.token != nil
	})
	if list := job.JobDriver.SparkSubmit.EntryPointArguments; list != nil {
		job.Arguments = map[string]string{}
		for i := 0; i+1 < len(list); i += 2 {
			job.Arguments[list[i]] = list[i+1]
		}
	}
	return job
}

// runJob does to the table what the real job did, and reports success.
func (s *repairStack) runJob(job jobRun) {
	s.t.Helper()
	prefix := strings.TrimPrefix(job.Arguments["--table-path"], "s3://"+s.Bucket+"/") + "/"
	changes := repairtest.Recorded(s.t, job.Arguments["--operation"])
	for _, key := range changes.Deleted {
		s.Delete(prefix + key)
	}
	for key, content := range changes.Written {
		s.Put(prefix+key, content)
	}
	s.reportSuccess(job)
}

func (s *repairStack) reportSuccess(job jobRun) {
	s.t.Helper()
	_, err := s.states.SendTaskSuccess(s.t.Context(), &sfn.SendTaskSuccessInput{TaskToken: job.token, Output: aws.String("{}")})
	s.must(err)
}

func (s *repairStack) fail(token *string, name, cause string) {
	s.t.Helper()
	_, err := s.states.SendTaskFailure(s.t.Context(), &sfn.SendTaskFailureInput{TaskToken: token, Error: &name, Cause: &cause})
	s.must(err)
}

// repairNotice is what the workflow's messages carry for machines.
type repairNotice struct {
	Repair          repair.Outcome
	Request         dispatch.Request
	Approve, Reject string
}

func (s *repairStack) awaitNotice(event string) repairNotice {
	s.t.Helper()
	found := s.AwaitAlert(event, func(a harness.Alert) bool { return a.Attribute("transition") == event })
	var message struct{ Details repairNotice }
	s.must(json.Unmarshal([]byte(found.Message), &message))
	return message.Details
}

// paste runs a command from an alert, as a person would.
func (s *repairStack) paste(command string) harness.Result {
	return s.Run(exec.CommandContext(s.t.Context(), "sh", "-c", command))
}

func (s *repairStack) succeed(r harness.Result) {
	s.t.Helper()
	if r.Code != 0 {
		s.t.Fatalf("exit code %d:\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
}

// awaitEnd waits for the stack to be idle, audits once more to show that this
// starts nothing, and checks how the executions ended and how many jobs they ran.
func (s *repairStack) awaitEnd(executions int, status types.ExecutionStatus, jobs int) {
	s.t.Helper()
	harness.Eventually(s.t, "the executions to end", func() bool {
		for _, execution := range s.Executions() {
			if execution.Status == types.ExecutionStatusRunning {
				return false
			}
		}
		return true
	})
	s.Drain()
	s.audit(s.location)
	ended := s.Executions()
	for _, execution := range ended {
		if execution.Status != status {
			s.t.Errorf("%s is %s, want %s", *execution.Name, execution.Status, status)
		}
		history, err := s.states.GetExecutionHistory(s.t.Context(), &sfn.GetExecutionHistoryInput{ExecutionArn: execution.ExecutionArn, MaxResults: 1000})
		s.must(err)
		for _, event := range history.Events {
			if task := event.TaskScheduledEventDetails; task != nil && strings.Contains(aws.ToString(task.Resource), "startJobRun") {
				jobs--
			}
		}
	}
	if len(ended) != executions || jobs != 0 {
		s.t.Errorf("%d executions, want %d; %d more jobs than expected", len(ended), executions, -jobs)
	}
}
