package undelete

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
)

const (
	// sweepTime is the longest that one recursive delete is taken to last.
	sweepTime = time.Hour
	// tidyTime is how long after a rollback, a restore or a write to the archive Hudi may still be deleting its instants.
	tidyTime = 10 * time.Minute
)

// lapsed is an instant that has lost some of its files.
type lapsed struct {
	timeline.Instant // as it would be with all of them
	// completed is nil unless that file is among them.
	completed *history
	pending   []*history
}

func (l lapsed) files() []*history {
	if l.completed == nil {
		return l.pending
	}
	return append([]*history{l.completed}, l.pending...)
}

func (l lapsed) deleted() time.Time { return l.files()[0].deleted }

func (l lapsed) leave(rule Rule) {
	for _, h := range l.files() {
		h.left = rule
	}
}

// inquiry decides which instants come back.
type inquiry struct {
	*table
	// start is the oldest commit on storage, or "". lastDone is when a commit or clean last completed.
	start    string
	lastDone time.Time
}

func (t *table) planTimeline(ctx context.Context) error {
	pruned, archived, err := t.deletedIn(ctx, t.props.ArchiveDir())
	if err == nil {
		err = cmp.Or(t.mendArchive(ctx, pruned), t.dateProperties(ctx))
	}
	if err != nil {
		return err
	}
	q := &inquiry{table: t}
	all, err := q.findLapsed(ctx)
	if err != nil {
		return err
	}
	all = q.withoutEarlier(q.withoutUnreadArchived(q.withoutArchived(all), archived))
	if err := q.readUndoes(ctx); err != nil {
		return err
	}
	var done, unfinished []lapsed
	for _, l := range all {
		if l.Done() && l.Action != timeline.ActionSavepoint {
			done = append(done, l)
		} else {
			unfinished = append(unfinished, l)
		}
	}
	swept := q.sweptWith(q.planCompleted(done))
	for _, l := range unfinished {
		q.planTraceless(l, swept)
	}
	t.planCompanions(swept)
	if err := t.planArchive(ctx, pruned); err != nil {
		return err
	}
	return t.readLedger(ctx)
}

// planCompleted returns when each completed file that comes back was deleted.
func (q *inquiry) planCompleted(done []lapsed) (deletions []time.Time) {
	// Readers take every write before the oldest commit for committed, and none after it that they cannot find.
	// So the timeline grows outwards from what is there, and never has a new hole.
	older, _ := slices.BinarySearchFunc(done, q.start, func(l lapsed, start string) int { return cmp.Compare(l.Time, start) })
	slices.Reverse(done[:older])
	back := map[string]bool{}
	for _, l := range done {
		write, empty := l.Action.WritesData(), l.CompletedFile.Size == 0
		later := q.completedSince(l.deleted())
		switch {
		case l.completed == nil:
			q.restoreInstant(l, instants)
		case q.undone(l, l.completed):
			l.leave(Uncommitted)
		case q.tidiedByRestore(l), empty && l.Action == timeline.ActionClean:
			l.leave(NotNeeded)
		case write && q.wouldHideFiles(l, back):
			l.leave(Unproven)
		case write && !q.isMetadata() && q.accepts(loss.Commit, l.Time) && !q.allows(Accepted):
			q.holdInstant(l, Accepted, "")
		case write && !q.isMetadata() && later != "" && (l.Time > q.start || l.Action == timeline.ActionReplaceCommit) && !q.allows(WrittenSince):
			q.holdInstant(l, WrittenSince, "commit "+later+" completed without it")
			q.loseCommit(l.Time, l.CompletedFile.Key, "undelete held it back, because commit "+later+" completed without it")
		default:
			q.restoreInstant(l, instants)
			back[l.Time], deletions = true, append(deletions, l.deleted())
		}
	}
	return deletions
}

// completedSince returns a commit on storage that completed after a time, or "".
func (t *table) completedSince(at time.Time) string {
	for _, commit := range t.present.Commits() {
		if t.completed(commit).After(at) {
			return commit.Time
		}
	}
	return ""
}

// completed returns when a commit's file was first stored, which no later upload or copy changes.
func (t *table) completed(commit timeline.Instant) time.Time {
	if h := t.keys[commit.CompletedFile.Key]; h != nil {
		return h.born()
	}
	return commit.CompletedFile.ModTime
}

// wouldHideFiles reports whether readers, who now presume that the writes before
// the oldest commit completed, would stop seeing one that stays off the timeline.
func (q *inquiry) wouldHideFiles(l lapsed, back map[string]bool) bool {
	for instant := range q.stored {
		if l.Time < instant && instant < q.start && !back[instant] && len(q.undoes[instant]) == 0 {
			if write, known := q.whole.Write(instant); !known || write.Done() {
				return true
			}
		}
	}
	return false
}

// sweptWith returns the test of whether a file went in one stroke with completed instants, and Hudi has done nothing since.
func (q *inquiry) sweptWith(deletions []time.Time) func(*history) bool {
	return func(h *history) bool {
		return !h.deleted.Before(q.lastDone) && slices.ContainsFunc(deletions, func(at time.Time) bool { return at.Sub(h.deleted).Abs() < sweepTime })
	}
}

// restoreInstant puts the completed file first, or a writer would take the instant for a failed write.
func (q *inquiry) restoreInstant(l lapsed, at stage) {
	for _, h := range l.files() {
		q.restoreNewest(h, Timeline, at)
	}
}

func (q *inquiry) holdInstant(l lapsed, rule Rule, detail string) {
	for _, h := range l.files() {
		q.hold(describe(h, h.newest(), rule), detail)
	}
}
