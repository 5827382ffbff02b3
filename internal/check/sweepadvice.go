package check

import (
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// SweepForecast is what a sweep would do with some files if they were old enough.
type SweepForecast struct {
	// Rulings are by key. A file with none is live as far as a sweep can tell.
	Rulings map[string]Ruling
	// Refusal says why a sweep would not run at all, or is nil.
	Refusal error
}

// Ruling is a sweep's rule for one file.
type Ruling struct {
	storage.Object
	Rule orphan.Rule
}

// What to do about orphans that a sweep keeps.
const (
	rewritePartition = "Read their partitions, keep the rows that belong there, and write those back " + withOverwrite
	findTheirCommit  = "Look in the bucket's versions for their commit's timeline files, and put those back if they were deleted. " +
		"If the write did fail, stop the writers and move these files out of the table."
)

// OrphansToForecast returns the files whose remedy depends on a sweep. That costs a second
// reading of the metadata table, which on a large table harmless orphans do not justify.
func OrphansToForecast(f *Facts) []string {
	const largeTable = 100_000 // files
	orphans, usage := f.Files.Orphans, f.Files.Storage
	if orphans.Visible.Files+orphans.Hidden.Files == 0 && usage.Total.Files > largeTable && !f.tooMuch(orphans.Spare.Bytes) {
		return nil
	}
	return slices.Concat(orphans.Visible.Paths, orphans.Hidden.Paths, orphans.Spare.Paths)
}

// sweepAdvice names a sweep only for the files that one would take. The others get the step that is given.
func (f *Facts) sweepAdvice(sample census.Sample, otherwise string) string {
	switch {
	case f.lacksData():
		return "Leave them while committed data is missing: they may hold the only copy."
	case f.Sweep == nil:
		return "The audit did not work out whether a sweep would take them. Its plan says, and changes nothing."
	case f.Sweep.Refusal != nil:
		return fmt.Sprintf("No sweep can run here (%v). %s", f.Sweep.Refusal, otherwise)
	}
	var newest time.Time
	var kept []string
	for _, key := range sample.Paths {
		if ruling := f.Sweep.Rulings[key]; ruling.Rule.Decision() != orphan.Delete {
			kept = append(kept, key)
		} else if ruling.ModTime.After(newest) {
			newest = ruling.ModTime
		}
	}
	switch {
	case len(kept) == 0:
		return f.sweepCommand("them", newest)
	case len(kept) == len(sample.Paths):
		return f.keptBySweep(kept[0], otherwise)
	default:
		return f.sweepCommand("some of them", newest) + " " + f.keptBySweep(kept[0], otherwise)
	}
}

func (f *Facts) sweepCommand(which string, newest time.Time) string {
	var flags []string
	age := f.Now.Sub(newest)
	if age <= orphan.UsualAge {
		flags = []string{"--older-than-hours", fmt.Sprint(orphan.LeastAge.Hours())}
	}
	apply := "`--apply --quarantine PLACE`"
	if usage := f.Files.Storage; (usage.Failed.Bytes-f.Files.Abandoned.Bytes)*100 > usage.Total.Bytes*orphan.MaxPercent {
		apply = "`--apply --allow-large --quarantine PLACE`"
	}
	plan := f.command("sweep", flags...) + " prints the plan, and " + apply + " carries it out."
	if age > orphan.LeastAge {
		return "A sweep takes " + which + ": " + plan
	}
	from := newest.Add(orphan.LeastAge).Truncate(time.Minute).Add(time.Minute)
	return fmt.Sprintf("A sweep takes %s from %s, once they are a day old: then %s Only their age holds them, so to act sooner, stop the writers and move those files out of the table.",
		which, render.Time(from), plan)
}

func (f *Facts) keptBySweep(key, otherwise string) string {
	rule := f.Sweep.Rulings[key].Rule
	if orphan.HoldsNoRows(f.Sweep.Rulings[key].Object) {
		return key + " is too short to hold a row, but a sweep keeps it (rule `" + string(rule) + "`). Stop the writers, move that file out of the table, and audit again."
	}
	switch rule {
	case "":
		return "A sweep keeps " + key + ", because its commit is archived. " + otherwise
	case orphan.RulePending, orphan.RuleInPlan:
		otherwise = "Let that instant finish, or resolve it, and audit again."
	case orphan.RuleUnreadable:
		otherwise = "Mend that first, and audit again."
	case orphan.RuleOtherFormat:
		otherwise = "Make sure that the other format does not name these files. " + otherwise
	}
	return "A sweep keeps " + key + ", because " + rule.Meaning() + ". " + otherwise
}
