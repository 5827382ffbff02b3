package check

import (
	"fmt"

	"hudi-sentinel/internal/report"
)

var abandonedWrite = Check{
	Code:  report.CodeAbandonedWrite,
	Title: "A write stopped and will never commit",
	Explanation: "A commit, deltacommit or overwrite is pending, and its timeline files, heartbeat, markers and data files " +
		"have not changed for `inflight_timeout_hours`. Readers ignore it, but it holds back the cleaner and archival, " +
		"and up to table version 6 the metadata table's compaction too.\n\n" +
		"Roll it back with `hudi-sentinel repair`. Hudi's `rollback_to_instant` procedure takes completed commits only. " +
		"If a write here can be silent for longer than the timeout, raise the timeout.",
	DoNotDelete: "The instant's timeline files. Without them Hudi cannot roll it back, and readers see its data files once archival passes them.",
	depth:       report.DepthTimeline,
	run:         findAbandonedWrites,
}

// oldestRepairable is the first table version that a release with a safe rollback writes.
const oldestRepairable = 6

func findAbandonedWrites(f *Facts) []report.Finding {
	abandoned := f.stuck(report.CodeAbandonedWrite)
	if len(abandoned) == 0 {
		return nil
	}
	oldest := abandoned[0]
	finding := f.aboutPending(abandoned)
	finding.Severity, finding.Hurts = report.SeverityCritical, writers
	finding.Summary = fmt.Sprintf("Write %s%s never committed and has been silent for %s.", oldest.Instant, andOthers(len(abandoned)), f.since(oldest.LastActivity))
	switch {
	case oldest.OnceCompleted:
		finding.Summary = fmt.Sprintf("Write %s%s is pending, although it once completed.", oldest.Instant, andOthers(len(abandoned)))
		finding.Remedy = "Do not roll it back, and stop the writers, which would. Put its completed file back from the bucket's versions or the archive. If it was undone on purpose, finish that with Hudi."
	case f.Identity.Owner == report.OwnerExternal && !f.Ledger.External && !f.Latest.External:
		finding.Remedy = "Restart its writer, which rolls it back through the table's format plug-in (" + f.Ledger.OtherFormat() + "). A job without that plug-in would leave the other format behind."
	case f.Identity.Owner == report.OwnerExternal:
		finding.Remedy = "Run the job that syncs this table to Hudi again. Its files belong to another table format, so do not roll it back."
	case f.Properties.Version < oldestRepairable:
		finding.Remedy = fmt.Sprintf("Make sure that its job has stopped, then roll it back on the writer's own Hudi release, because a newer one upgrades this version %d table: %s prints the plan.",
			f.Properties.Version, f.command("repair"))
	default:
		finding.Remedy = "Make sure that its job has stopped, then roll it back: " + f.command("repair") + " prints the plan, and `--apply` carries it out."
	}
	return one(finding)
}
