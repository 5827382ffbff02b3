package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/undelete"
)

// undeleteExamples is how many files of one rule the text shows. It shows every file that failed.
const undeleteExamples = 20

type undeleteResult struct {
	*undelete.Plan
	// Audit is the table's verdict afterwards, and null until the plan is applied.
	Audit *report.Report `json:"audit"`
}

func (a *app) printUndelete(result undeleteResult, allowed, also []string) error {
	if a.WantsJSON() {
		return a.PrintJSON(result)
	}
	var text sweepText
	text.line("%s", result.Location)
	text.undeleteFiles("restore", result.Restore)
	text.undeleteFiles("hold", result.Held)
	text.undeleteFiles("leave", result.Traceless)
	var left []string
	for _, rule := range slices.Sorted(maps.Keys(result.Left)) {
		left = append(left, render.Number(result.Left[rule])+" "+string(rule))
	}
	if len(left) > 0 {
		text.line("")
		text.line("Left deleted: %s.", strings.Join(left, ", "))
	}
	for _, risk := range result.Risks {
		text.line("")
		text.line("risk (%s): %s", risk.Rule, risk.Detail)
		// A command that is pasted later must not vouch for whatever is running then.
		if risk.Rule != undelete.PendingWrite {
			allowed = append(allowed, string(risk.Rule))
		} else if !slices.Contains(allowed, string(risk.Rule)) {
			text.line("  If it has stopped, add --allow %s.", risk.Rule)
		}
	}
	text.line("")
	planned, plannedBytes := result.Count("")
	restored, restoredBytes := result.Count(undelete.Restored)
	switch {
	case len(result.Restore) == 0:
		text.line("Nothing to bring back.")
	case result.Applied:
		text.line("Brought back %d of %s, %s.", restored, render.Count(len(result.Restore), "file"), render.Bytes(restoredBytes))
	default:
		more := ""
		if allowed = slices.Compact(slices.Sorted(slices.Values(allowed))); len(allowed) > 0 {
			more = " --allow " + strings.Join(allowed, ",")
		}
		for _, path := range also {
			more += " --also " + render.ShellQuote(path)
		}
		text.line("Would bring back %s, %s. Nothing was changed.", render.Count(planned, "file"), render.Bytes(plannedBytes))
		text.line("To do it, stop the writers and run: hudi-sentinel undelete %s --apply%s%s", render.QuoteLocation(result.Location), more, a.Carried)
	}
	if len(result.Lacks) > 0 {
		text.line("The table needs %s that cannot come back, such as %s.", render.Count(len(result.Lacks), "file"), result.Lacks[0])
	}
	if result.Audit == nil {
		tense := "would then be"
		if len(result.Restore) == 0 {
			tense = "is"
		}
		text.line("The table %s %s. %s", tense, result.Forecast.Status, render.Headline(result.Forecast))
		_, err := fmt.Fprint(a.Stdout, text.String())
		return err
	}
	fmt.Fprintln(a.Stdout, text.String())
	return render.Standing{Report: *result.Audit, Flags: a.Carried}.Text(a.Stdout, render.TextOptions{Style: a.Style()})
}

func (t *sweepText) undeleteFiles(decision string, all []undelete.File) {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b undelete.File) int { return cmp.Compare(a.Rule, b.Rule) })
	for len(all) > 0 {
		rule, files := all[0].Rule, all
		if next := slices.IndexFunc(all, func(f undelete.File) bool { return f.Rule != rule }); next >= 0 {
			files = all[:next]
		}
		all = all[len(files):]
		var bytes, rows int64
		for _, file := range files {
			bytes, rows = bytes+file.Bytes, rows+file.Rows
		}
		amount := render.Count(len(files), "file") + ", " + render.Bytes(bytes)
		if rows > 0 {
			amount += ", " + render.Count(rows, "row")
		}
		t.line("")
		t.line("%s (%s): %s", decision, rule, amount)
		t.line("  Why: %s.", rule.Meaning())
		if slices.Contains(undelete.Risks, rule) {
			t.line("  To bring them back all the same, add --allow %s.", rule)
		}
		if rule == undelete.Traceless {
			t.line("  If you know that it was, add --also PATH, with a path or its start.")
		}
		unshown := 0
		for i, file := range files {
			if i >= undeleteExamples && file.Error == "" {
				unshown++
				continue
			}
			t.line("  %s", file.Path)
			if file.VersionID != "" && file.Method != undelete.Unmark {
				t.line("    version %s", file.VersionID)
			}
			if file.Detail != "" {
				t.line("    %s", file.Detail)
			}
			if file.Error != "" {
				t.line("    FAILED: %s", file.Error)
			}
		}
		if unshown > 0 {
			t.line("  and %s more, which --format json lists", render.Number(unshown))
		}
	}
}
