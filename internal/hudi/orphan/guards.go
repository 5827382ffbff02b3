package orphan

import (
	"path"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/timeline"
)

// guards can each save a proven orphan. The first that objects gives the rule.
var guards = []struct {
	rule    Rule
	objects func(*inquiry, *suspect) bool
}{
	{RuleUnknownName, func(_ *inquiry, s *suspect) bool { return !Movable(s.Key) }},
	{RuleUnknownFolder, func(q *inquiry, s *suspect) bool { return !q.layout.shapes[shape(s.group.Partition)] }},
	{RuleBeforeTimeline, (*inquiry).mayBeAPrunedRetry},
	{RuleLink, (*inquiry).hasLinkInGroup},
	{RuleUnreadable, func(q *inquiry, s *suspect) bool {
		return len(q.doubts) > 0 || s.Kind != hudi.Base && s.blocks == blocksUnread
	}},
	{RuleInSavepoint, func(q *inquiry, s *suspect) bool { return q.ledger.Savepointed[s.Key] != "" }},
	{RuleInPlan, func(q *inquiry, s *suspect) bool { return q.planned[s.Key] }},
	{RuleInMetadata, func(_ *inquiry, s *suspect) bool { return s.inMetadata }},
	{RuleNoModTime, func(_ *inquiry, s *suspect) bool { return s.ModTime.Unix() <= 0 }},
	{RuleSharedLog, (*inquiry).isSharedLog},
	{RuleBuiltOn, (*inquiry).isBuiltOn},
	{RuleBuiltOn, (*inquiry).wasUpdated},
	{RuleOnlyCopy, (*inquiry).isOfALostCommit},
	{RuleOnlyCopy, (*inquiry).mayStandForAMissingFile},
	{RuleOnlyCopy, (*inquiry).mayBeItsGroupsOnlyCopy},
	{RulePending, (*inquiry).mayBeInUse},
	{RuleTooRecent, func(q *inquiry, s *suspect) bool { return !s.ModTime.Before(q.Cutoff) }},
}

func (q *inquiry) decide(s *suspect) Rule {
	if s.rule.Decision() != Delete {
		return s.rule
	}
	for _, guard := range guards {
		if guard.objects(q, s) {
			return guard.rule
		}
	}
	return s.rule
}

// mayBeAPrunedRetry doubts an archive that only seems unbroken: a savepointed commit
// is archived late, so it can precede commits that were pruned before it came.
func (q *inquiry) mayBeAPrunedRetry(s *suspect) bool {
	return q.archiveHasHole && s.rule == RuleRolledBack && q.ledger.MayHaveRetried(s.Instant) && !q.pastHorizon(s.Instant)
}

// hasLinkInGroup looks beyond the file, since a link may give it a committed file's name.
func (q *inquiry) hasLinkInGroup(s *suspect) bool {
	return slices.ContainsFunc(s.group.Files, func(file filegroup.File) bool { return q.IsLink(file.Key) })
}

// isSharedLog also holds back a rollback block until the blocks that it voids
// have gone, in an earlier sweep: without it, archival would bring them back.
func (q *inquiry) isSharedLog(s *suspect) bool {
	switch {
	case s.Kind == hudi.Base:
		return false
	case s.blocks == blocksOfOthers:
		return true
	case !q.namesItsSlice(s.DataFile):
		return false
	}
	return slices.ContainsFunc(s.group.Files, func(log filegroup.File) bool {
		if log.Kind == hudi.Base || log.Instant != s.Instant {
			return false
		}
		other := s.group.suspects[log.Key]
		return !isFailedLog(other) || s.blocks == blocksRollback && other.blocks == blocksOwn
	})
}

// isFailedLog reports whether a log certainly holds nothing that only it has of a committed write.
func isFailedLog(s *suspect) bool {
	return s != nil && (s.rule != RuleNotInWrite || s.twin) && (s.blocks == blocksOwn || s.blocks == blocksRollback)
}

// isBuiltOn reports whether a log that may be committed holds changes to a base file's rows.
func (q *inquiry) isBuiltOn(s *suspect) bool {
	return s.Kind == hudi.Base && slices.ContainsFunc(s.group.Files, func(log filegroup.File) bool {
		switch {
		case log.Kind != hudi.Log:
			return false
		case q.ledger.Written.Of(log.Key).BaseFile == path.Base(s.Key):
			return true
		case s.twin, isFailedLog(s.group.suspects[log.Key]):
			return false
		case q.namesItsSlice(log.DataFile):
			return log.Instant == s.Instant
		default:
			// Where completion times are unknown, any later log may be in its slice.
			return q.exposed(s.Instant) && (log.Slice == s.Instant || log.Slice == "" && log.Instant >= s.Instant)
		}
	})
}

// wasUpdated spares the version that a commit started from, which a change query
// opens to show that commit's old values. The cleaner takes it in time.
func (*inquiry) wasUpdated(s *suspect) bool {
	return s.Kind == hudi.Base && !s.twin && slices.Contains(s.group.updated, s.Instant)
}

// isOfALostCommit spares every file of a write that the timeline shows to have
// completed once, although it no longer has it.
func (q *inquiry) isOfALostCommit(s *suspect) bool {
	return s.rule == RuleNoWrite && q.ledger.BuiltOn[s.Instant] != ""
}

// mayStandForAMissingFile spares a file that its commit does not name, unless all
// that the commit did write there is accounted for. Someone may have renamed or
// moved the real one, or a whole partition.
func (q *inquiry) mayStandForAMissingFile(s *suspect) bool {
	if s.rule != RuleNotInWrite || s.twin {
		return false
	}
	written := s.commit.Stats[s.group.Partition]
	if s.Kind != hudi.Base || len(written) == 0 {
		return true
	}
	for partition, stats := range s.commit.Stats {
		for _, stat := range stats {
			if stat.Path == "" {
				continue
			}
			key := hudi.Join(partition, path.Base(stat.Path))
			_, stored := q.objects.Stat(key)
			if stat.FileID == s.FileID || partition == s.group.Partition && !stored && !q.cleaned[key] {
				return true
			}
		}
	}
	return false
}

// mayBeItsGroupsOnlyCopy is for a base file. A failed update holds all of its
// group's committed rows too, and once readers take it for committed so does the
// cleaner, which then removes the version before it.
func (q *inquiry) mayBeItsGroupsOnlyCopy(s *suspect) bool {
	if s.Kind != hudi.Base || s.twin {
		return false
	}
	var predecessor filegroup.File
	hasSuccessor := false
	for _, file := range s.group.Files { // base files are in order of instant
		if file.Kind != hudi.Base || file.Size == 0 || s.group.suspects[file.Key] != nil || q.pending[file.Instant] {
			continue
		}
		if file.Instant < s.Instant {
			predecessor = file
		} else {
			hasSuccessor = true
		}
	}
	lostOneSince := slices.ContainsFunc(s.group.lost, func(instant string) bool {
		return instant >= predecessor.Instant && instant <= s.Instant
	})
	if !q.exposed(s.Instant) {
		return lostOneSince && !hasSuccessor && s.group.ReplacedBy == ""
	}
	// The cleaner goes from the oldest version up, and passes over only savepointed ones.
	nothingCanBeBetween := predecessor.Key != "" && q.ledger.Savepointed[predecessor.Key] == ""
	return lostOneSince || !nothingCanBeBetween && !q.knowsCleansSince(s.Instant)
}

// mayBeInUse spares an exposed base file from under a running write. On
// merge-on-read, a write that has made no file yet may still add a log to its slice.
func (q *inquiry) mayBeInUse(s *suspect) bool {
	if s.Kind != hudi.Base || !q.exposed(s.Instant) {
		return false
	}
	if slices.ContainsFunc(s.group.Files, func(file filegroup.File) bool { return q.pending[file.Instant] }) {
		return true
	}
	return !s.twin && q.props.Type == hudi.MergeOnRead &&
		slices.ContainsFunc(q.active.Pending(), func(i timeline.Instant) bool { return i.Action == timeline.ActionDeltaCommit })
}
