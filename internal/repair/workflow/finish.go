package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"

	"hudi-sentinel/internal/config"
)

// finish ends every execution: it verifies a job, stores and announces the
// outcome, frees the lease and queues an audit.
func (w *Workflow) finish(ctx context.Context, call Call) (repair.Outcome, error) {
	plan, settings, refusal, err := w.resolve(ctx, call)
	if err != nil {
		return repair.Outcome{}, err
	}
	if refusal != nil && refusal.Rule == repair.RuleBadPlan {
		// There is no table to store it under.
		o := plan.Refused(refusal, w.Now())
		o.Execution = call.Execution
		return o, w.Announce(ctx, o)
	}
	o, err := w.Conclude(ctx, plan.Key(), call.Execution, func() repair.Outcome { return w.outcomeOf(ctx, call, plan, settings) })
	if o == nil {
		return repair.Outcome{}, err
	}
	errs := []error{err}
	// A job that may still be running keeps its lease until that expires.
	if call.State.JobError == nil || call.State.JobError.jobEnded() {
		errs = append(errs, dispatch.Release(ctx, w.Items, plan.Location, call.Execution))
	}
	if refusal == nil {
		// The schedule will get to it, so this must not fail a finished repair.
		if err := w.Refresh(ctx, settings.Location); err != nil {
			w.Log.WarnContext(ctx, "cannot queue an audit after the repair", "execution", call.Execution, "error", err)
		}
	}
	return *o, errors.Join(errs...)
}

func (w *Workflow) outcomeOf(ctx context.Context, call Call, plan repair.Plan, settings config.Settings) repair.Outcome {
	var o repair.Outcome
	switch s := call.State; {
	case s.Error != nil:
		o = plan.Outcome(repair.Failed, "The workflow failed before any job ran: "+s.Error.describe(), w.Now())
	case s.Unanswered != nil:
		o = plan.Outcome(repair.Expired, "Nobody answered the request for approval in time. Nothing was changed.", w.Now())
	case s.Guard.Outcome != nil:
		o = *s.Guard.Outcome
	case s.Guard.Cleared != nil:
		o = plan.Verified(*s.Guard.Cleared, w.verify(ctx, settings, s), w.Now())
	default:
		o = plan.Outcome(repair.Failed, "The workflow ended without an answer from its guard.", w.Now())
	}
	// A person's answer covers only the writes that they were shown.
	if d := call.State.Decision; d != nil && o.Result == repair.Rejected && len(d.Instants) > 0 {
		o.Instants = d.Instants
	}
	o.Skipped = repair.Without(plan.TargetInstants, o.Instants)
	o.TableName = cmp.Or(settings.TableName, o.TableName)
	o.Execution, o.Routing = call.Execution, repair.RoutingOf(settings)
	if o.Result == repair.Failed || o.Result == repair.Expired {
		o.Command = repair.Command(o.Operation, o.Instants, plan.NamedInstants, settings)
	}
	return o
}

func (w *Workflow) verify(ctx context.Context, settings config.Settings, s state) repair.Verdict {
	table, err := w.table(ctx, settings)
	if err != nil {
		return repair.Verdict{Result: repair.Unverified, Reason: fmt.Sprintf("The table could not be read after the job: %v.", err)}
	}
	var job repair.JobEnd
	if s.JobError != nil {
		job = s.JobError.jobEnd()
	}
	return repair.Verify(ctx, table, *s.Guard.Cleared, job)
}
