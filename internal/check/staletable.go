package check

import (
	"fmt"
	"time"

	"hudi-sentinel/internal/habit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var staleTable = Check{
	Code:  report.CodeStaleTable,
	Title: "No fresh data",
	Explanation: "No write has changed data for `max_staleness_hours`, which is a warning. Without that setting, no rows came when " +
		"[the table's rhythm](gates.md#what-is-learned) expected them, which is `info` unless `severity` raises it. " +
		"Empty commits, compactions, clusterings and dropped partitions do not count.\n\n" +
		"Check the job and its source. A Flink job commits only when it checkpoints.",
	DoNotDelete: "Anything. The table itself is sound.",
	needs:       needsTimeline,
	run:         findStaleness,
}

// Fresh answers whether data changed within max_staleness_hours or, without it, as often as it used to.
func Fresh(f *Facts) report.Answer {
	if w := f.Writes; f.Settings.MaxStalenessHours == 0 {
		if w.NextDue == nil {
			return report.AnswerUnknown
		}
		return habit.Fresh(*w.Rhythm, time.Unix(*w.WrittenAt, 0), f.Now)
	}
	limit := hours(f.Settings.MaxStalenessHours)
	switch {
	case !f.LastWrite.IsZero() && f.Now.Sub(f.LastWrite) <= limit:
		return report.AnswerYes
	case f.Now.Sub(f.latestPossibleWrite()) > limit:
		return report.AnswerNo
	default:
		return report.AnswerUnknown
	}
}

// latestPossibleWrite is LastWrite or, where no commit that was read changed
// data, the time of the newest commit that could have.
func (f *Facts) latestPossibleWrite() time.Time {
	if !f.LastWrite.IsZero() {
		return f.LastWrite
	}
	var latest time.Time
	for position, commit := range f.Ledger.Timeline.Commits() {
		// Whatever is archived came before the first active commit.
		if _, read := f.Ledger.Commits[commit.Time]; (!read || position == 0) && commit.Modified().After(latest) {
			latest = commit.Modified()
		}
	}
	for _, object := range f.Meta.Objects {
		if object.Key == hudi.PropertiesKey && latest.IsZero() {
			latest = object.ModTime
		}
	}
	return latest
}

func findStaleness(f *Facts) []report.Finding {
	if Fresh(f) != report.AnswerNo {
		return nil
	}
	since, learned := f.latestPossibleWrite(), f.Settings.MaxStalenessHours == 0
	if learned {
		since = time.Unix(*f.Writes.WrittenAt, 0)
	}
	finding := report.Finding{
		Severity:  report.SeverityWarning,
		Summary:   "No data has been written for " + f.since(since) + ".",
		Remedy:    "Check that the job runs and that its source has data. A Flink job commits only when it checkpoints.",
		Evidence:  []string{"no commit after " + render.Time(since) + " changed data"},
		Threshold: setting("max_staleness_hours", f.Settings.MaxStalenessHours),
	}
	if rhythm := f.Writes.Rhythm; learned {
		finding.Severity = report.SeverityInfo
		finding.Summary = fmt.Sprintf("No data has been written for %s. The next write was due at %s.", f.since(since), render.Time(*f.Writes.NextDue))
		finding.Evidence = []string{"no commit after " + render.Time(since) + " inserted or updated rows"}
		finding.Threshold = fmt.Sprintf("%s late, learned from writes that come %s apart",
			render.Duration(time.Duration(rhythm.GraceSeconds)*time.Second), render.Duration(time.Duration(rhythm.EverySeconds)*time.Second))
	} else if len(f.Ledger.Timeline.Commits()) == 0 {
		finding.Summary = "Nothing has been committed since the table was created, " + f.since(since) + " ago."
	}
	if last, found := f.oldestPending(func(p report.Pending) bool {
		return (p.Verdict == report.VerdictAbandoned || p.Verdict == report.VerdictUndecided) && p.LastActivity.After(since)
	}); found {
		finding.CausedBy = stuckCode(last)
	} else if len(findRollbackLoop(f)) > 0 {
		finding.CausedBy = report.CodeRollbackLoop
	}
	return one(finding)
}
