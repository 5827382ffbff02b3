package check

import (
	"slices"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// judgeRollback decides whether an idle write may be rolled back, in the light of the other pending instants.
func (f *Facts) judgeRollback(write *report.Pending, all []report.Pending) {
	restore := slices.IndexFunc(all, func(p report.Pending) bool { return p.Action == string(timeline.ActionRestore) })
	rollback := slices.IndexFunc(all, func(p report.Pending) bool { return p.Target == write.Instant && p.Verdict == report.VerdictActive })
	// Hudi undoes a completed commit by first making it pending again, with its old files.
	earlier, _ := f.previously(*write)
	undoing := rollback >= 0 && f.Previous != nil || restore >= 0 && all[restore].Verdict == report.VerdictActive
	if undoing && earlier.Verdict != report.VerdictAbandoned {
		by := all[max(restore, rollback)]
		write.ProvenDead, write.OnceCompleted = false, false
		write.Verdict, write.Reason = report.VerdictActive, by.Action+" "+by.Instant+" is undoing it"
		return
	}
	write.MayHaveCompleted = write.WroteFiles && !f.leftMarkersOrHeartbeat(write.Instant) && !write.OnceCompleted
	switch {
	case write.OnceCompleted:
	case restore >= 0:
		write.Reason += "; no rollback while restore " + all[restore].Instant + " is pending"
	case rollback >= 0:
		write.Reason += "; rollback " + all[rollback].Instant + " is already running"
	case f.Identity.Owner == report.OwnerExternal:
		write.Reason += "; no rollback, because another table format owns the files"
	case len(f.Latest.Timeline.Unknown) > 0:
		write.Reason += "; no rollback while the timeline holds an action that is not known"
	case !f.DataRead:
		write.Reason += "; only a full audit, which sees its data files, can call a rollback safe"
	case f.archiveMayHoldIt(*write):
		write.Reason += "; no rollback, because the archive has a gap where it would show that the write completed"
	default:
		write.RollbackSafe = true
		if write.MayHaveCompleted {
			write.Reason += "; it left no markers, so make sure that nobody deleted its completed file"
		}
	}
}

// archiveMayHoldIt reports whether the archive has a gap where it would show that a doubtful write completed.
func (f *Facts) archiveMayHoldIt(write report.Pending) bool {
	return write.MayHaveCompleted && f.Ledger.History != nil && f.Ledger.History.HasGapAt(write.Instant)
}

// noteCompletion marks an idle write that had completed and has lost that file.
// A pending restore explains one; a pending rollback does not, since writers start those by themselves.
func (f *Facts) noteCompletion(write *report.Pending) {
	proof := f.proofOfCompletion(write.Instant)
	if earlier, _ := f.previously(*write); proof == "" && earlier.OnceCompleted && !f.DataRead {
		proof = "an earlier audit"
	}
	if write.OnceCompleted = proof != "" && !f.Restoring(); write.OnceCompleted {
		write.Reason += "; no rollback, because " + proof + " shows that it once completed"
	}
}

// proofOfCompletion names what shows that a pending write had completed, or is "".
func (f *Facts) proofOfCompletion(instant string) string {
	if _, savepointed := f.Latest.Timeline.Find(instant, timeline.ActionSavepoint); savepointed {
		return "a savepoint"
	}
	if f.Ledger.ArchivedAsCommitted(instant) {
		return "the archive"
	}
	if later := f.Ledger.BuiltOn[instant]; later != "" {
		return later + ", which built on it,"
	}
	return ""
}

// leftMarkersOrHeartbeat is evidence of failure: a commit removes both.
func (f *Facts) leftMarkersOrHeartbeat(instant string) bool {
	signs := f.Signs[instant]
	return signs != nil && signs.Markers.Count+signs.Heartbeat.Count > 0
}
