package sentinel

import (
	"context"
	"fmt"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/report"
)

// storeReserve is kept back from a context's deadline, at which Lambda kills the
// process, to store and announce the audit.
const storeReserve = 10 * time.Second

// Audit reads the job's table, and stores and sends nothing.
func (p *Pipeline) Audit(ctx context.Context, job Job) report.Report {
	ctx, cancel := inTime(ctx, job)
	defer cancel()
	return p.read(ctx, job, health.State{}).Report
}

// inTime returns the context of the job's audits.
func inTime(ctx context.Context, job Job) (context.Context, context.CancelFunc) {
	if !job.Deadline.IsZero() {
		return context.WithDeadline(ctx, job.Deadline)
	}
	if end, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, end.Add(-max(0, Share(ctx, 4, storeReserve))))
	}
	return context.WithCancel(ctx)
}

// auditToStore audits with what the store remembers. Without a queue, it checks a
// write that looks dead by a full audit at once.
func (p *Pipeline) auditToStore(ctx context.Context, job Job, before health.State) audit.Outcome {
	if job.Depth == report.DepthFull {
		defer p.markRunning(ctx, before.Location)()
	}
	ctx, cancel := inTime(ctx, job)
	defer cancel()
	own := p.read(ctx, job, before)
	if p.Enqueue == nil && job.Depth == report.DepthTimeline && len(suspects(own.Report, before.Full, job.Settings)) > 0 {
		job.Depth = report.DepthFull
		// If this fails too, the suspicion must still be stored.
		if full := p.read(ctx, job, before); full.Report.Failure == nil {
			return full
		}
	}
	return own
}

// read is every audit: it opens the storage, and turns what stops it into a report.
func (p *Pipeline) read(ctx context.Context, job Job, before health.State) (outcome audit.Outcome) {
	started := p.now()
	crash := p.survive(ctx, job, func() {
		store, err := p.Open(ctx, job.Settings)
		if err != nil {
			outcome.Report = failed(job, started, openFailure(err))
			return
		}
		var pages []archivePage
		if job.Depth == report.DepthFull && before.Location != "" {
			pages = p.loadArchive(ctx, before.Location)
			defer func() { p.warnUnstored(ctx, before, p.saveArchive(ctx, before.Location, pages, outcome.Archive)) }()
		}
		outcome = audit.Examine(ctx, audit.Request{
			Store:          store,
			Settings:       job.Settings,
			Depth:          job.Depth,
			Now:            p.now,
			Previous:       before.Previous(),
			LastFull:       lastFull(before),
			Losses:         before.Losses,
			Memo:           p.loadMemo(ctx, job, before),
			Catalog:        p.Entries,
			Archive:        summariesIn(pages),
			Cache:          p.Cache,
			MaxMemoryBytes: p.MaxMemoryBytes,
			Progress:       job.Progress,
			OnFile:         job.OnFile,
			Seen:           job.Seen,
			Suspects:       job.Suspects,
			Verify:         job.Verify,
		})
	})
	if crash != nil { // it will crash again, and must not stay healthy
		return audit.Outcome{Report: failed(job, started, crashFailure(crash))}
	}
	if job.Settings.LastGood {
		outcome.Report.Notes = append(outcome.Report.Notes, lastGoodNote)
	}
	return outcome
}

// lastFull returns nil if the stored reports may lack a pending instant.
func lastFull(state health.State) *report.Report {
	if !state.Full.OK() || health.WasCut(*state.Full.Report) || health.WasCut(state.Merged) {
		return nil
	}
	return state.Full.Report
}

// survive runs part of a job and returns its panic, which costs that table alone.
func (p *Pipeline) survive(ctx context.Context, job Job, work func()) *parallel.Panic {
	crash := parallel.Catch(work)
	switch location := job.Settings.Location.String(); {
	case crash == nil:
	case p.Log != nil:
		p.Log.ErrorContext(ctx, "audit crashed", "request_id", job.RequestID, "location", location, "error", crash.Error(), "stack", string(crash.Stack))
	case p.Traces != nil:
		_, _ = fmt.Fprintf(p.Traces, "The audit of %q crashed: %q\n%s", location, crash.Error(), crash.Stack)
	}
	return crash
}

// failed is the report of an audit that gave none.
func failed(job Job, at time.Time, why report.Failure) report.Report {
	name, qualified := audit.Names(job.Settings, nil, "")
	r := report.New(name, job.Settings.Location.String(), job.Depth, at)
	r.QualifiedName, r.Failure = qualified, &why
	return r
}

// openFailure blames the settings, unless the storage itself gave a reason.
func openFailure(err error) report.Failure {
	if failure := audit.FailureOf(fmt.Errorf("open the storage: %w", err)); failure.Kind != report.FailureUnreadable {
		return *failure
	}
	return report.Failure{
		Kind:    report.FailureSettings,
		Message: "The table's storage could not be opened: " + err.Error(),
		Remedy:  "Check the AWS profile, and the table's role, credentials secret and endpoint. On GCS or Azure, check that cloud's credentials.",
	}
}

func crashFailure(cause error) report.Failure {
	return report.Failure{
		Kind:    report.FailureUnreadable,
		Message: fmt.Sprintf("The audit crashed: %v", cause),
		Remedy:  "This is a bug in hudi-sentinel. Report it with the output of `hudi-sentinel audit` on the table.",
	}
}

func storeFailure(err error) report.Failure {
	return report.Failure{
		Kind:    report.FailureUnreadable,
		Message: fmt.Sprintf("The table was not audited, because its stored health could not be read: %v", err),
		Remedy:  "Check the sentinel's own store. `hudi-sentinel audit` needs none.",
	}
}
