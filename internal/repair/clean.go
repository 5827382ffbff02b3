package repair

import (
	"fmt"
	"math"
	"slices"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// cleanRest keeps a clean that cannot satisfy the audit from running back to back.
const cleanRest = 6 * time.Hour

// clean runs Hudi's cleaner with the retention that the user set.
type clean struct{}

func (clean) operation() Operation                       { return Clean }
func (clean) noun() string                               { return "clean" }
func (clean) targets() targets                           { return nil }
func (clean) leastContentsMB() float64                   { return 0 }
func (clean) sequel() Sequel                             { return Sequel{Rest: cleanRest, Retried: true} }
func (clean) harm(*view, Clearance) string               { return "" }
func (clean) approval(Clearance, config.Settings) string { return "" }

func (clean) optIn(s config.Settings) (string, bool) { return "trigger_clean_flow", s.TriggerCleanFlow }

func (clean) due(r report.Report, s config.Settings) bool {
	return r.Status == report.StatusCleanOverdue && retention(s) != "" && hasCleanable(r) && verdict.Running(r, "clean") == nil
}

func hasCleanable(r report.Report) bool { return r.Storage != nil && r.Storage.Cleanable.Files > 0 }

func (clean) propose(plan *Plan, r report.Report, _ config.Settings) {
	plan.Reason = summarize(r, "A person asked for a clean.", report.CodeCleanOverdue, report.CodeStorageBloat)
	if r.LatestCleanInstant != nil && *r.LatestCleanInstant != "none" {
		plan.LatestCleanInstant = *r.LatestCleanInstant
	}
}

func (clean) guard(c *Clearance, v *view, _ Plan) *Refusal {
	r, s := v.report, v.settings
	stopped, pending := find(r.Pending, func(p report.Pending) bool { return p.Action == "clean" })
	switch against := verdict.AgainstClean(r); {
	case retention(s) == "":
		return Refuse(RuleNoRetention, "A clean needs the writer's retention, and a guess could delete versions that it keeps. "+
			"Set retain_commits, retain_hours or max_retained_versions.")
	case against != nil:
		return (*Refusal)(against)
	case pending:
		c.Evidence = append(c.Evidence, describe(stopped))
	case !hasCleanable(r):
		return Refuse(RuleNotNeeded, "With the retention %s there is nothing to clean.", retention(s))
	}
	c.Evidence = append(c.Evidence, fmt.Sprintf("With the retention %s, the cleaner would delete %d files.", retention(s), c.Before.Cleanable))
	return nil
}

func (clean) flags(s config.Settings) (map[string]string, []string) {
	return map[string]string{"--retention": retention(s)}, slices.Concat(
		numberFlag("--retain-commits", float64(s.RetainCommits), 0),
		numberFlag("--retain-hours", s.RetainHours, 0),
		numberFlag("--max-retained-versions", float64(s.MaxRetainedVersions), 0))
}

// retention is the job's argument for the retention that the user set, or "".
// Hudi takes whole hours, and rounding up only keeps more.
func retention(s config.Settings) string {
	switch {
	case s.RetainCommits > 0:
		return fmt.Sprintf("commits=%d", s.RetainCommits)
	case s.RetainHours > 0:
		return fmt.Sprintf("hours=%.0f", math.Ceil(s.RetainHours))
	case s.MaxRetainedVersions > 0:
		return fmt.Sprintf("versions=%d", s.MaxRetainedVersions)
	}
	return ""
}

func (clean) verify(v *view, c Clearance) (done, undone string) {
	before := c.Before
	for _, clean := range before.StoppedCleans {
		if instant, ok := v.data.Find(clean, timeline.ActionClean); ok && !instant.Done() {
			return "", fmt.Sprintf("Clean %s is still pending.", clean)
		}
	}
	left, latest := v.report.Storage.Cleanable.Files, lastTime(v.data.Completed(timeline.ActionClean))
	switch {
	case latest <= before.Newest && !slices.Contains(before.StoppedCleans, latest):
		return "", "No new clean has completed."
	// A write since the baseline makes more files cleanable, so the counts no longer compare.
	case left > 0 && left >= before.Cleanable && lastTime(v.data.Commits()) <= before.Newest:
		return "", fmt.Sprintf("%d files are still cleanable.", left)
	}
	return fmt.Sprintf("Clean %s completed. Cleanable files went from %d to %d, and no commit was lost.", latest, before.Cleanable, left), ""
}
