package check

import (
	"fmt"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var corruptFile = Check{
	Code:  report.CodeCorruptFile,
	Title: "A live file does not decode, or disagrees with its commit",
	Explanation: "Only [`hudi-sentinel verify`](verify.md) raises this, because other audits do not read contents. " +
		"A file that queries need has a broken footer, page or log block, or holds other counts of rows than its commit recorded. " +
		"Queries and compactions that reach it fail, or skip its rows.\n\n" +
		"Pause the cleaner. If the bucket keeps versions and the file was overwritten, put its good version back. " +
		"If its writer made it so, undo that commit with Hudi or restore a savepoint from before it, and write the rows again.",
	DoNotDelete: loss.DoNotDelete,
	depth:       report.DepthFull,
	run:         findCorruptFiles,
}

func findCorruptFiles(f *Facts) []report.Finding {
	faults := f.Contents.Corrupt
	if len(faults) == 0 {
		return nil
	}
	finding := report.Finding{Severity: report.SeverityCritical, Hurts: everyone, Threshold: "any file", Count: len(faults)}
	withOlder := 0
	for _, fault := range faults {
		id, name := ledger.Identify(fault.Key)
		commit := name.Instant
		if written, named := f.Ledger.Written[fault.Key]; named {
			commit = written.Instant
		}
		older := "no older version exists"
		if key := f.olderVersion(id, name); key != "" {
			older, withOlder = "an older version is "+key, withOlder+1
		}
		finding.Rows, finding.Paths, finding.Instants = finding.Rows+fault.Rows, append(finding.Paths, fault.Key), append(finding.Instants, commit)
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s, of commit %s, is %v; %s", fault.Key, commit, fault.Err, older))
		if len(finding.Partitions) < report.MaxPartitions && !slices.Contains(finding.Partitions, id.Partition) {
			finding.Partitions = append(finding.Partitions, id.Partition)
		}
	}
	slices.Sort(finding.Instants)
	finding.Instants = slices.Compact(finding.Instants)
	finding.Summary = "Queries cannot trust " + render.Count(len(faults), "live file") + " whose contents are damaged."
	if finding.Rows > 0 {
		finding.Summary += " That concerns at least " + render.Count(finding.Rows, "row") + "."
	}
	finding.Remedy = "Pause the writers and the cleaner. If a file was overwritten, put its good version back from the bucket's versions. Otherwise load its rows again from their source."
	if withOlder > 0 {
		finding.Remedy = "Pause the writers and the cleaner, which can take the older versions. If a file was overwritten, put its good version back from the bucket's versions. " +
			"Otherwise restore a savepoint from before its commit, or undo the commits back to it with Hudi, and write their rows again."
	}
	return one(finding)
}

// olderVersion returns the newest base file that holds a file's group as it was before that file, or "".
func (f *Facts) olderVersion(id ledger.GroupID, file hudi.DataFile) (key string) {
	for _, other := range filegroup.Find(f.Objects, f.Ledger, id).Files {
		before := other.Instant < file.Instant || other.Instant == file.Instant && file.Kind != hudi.Base
		if other.Kind == hudi.Base && before && other.Slice != "" && !other.Owner.Orphan() {
			key = other.Key
		}
	}
	return key
}
