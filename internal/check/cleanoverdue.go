package check

import (
	"fmt"
	"strconv"
	"time"

	"hudi-sentinel/internal/hudi/cleaner"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var cleanOverdue = Check{
	Code:  report.CodeCleanOverdue,
	Title: "The cleaner is behind",
	Explanation: "Hudi's cleaner would delete files now, and it has not run for `max_clean_interval_hours` or for " +
		"`max_commits_since_clean` commits. A table with nothing to delete gets no clean instant and is never overdue. " +
		"See [what counts as uncleaned](#what-counts-as-uncleaned).\n\n" +
		"Switch automatic cleaning back on, or run the cleaner with the writer's retention. " +
		"After a long pause, start with a longer retention and lower it in steps, or the cleaner may run out of memory.",
	DoNotDelete: "Old file versions, by hand or by a lifecycle rule. The metadata table would still list them, and the newest version of a cold file group can be years old.",
	needs:       needsFiles,
	run:         findOverdueClean,
}

// stagedCatchUpFiles is the backlog from which one clean risks the driver's memory.
const stagedCatchUpFiles = 100_000

// CleanAge is how far the table has come since its last clean.
type CleanAge struct {
	// Instant is the last clean, or "" if the active timeline has none.
	Instant string
	// Since is when it completed or, without one, when the oldest active commit did.
	Since   time.Time
	Commits int
}

// SinceLastClean measures the age of the last clean.
func SinceLastClean(active *timeline.Timeline) CleanAge {
	var age CleanAge
	commits := active.Commits()
	if clean, found := timeline.Last(active.Completed(timeline.ActionClean)); found {
		age.Instant, age.Since = clean.Time, clean.Modified()
	} else if len(commits) > 0 {
		age.Since = commits[0].Modified()
	}
	for _, commit := range commits {
		if commit.Time > age.Instant {
			age.Commits++
		}
	}
	return age
}

func findOverdueClean(f *Facts) []report.Finding {
	age, overdue := SinceLastClean(f.Ledger.Timeline), f.Files.Overdue
	late := f.Now.Sub(age.Since) > hours(f.Settings.MaxCleanIntervalHours) || age.Commits >= f.Settings.MaxCommitsSinceClean
	if overdue.Files == 0 || !late {
		return nil
	}
	finding := aboutFiles(report.SeverityWarning, overdue)
	last := "the active timeline has no clean"
	if age.Instant != "" {
		last = fmt.Sprintf("the last clean ran %s and %s ago", f.since(age.Since), render.Count(age.Commits, "commit"))
		finding.Instants = []string{age.Instant}
	}
	finding.Summary = fmt.Sprintf("The cleaner is behind by %s of old versions, and %s.", amount(overdue), last)
	finding.Threshold = setting("max_clean_interval_hours", f.Settings.MaxCleanIntervalHours) + ", " + setting("max_commits_since_clean", float64(f.Settings.MaxCommitsSinceClean))
	finding.Evidence = []string{f.Retention.String()}
	if _, clean := cleaner.LastClean(f.Ledger); clean != nil && clean.EarliestRetained != "" && clean.EarliestRetained < f.Ledger.Timeline.Start() {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf(
			"archival has overtaken the cleaner: the last clean retained from %s and the active timeline starts at %s, so no margin is left and the next clean scans every partition",
			clean.EarliestRetained, f.Ledger.Timeline.Start()))
	}
	finding.Remedy, finding.CausedBy = f.cleanRemedy("")
	return one(finding)
}

// cleanRemedy returns how to get the cleaner going, and the code of what stops it, if anything does.
func (f *Facts) cleanRemedy(more string) (remedy, cause string) {
	if clean, found := f.oldestPending(func(p report.Pending) bool {
		return p.Action == string(timeline.ActionClean) && p.Verdict == report.VerdictStalled
	}); found {
		return f.resumeService(timeline.ActionClean, clean.Instant), report.CodeServiceStalled
	}
	flag := map[string]string{cleaner.KeepCommits: "--retain-commits", cleaner.KeepHours: "--retain-hours", cleaner.KeepVersions: "--max-retained-versions"}[f.Retention.Name]
	ours := "To clean now: " + f.command("repair", "--operation", "clean") + ". Add `" + flag + "` with the writer's own retention."
	if f.Retention.Source == FromSettings {
		ours = "To clean now: " + f.command("repair", "--operation", "clean", flag, strconv.FormatFloat(f.Retention.Value, 'f', -1, 64)) + "."
	}
	automatic := "`hoodie.clean.automatic=true`"
	if f.flinkWrites() {
		automatic = "`clean.async.enabled=true`"
	}
	remedy = "Check that the writer has " + automatic + ". " + f.offer(ours, "To clean now, run `HoodieCleaner` with the writer's own Hudi release and retention.")
	if f.Files.Overdue.Files >= stagedCatchUpFiles {
		remedy += " With this backlog, start from a longer retention and lower it in steps."
	}
	return f.unlessUnsafeToClean(remedy + more), ""
}
