package check

import (
	"fmt"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var writeAmplification = Check{
	Code:  report.CodeWriteAmplification,
	Title: "Writes copy far more rows than they change",
	Explanation: "The median recent write stored 100 times the rows that it changed, and 50,000 or more. " +
		"Copy-on-write rewrites a whole file to update one row, and either table type rewrites a small file to add rows to it. This is `info`.\n\n" +
		"For updates, move to a merge-on-read table, if all your readers can merge logs. For inserts, write new files and cluster them later.",
	DoNotDelete: "Old versions of the files. The cleaner removes them when no query needs them.",
	needs:       needsFiles,
	run:         findWriteAmplification,
}

const highAmplification = 100

func findWriteAmplification(f *Facts) []report.Finding {
	recent := f.currentWrites()
	if len(recent) == 0 {
		return nil
	}
	typical := medianBy(recent, write.amplification)
	if !typical.amplified() {
		return nil
	}
	finding := report.Finding{
		Severity: report.SeverityInfo, Instants: []string{typical.instant.Time},
		Summary:   fmt.Sprintf("A typical write stores %s to change %s.", render.Count(typical.Rows, "row"), render.Number(typical.changed())),
		Threshold: fmt.Sprintf("%d times the rows changed, and %s rows", highAmplification, render.Number(manyRows)),
		Evidence: []string{fmt.Sprintf("%s, the median of the last %d writes, inserted %s, updated %s and deleted %s", typical.instant.Time, len(recent),
			render.Count(typical.Inserts, "row"), render.Number(typical.Updates), render.Number(typical.Deletes))},
		Remedy: f.unlessUnsafeToRewrite(f.amplificationAdvice(typical)),
	}
	copied := typical.bytesOf(typical.Rows-typical.changed()) * f.writesPerDay(recent)
	price(&finding, "writes copy "+render.Bytes(int64(copied))+" of unchanged rows daily", copied/rewriteRate)
	return one(finding)
}

func (w write) amplified() bool { return w.Rows >= manyRows && w.amplification() >= highAmplification }

func (f *Facts) amplificationAdvice(typical write) string {
	writer := f.engine()
	if f.Properties.Type == hudi.MergeOnRead || typical.Updates+typical.Deletes == 0 && !f.bucketed() && writer != flink {
		const cause = "Each write rewrites small files to add rows to them. "
		if plan, found := f.pendingPlan(timeline.ActionClustering); found {
			return cause + f.planAdvice(timeline.ActionClustering, plan)
		}
		return cause + f.clusteringAdvice("hoodie.parquet.small.file.limit=0")
	}
	return "Write less often, or use merge-on-read if all your readers can merge logs. " + f.copyAdvice(map[engine]string{
		spark:    "hoodie.datasource.write.table.type=MERGE_ON_READ",
		streamer: "--table-type MERGE_ON_READ",
		flink:    "table.type=MERGE_ON_READ",
	}[writer])
}
