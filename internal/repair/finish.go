package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
)

// finish ends every execution: it verifies a job, stores and announces the
// outcome, frees the lease and queues an audit.
func (w *Workflow) finish(ctx context.Context, call Call) (Outcome, error) {
	plan, settings, refusal, err := w.resolve(ctx, call)
	if err != nil {
		return Outcome{}, err
	}
	if refusal != nil && refusal.Rule == RuleBadPlan {
		// There is no table to store it under.
		o := plan.Refused(refusal, w.Now())
		o.Execution = call.Execution
		return o, w.Announce(ctx, o)
	}
	l, err := w.ledger(ctx, plan.key())
	if err == nil && l.outcomeOf(call.Execution) == nil {
		l, err = w.settle(ctx, w.conclude(ctx, call, plan, settings), true)
	}
	if err != nil {
		return Outcome{}, err
	}
	errs := []error{w.flush(ctx, l)}
	// A job that may still be running keeps its lease until that expires.
	if call.State.JobError == nil || call.State.JobError.jobEnded() {
		errs = append(errs, release(ctx, w.Items, plan.Location, call.Execution))
	}
	if refusal == nil {
		// The schedule will get to it, so this must not fail a finished repair.
		if err := w.Refresh(ctx, settings.Location); err != nil {
			w.Log.WarnContext(ctx, "cannot queue an audit after the repair", "execution", call.Execution, "error", err)
		}
	}
	return l.outcomeOf(call.Execution).Outcome, errors.Join(errs...)
}

func (w *Workflow) conclude(ctx context.Context, call Call, plan Plan, settings config.Settings) Outcome {
	var o Outcome
	switch s := call.State; {
	case s.Error != nil:
		o = plan.outcome(Failed, "The workflow failed before any job ran: "+s.Error.describe(), w.Now())
	case s.Unanswered != nil:
		o = plan.outcome(Expired, "Nobody answered the request for approval in time. Nothing was changed.", w.Now())
	case s.Guard.Outcome != nil:
		o = *s.Guard.Outcome
	case s.Guard.Cleared != nil:
		o = plan.verified(*s.Guard.Cleared, w.verify(ctx, settings, s), w.Now())
	default:
		o = plan.outcome(Failed, "The workflow ended without an answer from its guard.", w.Now())
	}
	// A person's answer covers only the writes that they were shown.
	if d := call.State.Decision; d != nil && o.Result == Rejected && len(d.Instants) > 0 {
		o.Instants = d.Instants
	}
	o.Skipped = without(plan.TargetInstants, o.Instants)
	o.TableName = cmp.Or(settings.TableName, o.TableName)
	o.Execution, o.Routing = call.Execution, routing(settings)
	if o.Result == Failed || o.Result == Expired {
		o.Command = Command(o.Operation, o.Instants, plan.NamedInstants, settings)
	}
	return o
}

func (w *Workflow) verify(ctx context.Context, settings config.Settings, s state) Verdict {
	table, err := w.table(ctx, settings)
	if err != nil {
		return Verdict{Result: Unverified, Reason: fmt.Sprintf("The table could not be read after the job: %v.", err)}
	}
	var job JobEnd
	if s.JobError != nil {
		job = JobEnd{Problem: "The job failed: " + s.JobError.describe()}
		if job.Refused = refusedExit.MatchString(s.JobError.Cause); job.Refused {
			job.Problem = "The job's own checks refused; the last line of its output says why. " + s.JobError.describe()
		}
	}
	return Verify(ctx, table, *s.Guard.Cleared, job)
}

// refusedExit finds the job's exit code 4 in an engine's message.
var refusedExit = regexp.MustCompile(`\b(ExitCode|SystemExit): 4\b`)

// taskError is an error that the state machine caught.
type taskError struct {
	Error string
	Cause string
}

// cause holds the fields of a Lambda error, a Glue job run and an EMR
// Serverless job run that explain a failure.
type cause struct {
	ErrorMessage, StateDetails string
	State, JobRunState         string
	ID, JobRunID               string
}

func (e *taskError) decode() cause {
	var c cause
	_ = json.Unmarshal([]byte(e.Cause), &c) // plain text leaves it empty
	return c
}

// neverStarted are the errors with which an engine turns down a job.
var neverStarted = []string{"Glue.ConcurrentRunsExceededException", "Glue.ResourceNumberLimitExceededException", "EMRServerless.ValidationException"}

// jobEnded is true only if the engine says that the job is over, or never began.
func (e *taskError) jobEnded() bool {
	if slices.Contains(neverStarted, e.Error) {
		return true
	}
	c := e.decode()
	return slices.Contains([]string{"FAILED", "CANCELLED", "STOPPED", "TIMEOUT", "ERROR"}, cmp.Or(c.JobRunState, c.State))
}

func (e *taskError) describe() string {
	c := e.decode()
	text := strings.TrimRight(fmt.Sprintf("%.1000s", cmp.Or(c.ErrorMessage, c.StateDetails, e.Cause, e.Error)), ". \n")
	if run := cmp.Or(c.JobRunID, c.ID); run != "" {
		text += fmt.Sprintf(" (job run %.100s)", run)
	}
	return text + "."
}
