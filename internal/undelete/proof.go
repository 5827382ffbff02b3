package undelete

import (
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
)

// Whether it was Hudi that deleted a data file.

// whyLeave returns "" for a file that the table needs and that Hudi did not delete.
func (s *survey) whyLeave(group *filegroup.Group, file filegroup.File, h *history) Rule {
	_, listed := s.listed[file.Key]
	recent := !h.deleted.Before(s.horizon)
	switch {
	case s.cleaned[file.Key]:
		return Cleaned
	case listed && file.Owner != ledger.Pending && file.Slice != "" && file.Instant > s.ledger.ReplacedInArchive(group.GroupID):
		return "" // Hudi takes what it deletes off that list
	case !s.isLive(group, file) && s.ledger.Savepointed[file.Key] == "" && (s.listed != nil || !recent || s.cleanedSince(h.deleted) || file.Instant < s.ledger.ReplacedInArchive(group.GroupID)):
		// A cleaner that has passed it does not come back, and a replaced group would show again once archived.
		if file.Slice == "" {
			return Uncommitted
		}
		return NotNeeded
	case !s.isCommitted(file, h):
		return Uncommitted
	case !recent && (!s.cleansRead || !s.remembers(file, h)):
		return Unproven
	default:
		return ""
	}
}

func (s *survey) cleanedSince(at time.Time) bool {
	return slices.ContainsFunc(s.ledger.Timeline.Instants, func(i timeline.Instant) bool {
		return i.Action == timeline.ActionClean && (!i.Done() || !i.Modified().Before(at))
	})
}

// isCommitted tells a commit's file from one that a failed write or a retried task made, and Hudi or a sweep removed.
func (s *survey) isCommitted(file filegroup.File, h *history) bool {
	write, active := s.ledger.Timeline.Write(file.Instant)
	switch {
	case file.Owner == ledger.Committed:
		return true
	// The empty log that begins each of the metadata table's file groups is in no commit.
	case file.Slice == "", file.Owner == ledger.Pending, file.Owner.Orphan() && (file.Owner != ledger.Unnamed || !s.isMetadata()):
		return false
	case s.deletedByUndo(h):
		return false
	case active:
		return !h.deleted.Before(write.Modified())
	case s.ledger.ArchivedAsCommitted(file.Instant):
		return !h.deleted.Before(s.horizon) || file.Owner == ledger.SliceLog
	default: // older than the archive, or a failed write's, which the archive would otherwise hold
		return !s.archive.Covers(file.Instant) && s.isPartition(file.Key) && h.newest().ModTime.Before(s.horizon)
	}
}

func (s *survey) deletedByUndo(h *history) bool {
	return slices.ContainsFunc(s.ledger.Timeline.Instants, func(undo timeline.Instant) bool {
		_, isUndo := s.ledger.Undoes[undo.Time]
		return isUndo && !h.deleted.Before(undo.Started()) && (!undo.Done() || !h.deleted.After(undo.Modified()))
	})
}

// instantBefore returns an instant that is earlier than a time, in any writer's zone.
func instantBefore(at time.Time) string {
	return at.UTC().Add(-24 * time.Hour).Format("20060102150405")
}

// remembers reports whether the timeline, active or archived, holds all that Hudi did when a file was deleted.
func (s *survey) remembers(file filegroup.File, h *history) bool {
	return !h.deleted.Before(s.horizon) || s.ledger.KnowsAllSince(file.Instant) || s.archive.UnbrokenSince(instantBefore(h.deleted))
}
