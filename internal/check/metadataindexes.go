package check

import (
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// findDamagedIndexes is the part of metadata-drift that concerns every index but the list of files.
func findDamagedIndexes(f *Facts) []report.Finding {
	finding := report.Finding{Severity: report.SeverityCritical, Hurts: everyone, Threshold: "any file"}
	var indexes []string
	for _, fault := range f.Indexes.Faults {
		// An index with groups for each partition has none while the table has no rows.
		if fault.Kind == metadata.NoGroups && f.Files.Storage.Live.Files == 0 {
			continue
		}
		finding.Count++
		finding.Paths = append(finding.Paths, fault.Key)
		finding.Evidence = append(finding.Evidence, fault.Key+" "+string(fault.Kind))
		indexes = append(indexes, fault.Index)
	}
	if finding.Count == 0 {
		return nil
	}
	finding.Summary = "The metadata table has lost " + render.Count(finding.Count, "file") + " of " + strings.Join(slices.Compact(indexes), ", ") +
		". Queries and writers that use such an index fail or miss rows."
	finding.Remedy = "Stop the writers and read with `hoodie.metadata.enable=false`. Put the files back from the bucket's versions if you can. " +
		f.rebuildAdvice("Otherwise rebuild the metadata table")
	return one(finding)
}
