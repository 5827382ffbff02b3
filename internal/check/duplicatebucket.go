package check

import (
	"fmt"

	"hudi-sentinel/internal/report"
)

var duplicateBucket = Check{
	Code:  report.CodeDuplicateBucket,
	Title: "Two live file groups share a bucket",
	Explanation: "In a partition where every file id starts with a bucket number, two live groups have the same number. " +
		"The writer refuses to start, and readers may see a key twice. Replaced groups do not count. " +
		"The usual causes are speculative tasks, and two writers without a lock.\n\n" +
		"Stop the writer and rewrite the partition from both groups' rows, " + withOverwrite,
	DoNotDelete: "Either group, before its rows are merged. Each may hold rows that the other lacks.",
	needs:       needsFiles,
	run:         findDuplicateBuckets,
}

func findDuplicateBuckets(f *Facts) []report.Finding {
	shared := f.Files.SharedBuckets
	if shared.Files == 0 {
		return nil
	}
	finding := aboutFiles(report.SeverityCritical, shared)
	finding.Hurts, finding.Threshold = everyone, "one live file group per bucket"
	finding.Summary = fmt.Sprintf("The table has %d live file groups that share a bucket, although each bucket may have only one.", shared.Files)
	finding.Remedy = "Stop the writer, deduplicate the partition's rows by key, and write them back " + withOverwrite
	finding.Evidence = []string{shared.Paths[0] + " and " + shared.Paths[1] + " start with the same bucket number"}
	return one(finding)
}
