package sentinel

import (
	"context"
	"time"

	"hudi-sentinel/internal/alert"
	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
)

const longestInvocation = 15 * time.Minute

var lostAudit = report.Failure{
	Kind:    report.FailureMemoryLimit,
	Message: "An attempt at this audit ended without a result, as when the function is killed for want of memory.",
	Remedy:  "If this stays, look for the attempt in the function's log, and give the function more memory.",
}

// storeLost stores a failure on behalf of an earlier audit that stored nothing.
// A process that is killed cannot say so, and this one may be killed in turn.
func (p *Pipeline) storeLost(ctx context.Context, job Job, before health.State) (health.State, []alert.Message, error) {
	ctx, cancel := bookkeeping(ctx)
	defer cancel()
	at, err := p.killedAt(ctx, before)
	if err != nil {
		return before, nil, err
	}
	proven := !at.IsZero()
	if proven {
		job.Depth = report.DepthFull
	} else {
		last := before.Timeline
		if job.Depth == report.DepthFull {
			last = before.Full
		}
		lostBefore := last.Report != nil && !last.OK() && *last.Report.Failure == lostAudit
		// The earlier delivery may have stored its own failure, and then could not publish.
		if !job.Redelivered || last.Started().After(job.EventTime) && !last.OK() && !lostBefore {
			return before, nil, nil
		}
		// A delivery can also repeat because it was throttled. Only this failure, left
		// unanswered for longer than a function lives, proves that one was killed.
		at, proven = p.now(), lostBefore && p.now().Sub(last.Started()) > longestInvocation
	}
	var result Result
	state, _, err := p.save(ctx, job, audit.Outcome{Report: failed(job, at, lostAudit)}, before, proven)
	if err != nil {
		return before, nil, err
	}
	_ = p.announce(ctx, job, state, &result) // what stays in the outbox is tried again after the audit
	return state, result.Alerts, nil
}
