package check

import (
	"maps"
	"slices"

	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var writeErrors = Check{
	Code:  report.CodeWriteErrors,
	Title: "A commit completed although it failed to write some records",
	Explanation: "A completed commit counts write errors. Flink's `write.ignore.failed` and Hudi Streamer's `--commit-on-errors` allow that. " +
		"For a write it is a warning: the rejected records never reached the table. For a compaction or clustering it is critical, because those rows had been committed.\n\n" +
		"Find the cause in the job's log, and write those rows again. This is a [loss](losses.md), so it stays open until that commit is undone or you accept it.",
	DoNotDelete: loss.DoNotDelete,
	needs:       needsTimeline,
	losses:      findWriteErrors,
}

func findWriteErrors(f *Facts) []loss.Loss {
	var losses []loss.Loss
	for instant, commit := range f.Ledger.Commits {
		if len(commit.Errors) == 0 || instant < f.AccountFrom {
			continue
		}
		lost := loss.In(loss.WriteErrors, instant)
		if commit.Service {
			lost.Kind = loss.ServiceErrors
		}
		for _, partition := range slices.Sorted(maps.Keys(commit.Errors)) {
			lost.Rows += commit.Errors[partition]
			lost.Show(partition, "", "")
		}
		lost.Evidence = []string{"the write stats of " + instant + " count " + render.Count(lost.Rows, "error")}
		losses = append(losses, lost)
	}
	return losses
}
