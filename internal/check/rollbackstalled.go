package check

import (
	"fmt"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

var rollbackStalled = Check{
	Code:  report.CodeRollbackStalled,
	Title: "A rollback or restore stopped",
	Explanation: "A rollback or restore is pending and has been silent for `inflight_timeout_hours`. " +
		"A rollback's own time is not that of the write that it undoes; the finding names both. " +
		"A stopped restore leaves the table between two states, so it is neither readable nor writable, which is critical. " +
		"While a restore is at work there is no finding: the table is `UNKNOWN`, which shuts its gate and alerts nobody.\n\n" +
		"Repeat the rollback of the same target, or the restore to the same savepoint. Hudi reuses the stored plan.",
	DoNotDelete: "The rollback's or restore's plan. It is the only list of what is still to be undone.",
	depth:       report.DepthTimeline,
	run:         findStalledRollbacks,
}

// RunningRestore returns a pending restore that shows life. It plans a rollback
// for each commit in turn, so life in any of those is its own.
func (f *Facts) RunningRestore() (instant string, running bool) {
	for _, p := range f.Pending {
		if instant == "" && p.Action == string(timeline.ActionRestore) {
			instant = p.Instant
		}
		running = running || instant != "" && isUndo(timeline.Action(p.Action)) && p.Verdict == report.VerdictActive
	}
	return instant, running
}

func findStalledRollbacks(f *Facts) []report.Finding {
	stalled := f.stuck(report.CodeRollbackStalled)
	if _, running := f.RunningRestore(); running || len(stalled) == 0 {
		return nil
	}
	finding := f.aboutPending(stalled)
	finding.Severity = report.SeverityWarning
	for _, p := range stalled {
		if p.Action == string(timeline.ActionRestore) {
			finding.Severity, finding.Hurts = report.SeverityCritical, everyone
			finding.Summary = fmt.Sprintf("Restore %s stopped %s ago, with the table half restored.", p.Instant, f.since(p.LastActivity))
			finding.Remedy = "Stop all writers and repeat the restore to the same savepoint, with the writer's Hudi release."
			return one(finding)
		}
	}
	oldest := stalled[0]
	if oldest.Target == "" {
		finding.Summary = fmt.Sprintf("Rollback %s%s stopped %s ago, and has no usable plan.", oldest.Instant, andOthers(len(stalled)), f.since(oldest.LastActivity))
		finding.Remedy = "Restart the writer. Hudi drops a requested rollback that has no usable plan, and plans it again."
		return one(finding)
	}
	finding.Instants = append(finding.Instants, oldest.Target)
	finding.Summary = fmt.Sprintf("Rollback %s%s of %s stopped %s ago.", oldest.Instant, andOthers(len(stalled)), oldest.Target, f.since(oldest.LastActivity))
	finding.Remedy = "Resume it, and do not plan a second one: " + f.command("repair", "--instant", oldest.Target) + "."
	if target, found := f.oldestPending(func(p report.Pending) bool { return p.Instant == oldest.Target }); found {
		finding.CausedBy = stuckCode(target)
		if target.Verdict == report.VerdictStalled || target.Verdict == report.VerdictScheduled {
			finding.Remedy = "Run the " + target.Action + " " + target.Instant + " again. It finishes this rollback first."
		}
	}
	return one(finding)
}
