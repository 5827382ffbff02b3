package check

import (
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

var archivedFile = Check{
	Code:  report.CodeArchivedFile,
	Title: "A file that Hudi needs is in a storage class that cannot be read",
	Explanation: "A file in Glacier Flexible Retrieval or Deep Archive looks normal in a listing, but every read of it fails. " +
		"That is critical for a live data file, for `hoodie.properties` and the active timeline, and for the metadata table. " +
		"For an older version of a data file it is `info`. Glacier Instant Retrieval is readable, and so is a restored copy until it expires. " +
		"A listing does not show Intelligent-Tiering's optional archive tiers, so only `verify` finds files there, and `doctor` warns if those tiers are switched on. A server other than S3 may not show restored copies.\n\n" +
		"Take the table out of the lifecycle rule, restore the files, and copy each onto its own key in a readable class. " +
		"Lifecycle rules go by age, but in a Hudi table even a very old file may be live.",
	DoNotDelete: "The archived files. They hold the table's data.",
	needs:       needsNothing,
	run:         findArchivedFiles,
}

func findArchivedFiles(f *Facts) []report.Finding {
	var findings []report.Finding
	add := func(depth report.Depth, what string, sample census.Sample) {
		if sample.Files == 0 {
			return
		}
		finding := aboutFiles(report.SeverityCritical, sample)
		finding.Depth, finding.Hurts, finding.Threshold = depth, everyone, "any file"
		finding.Summary = "Storage has moved " + amount(sample) + " of " + what + " to an archive class, where every read fails."
		finding.Evidence = []string{sample.Paths[0] + " is listed in Glacier or Deep Archive, with no restored copy"}
		finding.Remedy = "Take the table out of the bucket's lifecycle rule, which `hudi-sentinel doctor` lists. " +
			"Restore the files, then copy each onto its own key in a readable class, because a restored copy expires."
		if f.Settings.Location.Scheme == storage.Azure {
			finding.Evidence = []string{sample.Paths[0] + " is listed in the Archive tier"}
			finding.Remedy = "Take the table out of the account's lifecycle policy. Then set each file's tier to Hot, which can take hours."
		}
		findings = append(findings, finding)
	}
	add(report.DepthTimeline, "the table's properties and timeline", sampleOf(f.Archived))
	if f.Files == nil {
		return findings
	}
	add(report.DepthFull, "live data", f.Files.Tiers.ArchivedLive)
	if f.Contents != nil && len(f.Contents.Archived) > 0 {
		add(report.DepthFull, "live data", sampleOf(f.Contents.Archived))
		unlisted := &findings[len(findings)-1]
		unlisted.Evidence = []string{f.Contents.Archived[0].Key + " is listed as readable, but storage refused to read it because it is archived"}
		if f.Settings.Location.IsS3() {
			unlisted.Remedy = "Take the table out of Intelligent-Tiering's archive tiers, which `hudi-sentinel doctor` lists. Then restore the files, which can take hours."
		}
	}
	add(report.DepthFull, "the metadata table", sampleOf(f.Indexes.Archived))
	if older := f.Files.Tiers.ArchivedOlder; older.Files > 0 && len(findings) == 0 {
		finding := aboutFiles(report.SeverityInfo, older)
		finding.Depth, finding.Threshold = report.DepthFull, "any file"
		finding.Summary = "Storage has moved " + amount(older) + " of older versions to an archive class. Snapshot queries are not affected."
		finding.Evidence = []string{"a query of an earlier time, or a restore, may need " + older.Paths[0]}
		finding.Remedy = "Make sure that the lifecycle rule cannot reach live files. It goes by age, and they can be as old."
		findings = append(findings, finding)
	}
	return findings
}

func sampleOf(objects []storage.Object) census.Sample {
	var sample census.Sample
	for _, object := range objects {
		sample.Files++
		sample.Bytes += object.Size
		sample.Paths = append(sample.Paths, object.Key)
	}
	return sample
}
