package check

import (
	"fmt"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var compactionBacklog = Check{
	Code:  report.CodeCompactionBacklog,
	Title: "Logs pile up faster than compaction merges them",
	Explanation: "A file group has more than `max_log_files_per_slice` live logs. Snapshot queries merge them all, " +
		"read-optimized queries see none of them, and the cleaner cannot remove them.\n\n" +
		"Run the waiting compactions, or compact more often.",
	DoNotDelete: "Logs. They hold committed rows.",
	needs:       needsFiles,
	run:         findCompactionBacklog,
}

func findCompactionBacklog(f *Facts) []report.Finding {
	worst := f.Files.MostLogs
	if worst.Files <= f.Settings.MaxLogFilesPerSlice {
		return nil
	}
	finding := aboutFiles(report.SeverityWarning, worst)
	finding.Summary = fmt.Sprintf("The worst file group has %s live logs.", render.Number(worst.Files))
	finding.Threshold = setting("max_log_files_per_slice", float64(f.Settings.MaxLogFilesPerSlice))
	finding.Evidence = []string{"read-optimized queries see that group as of " + worst.Instants[0]}
	finding.Remedy = "Schedule and run a compaction, and check that the writer or a separate job does so regularly."
	if f.lacksData() {
		finding.Remedy = f.resumeService(timeline.ActionCompaction, "")
	}
	if plan, found := f.oldestPending(func(p report.Pending) bool { return p.Action == string(timeline.ActionCompaction) }); found {
		finding.Remedy, finding.CausedBy = f.resumeService(timeline.ActionCompaction, plan.Instant), stuckCode(plan)
	}
	return one(finding)
}
