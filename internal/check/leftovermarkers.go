package check

import (
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

var leftoverMarkers = Check{
	Code:  report.CodeLeftoverMarkers,
	Title: "Markers outlived their write",
	Explanation: "Hudi removes `.hoodie/.temp/<instant>/` after a commit or rollback, but does not retry if that fails. " +
		"Such a folder is litter and no sign of a failed write, so this is always `info`.\n\n" +
		"Leave it, or remove it with Hudi's `delete_marker` procedure (in Hudi 0.11, `marker delete` in hudi-cli).",
	DoNotDelete: "The markers of a pending instant. Its rollback finds its files through them.",
	needs:       needsFiles,
	run:         findLeftoverMarkers,
}

func findLeftoverMarkers(f *Facts) []report.Finding {
	finding := report.Finding{
		Severity: report.SeverityInfo, Threshold: "any folder", Evidence: []string{"no pending instant has their times"},
		Remedy: "Nothing" + f.from(hudi011, ", or remove them with "+f.hudiTool("delete_marker", "marker delete"), "") + ".",
	}
	for _, instant := range f.MarkerDirs {
		_, wasPending := f.Signs[instant]
		write, active := f.Latest.Timeline.Write(instant)
		if wasPending || active && (!write.Done() || f.Now.Sub(write.Modified()) < f.Timeout()) {
			continue
		}
		finding.Count++
		finding.Instants = append(finding.Instants, instant)
		finding.Paths = append(finding.Paths, hudi.MarkerDir+instant+"/")
	}
	if finding.Count == 0 {
		return nil
	}
	finding.Summary = "The table still has the marker files of " + render.Count(finding.Count, "finished write") + "."
	return one(finding)
}
