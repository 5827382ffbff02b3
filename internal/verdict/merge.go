package verdict

import (
	"slices"

	"hudi-sentinel/internal/report"
)

// Merge combines the newest result of each depth, failed ones too, into one
// report. At most one of them may be nil.
//
// A full audit sees all that a timeline audit does, so it wins unless it is
// older. A newer timeline audit keeps what only the full one could see, and
// does not clear its failure. Both must state the same losses.
func Merge(timeline, full *report.Report) report.Report {
	if timeline == nil || full != nil && !full.AuditTimestamp.Before(timeline.AuditTimestamp) {
		return *full
	}
	merged := *timeline
	if full == nil || timeline.Failure != nil {
		return merged
	}
	merged.Failure = full.Failure
	merged.StorageFigures = full.StorageFigures
	merged.Findings = mergeFindings(timeline, full)
	merged.Schema = mergeSchema(timeline.Schema, full.Schema)
	merged.Pending = mergePending(timeline.Pending, full.Pending)
	merged.MetadataTableStatus = mergeMetadataStatus(timeline.MetadataTableStatus, full.MetadataTableStatus)
	Conclude(&merged)
	if full.Readable == report.AnswerUnknown && merged.Readable == report.AnswerYes {
		merged.Readable = report.AnswerUnknown
	}
	return merged
}

func mergeFindings(timeline, full *report.Report) []report.Finding {
	merged := slices.Clone(timeline.Findings)
	for i, finding := range full.Findings {
		again := slices.IndexFunc(timeline.Findings, func(f report.Finding) bool {
			// The warning about a commit does not stand for the files that it left unreadable.
			return f.Code == finding.Code && slices.Equal(f.Instants, finding.Instants) && (f.Code != report.CodeSchemaChanged || f.Depth == finding.Depth)
		})
		seenAgain := again >= 0
		if seenAgain && finding.CausedBy == report.CodeCorruptFile { // a cause that a timeline audit cannot see
			merged[again].CausedBy = finding.CausedBy
		}
		if finding.Depth == report.DepthFull && !finding.Loss && !seenAgain && !wentWithItsCause(finding, full.Findings[rootOf(full.Findings, i)], timeline, full) {
			merged = append(merged, finding)
		}
	}
	return merged
}

// wentWithItsCause reports whether a stuck instant's effect ended when that
// instant did. Kept alone, it would read as new damage. An effect that hurts
// ends only by a rollback or a commit: deleting the instant by hand leaves its files.
func wentWithItsCause(effect, cause report.Finding, timeline, full *report.Report) bool {
	stuck := []string{report.CodeAbandonedWrite, report.CodeUndecidedWrite, report.CodeServiceStalled, report.CodeRollbackStalled}
	if !slices.Contains(stuck, cause.Code) || worstOf(timeline.Findings, cause.Code) >= 0 {
		return false
	}
	return len(effect.Hurts) == 0 || slices.ContainsFunc(timeline.Timeline, func(i report.Instant) bool {
		settles := i.Action == "rollback" || slices.Contains(cause.Instants, i.Instant)
		return settles && i.State == "completed" && i.Modified.After(full.AuditTimestamp)
	})
}

// mergePending keeps a full audit's word that a rollback is safe while the
// timeline shows no reason to doubt it. Every repair checks again anyway.
func mergePending(timeline, full []report.Pending) []report.Pending {
	merged := slices.Clone(timeline)
	undoing := restoring(timeline) || slices.ContainsFunc(timeline, func(p report.Pending) bool {
		return p.Action == "rollback" && p.Verdict == report.VerdictActive
	})
	for i, pending := range merged {
		for _, earlier := range full {
			same := earlier.Instant == pending.Instant && earlier.Action == pending.Action
			if same && earlier.RollbackSafe && !undoing && !pending.OnceCompleted &&
				pending.Verdict == report.VerdictAbandoned && !pending.LastActivity.After(earlier.LastActivity) {
				merged[i].RollbackSafe, merged[i].MayHaveCompleted, merged[i].Reason = true, earlier.MayHaveCompleted, earlier.Reason
			}
		}
	}
	return merged
}

func mergeMetadataStatus(timeline, full *report.MetadataStatus) *report.MetadataStatus {
	if timeline == nil || full == nil {
		return timeline
	}
	unverified := *timeline == report.MetadataUnverified
	if *full == report.MetadataHealthy && unverified ||
		*full == report.MetadataInconsistent && (unverified || *timeline == report.MetadataLagging) {
		return full
	}
	return timeline
}
