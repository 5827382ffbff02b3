package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi/orphan"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/sweep"
)

// sweepExamples is how many files the text shows of a rule that does not delete.
const sweepExamples = 3

// sweepText collects lines in which users' text stays text.
type sweepText struct{ strings.Builder }

func (t *sweepText) line(format string, args ...any) {
	t.WriteString(render.Plain(fmt.Sprintf(format, args...)) + "\n")
}

func (a *app) printSweep(plan *sweep.Plan, f sweepFlags) error {
	for _, warning := range plan.Warnings {
		a.Notef("hudi-sentinel: warning: %s", warning)
	}
	if a.WantsJSON() {
		return a.PrintJSON(plan)
	}
	var text sweepText
	text.line("%s: %s scanned, cutoff %s", plan.Location, render.Count(plan.Summary.Scanned, "file"), render.Time(plan.Cutoff))
	for _, files := range byRule(plan.Files) {
		text.rule(files)
	}
	text.line("")
	summary, table := plan.Summary, render.QuoteLocation(plan.Location)
	switch {
	case summary.Planned == 0:
		text.line("Nothing to delete.")
	case plan.Applied:
		text.line("Deleted %s, %s; %d failed.", render.Count(summary.Deleted, "file"), render.Bytes(summary.BytesReclaimed), summary.Failed)
		if summary.Deleted > 0 {
			text.line("The copies are in %s", plan.Quarantine)
			text.line("To undo: hudi-sentinel sweep %s --restore %s%s", table, render.ShellQuote(f.quarantine), a.Carried)
		}
	default:
		text.line("Would delete %s, %s, %.1f%% of the table. Nothing was changed.",
			render.Count(summary.Planned, "file"), render.Bytes(summary.PlannedBytes), summary.Percent())
		more := "--apply --quarantine " + render.ShellQuote(cmp.Or(f.quarantine, "PLACE"))
		if summary.TooLarge() {
			more += " --allow-large"
		}
		if !f.apply {
			text.line("To do it, add: %s", more)
		}
	}
	_, err := fmt.Fprint(a.Stdout, text.String())
	return err
}

// byRule groups files by their rule, with deletions last, next to the conclusion.
func byRule(files []sweep.File) [][]sweep.File {
	order := []orphan.Decision{orphan.SkipUnknown, orphan.Keep, orphan.Defer, orphan.Delete}
	var groups [][]sweep.File
	for _, file := range files {
		at := slices.IndexFunc(groups, func(group []sweep.File) bool { return group[0].Rule == file.Rule })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], file)
	}
	slices.SortFunc(groups, func(a, b []sweep.File) int {
		return cmp.Or(slices.Index(order, a[0].Decision)-slices.Index(order, b[0].Decision), cmp.Compare(a[0].Rule, b[0].Rule))
	})
	return groups
}

func (t *sweepText) rule(files []sweep.File) {
	var bytes int64
	for _, file := range files {
		bytes += file.Bytes
	}
	rule := files[0].Rule
	t.line("")
	t.line("%s (%s): %s, %s", rule.Decision(), rule, render.Count(len(files), "file"), render.Bytes(bytes))
	t.line("  Why: %s.", rule.Meaning())
	for i, file := range files {
		if i == sweepExamples && rule.Decision() != orphan.Delete {
			t.line("  and %s more, which --format json lists", render.Number(len(files)-i))
			break
		}
		t.line("  %s", file.Path)
		if file.Error != "" {
			t.line("    FAILED: %s", file.Error)
		}
	}
}

func (a *app) printRestoration(result *sweep.Restoration) error {
	if a.WantsJSON() {
		return a.PrintJSON(result)
	}
	var text sweepText
	for _, file := range result.Files {
		text.line("%-15s  %s", cmp.Or(file.Outcome, "not reached"), file.Path)
		if file.Error != "" {
			text.line("  %s", file.Error)
		}
	}
	summary := result.Summary
	text.line("Restored %s, %s; %d already present, %d failed. The quarantine keeps its copies.",
		render.Count(summary.Restored, "file"), render.Bytes(summary.BytesRestored), summary.Present, summary.Failed)
	_, err := fmt.Fprint(a.Stdout, text.String())
	return err
}
