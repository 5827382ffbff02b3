package check

import (
	"fmt"

	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var smallFiles = Check{
	Code:  report.CodeSmallFiles,
	Title: "A partition has many small files",
	Explanation: "One partition has 50 or more live file groups under 10 MiB. That is `info`, for a ticket. " +
		"From 10,000 it is a warning, because planning queries and cleans then strains the driver's memory.\n\n" +
		"Cluster the partition, and check the writer's parallelism and `hoodie.parquet.small.file.limit`.",
	DoNotDelete: "The small files. They are live data.",
	needs:       needsFiles,
	run:         findSmallFiles,
}

const manySmallFiles, harmfulSmallFiles = 50, 10_000

func findSmallFiles(f *Facts) []report.Finding {
	small := f.Files.SmallFiles
	if small.Files < manySmallFiles {
		return nil
	}
	finding := aboutFiles(report.SeverityInfo, small)
	if small.Files >= harmfulSmallFiles {
		finding.Severity = report.SeverityWarning
	}
	where := "The table"
	if partition, _ := ledger.Split(small.Paths[0]); partition != "" {
		where = "Partition " + partition
	}
	finding.Summary = fmt.Sprintf("%s has %s small file groups.", where, render.Number(small.Files))
	finding.Evidence = []string{"they average " + render.Bytes(small.Bytes/int64(small.Files))}
	finding.Threshold = fmt.Sprintf("%d groups under %s in one partition", manySmallFiles, render.Bytes(census.SmallFileBytes))
	finding.Remedy = "Cluster it, and check the writer's parallelism and `hoodie.parquet.small.file.limit`."
	return one(finding)
}
