package check

import (
	"fmt"
	"slices"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var savepointOld = Check{
	Code:  report.CodeSavepointOld,
	Title: "An old savepoint pins files and commits",
	Explanation: "A savepoint is older than `max_savepoint_age_days`. The cleaner keeps its files, and by default archival stops at it. " +
		"It is a warning once it pins more than the bloat thresholds allow, or stalls archival. Until then it is `info`.\n\n" +
		"Delete it with `CALL delete_savepoint` (before Hudi 0.12, `savepoint delete` in hudi-cli) if nobody would restore to it, or raise the setting if it is meant to stay.",
	DoNotDelete: "The savepoint's data files. A restore needs them all.",
	needs:       needsFiles,
	run:         findOldSavepoints,
}

func findOldSavepoints(f *Facts) []report.Finding {
	old := f.Ledger.Timeline.Filter(func(i timeline.Instant) bool {
		return i.Done() && i.Action == timeline.ActionSavepoint && f.Now.Sub(i.Modified()) > hours(24*f.Settings.MaxSavepointAgeDays)
	})
	if len(old) == 0 {
		return nil
	}
	pinned := f.Files.Savepointed
	later := len(f.Ledger.Timeline.Filter(func(i timeline.Instant) bool { return i.Done() && i.Action.WritesData() && i.Time > old[0].Time }))
	finding := report.Finding{
		Severity: report.SeverityInfo, Count: len(old), Paths: pinned.Paths,
		Summary:   fmt.Sprintf("Savepoint %s%s is %s old, and savepoints keep %s from being cleaned.", old[0].Time, andOthers(len(old)), f.since(old[0].Modified()), amount(pinned)),
		Remedy:    f.deleteSavepoint(),
		Evidence:  []string{render.Count(later, "commit") + " after it on the active timeline"},
		Threshold: setting("max_savepoint_age_days", f.Settings.MaxSavepointAgeDays),
	}
	for _, savepoint := range old {
		finding.Instants = append(finding.Instants, savepoint.Time)
	}
	stopsArchival := slices.ContainsFunc(findLongTimeline(f), func(long report.Finding) bool { return slices.Contains(long.Instants, old[0].Time) })
	if f.tooMuch(pinned.Bytes) || stopsArchival {
		finding.Severity = report.SeverityWarning
	}
	return one(finding)
}

func (f *Facts) deleteSavepoint() string {
	if f.lacksData() || f.standing.Status == report.StatusDamaged {
		return "Keep the savepoint while the table is damaged: a restore to it may be the way back."
	}
	return "If nobody would restore to the savepoint, delete it with " + f.hudiTool("delete_savepoint", "savepoint delete") + "."
}
