package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var duplicateKeys = Check{
	Code:  report.CodeDuplicateKeys,
	Title: "Keys that should be unique are not",
	Explanation: "Several live rows have the same record key, so queries count them twice. `count` is the number of surplus rows. " +
		"The usual causes are two writers that insert the same key at once, a lost executor, and an index that missed a row. " +
		"[Verifying contents](verify.md#duplicate-keys) says which keys are compared, and when.\n\n" +
		"It is critical if `unique_keys` says that keys are unique, or if every write in the table's history was an upsert or a delete. " +
		"It is a warning if part of that history is gone or too large to read, since an insert there was allowed to repeat a key.\n\n" +
		"Mend the writer first. Then Hudi's procedure `repair_deduplicate` cures one partition of a copy-on-write table. " +
		"On merge-on-read, write the partition's rows back without their duplicates, " + withOverwrite,
	DoNotDelete: "The files that hold the copies. They hold other rows too.",
	needs:       needsContents,
	run:         findDuplicateKeys,
}

// withOverwrite ends the advice to rewrite some partitions. Spark's save mode of nearly the same name deletes the table's folder.
const withOverwrite = "with the write operation `insert_overwrite` in save mode `append`. Save mode `overwrite` would delete the whole table."

// keepsKeysUnique holds the operations that look a key up before they write it, or add none.
var keepsKeysUnique = []string{"UPSERT", "UPSERT_PREPPED", "DELETE", "DELETE_PREPPED", "DELETE_PARTITION"}

// FindInsert names a write in the ledger that was allowed to repeat a key, or is "".
func FindInsert(l *ledger.Ledger) string {
	for _, instant := range slices.Sorted(maps.Keys(l.Commits)) {
		switch commit := l.Commits[instant]; {
		case !commit.ChangedData || slices.Contains(keepsKeysUnique, commit.Operation):
		case commit.Operation == "" || commit.Operation == "UNKNOWN":
			return "commit " + instant + " may have been an insert"
		default:
			return fmt.Sprintf("commit %s was written with %.40s", instant, strings.ToLower(commit.Operation))
		}
	}
	return ""
}

func findDuplicateKeys(f *Facts) []report.Finding {
	found := f.Contents.Duplicates
	if len(found) == 0 {
		return nil
	}
	finding := report.Finding{Severity: report.SeverityCritical, Threshold: "unique_keys = " + f.Settings.UniqueKeys}
	for _, partition := range found {
		finding.Rows += partition.Surplus
		if len(finding.Partitions) < report.MaxPartitions {
			finding.Partitions = append(finding.Partitions, partition.Partition)
			finding.Evidence = append(finding.Evidence, where(partition.Partition)+" has "+render.Count(partition.Surplus, "surplus row"))
		}
		for _, repeat := range partition.Samples {
			finding.Evidence = append(finding.Evidence, describeRepeat(repeat, &finding))
		}
	}
	slices.Sort(finding.Instants)
	slices.Sort(finding.Paths)
	finding.Count, finding.Instants, finding.Paths = int(finding.Rows), slices.Compact(finding.Instants), slices.Compact(finding.Paths)
	culprit := where(found[0].Partition) + " repeats"
	if len(found) > 1 {
		culprit = render.Count(len(found), "partition") + " repeat"
	}
	finding.Summary = "Queries return " + render.Count(finding.Rows, "row") + " too many, because " + culprit + " keys that should be unique."
	finding.Remedy = "Find out how those commits came to add a key that was there: two writers at once, or an index that missed it. Then " + f.deduplicate(found[0].Partition)
	if f.Settings.UniqueKeys == config.UniqueAuto {
		finding.Remedy += " Then set unique_keys to partition, since auto looks for no new duplicates after an overwrite."
	}
	if f.Settings.UniqueKeys == config.UniqueAuto && !f.Contents.HistoryKnown {
		finding.Severity = report.SeverityWarning
		finding.Remedy = "Part of the table's history is unknown. If an insert was meant to repeat keys, set unique_keys to off. " + finding.Remedy
	}
	return one(finding)
}

func where(partition string) string {
	if partition == "" {
		return "the table"
	}
	return "partition " + partition
}

func describeRepeat(repeat probe.Repeat, finding *report.Finding) string {
	var places []string
	for _, at := range repeat.Places {
		id, _ := ledger.Identify(at.File)
		place := "file group " + hudi.Join(id.Partition, id.FileID)
		if finding.Paths = append(finding.Paths, at.File); at.Commit != "" {
			place, finding.Instants = place+" from commit "+at.Commit, append(finding.Instants, at.Commit)
		}
		places = append(places, place)
	}
	return fmt.Sprintf("key %q is in %s: %s", repeat.Key, render.Count(repeat.Copies, "row"), strings.Join(places, ", "))
}

// deduplicate gives Hudi's own cure. Its procedure reads base files alone, one partition at a time.
func (f *Facts) deduplicate(partition string) string {
	if f.Properties.Type == hudi.MergeOnRead || partition == "" {
		return "stop the writers, read all the rows of those partitions, keep one of each key, and write them back " + withOverwrite
	}
	quoted := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	return fmt.Sprintf("stop the writers and run, in Spark SQL and for each partition, `CALL repair_deduplicate(table => '%s', duplicated_partition_path => '%s', repaired_output_path => 'A_NEW_FOLDER')`. "+
		"That dry run writes a mended copy of the partition to the new folder. Do not set `dry_run => false`, which replaces files behind the timeline's back. Put all the copy's rows in place "+withOverwrite,
		quoted(f.Properties.Name), quoted(partition))
}
