package workflow

import (
	"context"
	"time"

	"hudi-sentinel/internal/repair"
	"hudi-sentinel/internal/repair/dispatch"
	"hudi-sentinel/internal/repair/spark"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/hudi"
)

// guard decides what an execution does next: wait, ask, run the job or finish.
func (w *Workflow) guard(ctx context.Context, call Call) (guarded, error) {
	plan, settings, refusal, err := w.resolve(ctx, call)
	if err != nil {
		return guarded{}, err
	}
	end := func(o repair.Outcome) (guarded, error) { return guarded{Next: nextFinish, Outcome: &o}, nil }
	decision := call.State.Decision
	switch {
	case refusal != nil:
		return end(plan.Refused(refusal, w.Now()))
	case plan.Server != "" && plan.Server != health.Server(settings.EndpointURL):
		return end(plan.Refused(repair.Refuse(repair.RuleOutOfScope, "The plan is for the table on %.300s, and this stack reads %s from another server.", plan.Server, plan.Location), w.Now()))
	case decision != nil && !decision.Approved:
		return end(plan.Outcome(repair.Rejected, decision.Rejection(), w.Now()))
	case settings.LastGood:
		return end(plan.Refused(repair.Refuse(repair.RuleNotOptedIn, "The config has a mistake, and no repair starts until it is mended."), w.Now()))
	case decision != nil:
		plan = decision.Narrow(plan)
	case plan.NotOptedIn(settings) != nil:
		return end(plan.Refused(plan.NotOptedIn(settings), w.Now()))
	}

	table, err := w.table(ctx, settings)
	if err != nil {
		return guarded{}, err
	}
	if why := w.whyNoEngine(ctx, table); why != "" {
		return end(repair.ByHand(ctx, table, plan, why))
	}
	// The lease comes before the audit, so that no wait lies between the audit and the job.
	if wait, busy, err := w.lease(ctx, call, plan); busy || err != nil {
		return wait, err
	}
	cleared, refusal := repair.Guard(ctx, table, plan)
	if refusal != nil {
		return end(plan.Refused(refusal, w.Now()))
	}
	if why := cleared.WhyApprove(settings); why != "" && decision == nil {
		// A person may take a day, and other tables need the place.
		return w.approval(call, *cleared, settings, why), dispatch.Release(ctx, w.Items, plan.Location, call.Execution)
	}
	return w.job(ctx, call, plan, *cleared, settings)
}

// whyNoEngine says why the stack cannot run a table's job, or "" if it can.
func (w *Workflow) whyNoEngine(ctx context.Context, table repair.Table) string {
	switch s := table.Settings; {
	case w.Engine != config.EngineEMRServerless && w.Engine != config.EngineGlue:
		return "The stack has no repair engine."
	case s.EndpointURL != "" || s.CredentialsSecretARN != "":
		// The engine would act on whichever bucket has this name on AWS.
		return "The table has its own endpoint or credentials, which the stack's engine cannot use."
	}
	// A table that cannot be read is the guard's to refuse.
	if properties, err := hudi.ReadProperties(ctx, table.Store); err == nil {
		return w.Hudi.Against(properties.Version)
	}
	return ""
}

// lease takes or renews the table's lease. If it is busy, it says what to do next.
func (w *Workflow) lease(ctx context.Context, call Call, plan repair.Plan) (next guarded, busy bool, err error) {
	why, err := dispatch.Acquire(ctx, w.Items, plan.Location, call.Execution, max(w.MaxConcurrent, 1), w.Now())
	if why == "" || err != nil {
		return guarded{}, false, err
	}
	if waits := call.State.Guard.Waits; waits < maxLeaseWaits {
		return guarded{Next: nextWait, Seconds: int(leasePoll.Seconds()), Waits: waits + 1}, true, nil
	}
	o := plan.Refused(repair.Refuse(repair.RuleBusy, "After %.0f hours of waiting, %s.", (maxLeaseWaits*leasePoll).Hours(), why), w.Now())
	return guarded{Next: nextFinish, Outcome: &o}, true, nil
}

func (w *Workflow) approval(call Call, cleared repair.Clearance, s config.Settings, why string) guarded {
	return guarded{Next: nextApprove, Seconds: max(int(w.ApprovalTimeout.Seconds()), 1), Request: &dispatch.Request{
		SchemaVersion: repair.SchemaVersion,
		Execution:     call.Execution,
		Operation:     cleared.Operation,
		TableName:     cleared.TableName,
		Location:      s.Location.String(),
		Instants:      cleared.Instants,
		Named:         cleared.Named,
		Why:           why,
		Evidence:      cleared.Evidence,
		Routing:       repair.RoutingOf(s),
		Asked:         w.Now().UTC(),
		Expires:       w.Now().Add(w.ApprovalTimeout).UTC().Truncate(time.Second),
	}}
}

func (w *Workflow) job(ctx context.Context, call Call, plan repair.Plan, cleared repair.Clearance, s config.Settings) (guarded, error) {
	// The deadline is read before the lease is renewed, so it always ends first.
	args := spark.ArgumentsFor(cleared, s, plan.Location, w.Now().Add(dispatch.JobDeadline))
	args["--on-engine"] = "true"
	if wait, busy, err := w.lease(ctx, call, plan); busy || err != nil {
		return wait, err
	}
	next := guarded{Next: w.Engine, Cleared: &cleared}
	if w.Engine == config.EngineGlue {
		next.GlueArguments = args
	} else {
		next.EMR = spark.NewEMRRun(call.Execution, w.ScriptURI, args)
	}
	return next, nil
}
