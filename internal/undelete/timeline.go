package undelete

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

const (
	// sweepTime is the longest that one recursive delete is taken to last.
	sweepTime = time.Hour
	// tidyTime is how long after a rollback or restore Hudi may still be deleting its instants.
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
	// whole is the timeline with every instant that has a version.
	whole *timeline.Timeline
	// undoes holds the rollbacks and restores of each instant, whether or not they are still on the timeline.
	undoes map[string][]timeline.Instant
	// start is the oldest commit on storage, or "". lastDone is when a commit or clean last completed.
	start    string
	lastDone time.Time
}

func (t *table) planTimeline(ctx context.Context) error {
	pruned, _, err := t.deletedIn(ctx, t.props.ArchiveDir())
	if err == nil {
		err = t.readArchive(ctx, pruned)
	}
	if err != nil {
		return err
	}
	q := &inquiry{table: t}
	all, err := q.findLapsed(ctx)
	if err != nil {
		return err
	}
	all = q.withoutEarlier(q.withoutArchived(all))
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

func (q *inquiry) findLapsed(ctx context.Context) (all []lapsed, err error) {
	deleted, objects, err := q.deletedIn(ctx, q.props.TimelineDir())
	if err != nil {
		return nil, err
	}
	q.present = timeline.New(q.store(), objects, nil)
	var versions []storage.Version
	// Oldest first, so that of two completed files of one instant the newer counts.
	for _, key := range slices.Sorted(maps.Keys(deleted)) {
		name, isInstant := timeline.ParseName(strings.TrimPrefix(key, q.props.TimelineDir()))
		if now, _ := q.present.Find(name.Time, name.Action); isInstant && (name.State != timeline.Completed || !now.Done()) {
			version := deleted[key].newest()
			object := version.Object
			object.Key = key
			versions, objects = append(versions, version), append(objects, object)
		}
	}
	q.whole = timeline.New(storage.Sub(q.view.with(versions...), q.root), objects, q.cache.For(q.root))
	for _, instant := range q.whole.Instants {
		l := lapsed{Instant: instant}
		for _, file := range instant.Files() {
			if h := deleted[file.Key]; h != nil && instant.Done() && file.Key == instant.CompletedFile.Key {
				l.completed = h
			} else if h != nil {
				l.pending = append(l.pending, h)
			}
		}
		if len(l.files()) > 0 {
			all = append(all, l)
		}
		if instant.Done() && (instant.Action.WritesData() || instant.Action == timeline.ActionClean) && instant.CompletedFile.ModTime.After(q.lastDone) {
			q.lastDone = instant.CompletedFile.ModTime
		}
	}
	if commits := q.present.Commits(); len(commits) > 0 {
		q.start = commits[0].Time
	}
	return all, nil
}

// withoutArchived also drops the writes before the newest archived one, whose archive file may have been pruned.
func (q *inquiry) withoutArchived(all []lapsed) []lapsed {
	newest := slices.Max(append(slices.Collect(maps.Keys(q.archive.Committed)), ""))
	return slices.DeleteFunc(all, func(l lapsed) bool {
		archived := q.archive.Others[l.Time] && l.Action != timeline.ActionSavepoint
		if l.Action.WritesData() {
			_, savepointed := q.whole.Find(l.Time, timeline.ActionSavepoint)
			archived = q.archive.Committed[l.Time] != "" || l.Time < newest && !savepointed
		}
		if archived {
			l.leave(Archived)
		}
		return archived
	})
}

// withoutEarlier sets the horizon, and drops what was deleted before it. That is
// long settled, or is of an earlier table in this place.
func (q *inquiry) withoutEarlier(all []lapsed) []lapsed {
	extend := func(commit timeline.Instant) {
		if q.horizon.IsZero() || commit.Started().Before(q.horizon) {
			q.horizon = commit.Started()
		}
	}
	for _, commit := range q.present.Commits() {
		extend(commit)
	}
	commits := slices.DeleteFunc(slices.Clone(all), func(l lapsed) bool { return l.completed == nil || !l.Action.WritesData() })
	slices.SortFunc(commits, func(a, b lapsed) int { return b.deleted().Compare(a.deleted()) })
	if made := q.propertiesMade(); q.start == "" && len(commits) > 0 && made.After(commits[0].deleted()) {
		q.horizon = made
	}
	for _, commit := range commits {
		if !commit.deleted().Before(q.horizon) {
			extend(commit.Instant)
		} else if q.stored[commit.Time] && !q.isMetadata() && commit.deleted().After(q.lastDoneBefore(q.horizon)) {
			q.warn("A writer began a new timeline at %s, over the data of one that had been deleted. Nothing of the old timeline comes back, because the two cannot be merged.", render.Time(q.horizon))
		}
	}
	return slices.DeleteFunc(all, func(l lapsed) bool {
		earlier := l.deleted().Before(q.horizon)
		if earlier {
			l.leave(Unproven)
		}
		return earlier
	})
}

// lastDoneBefore returns when the last commit before a time completed.
func (q *inquiry) lastDoneBefore(limit time.Time) (last time.Time) {
	for _, commit := range q.whole.Commits() {
		if at := commit.CompletedFile.ModTime; at.Before(limit) && at.After(last) {
			last = at
		}
	}
	return last
}

// propertiesMade returns when the properties in use were first stored, if they ever had other versions.
func (q *inquiry) propertiesMade() (made time.Time) {
	if h := q.keys[hudi.PropertiesKey]; h != nil {
		inUse := cmp.Or(q.view.back[q.root+hudi.PropertiesKey].Tag, h.newest().Tag)
		for _, version := range h.objects {
			if version.Tag == inUse {
				made = version.ModTime
			}
		}
	}
	return made
}

func (q *inquiry) readUndoes(ctx context.Context) error {
	q.undoes = map[string][]timeline.Instant{}
	for _, undo := range q.whole.Instants {
		if undo.Action != timeline.ActionRollback && undo.Action != timeline.ActionRestore {
			continue
		}
		h := q.keys[undo.File().Key]
		if h != nil && h.isDeleted() && h.deleted.Before(q.horizon) || !undo.Done() && undo.RequestedFile == nil {
			continue
		}
		targets, err := timeline.Targets(ctx, q.whole, undo)
		if err != nil && !hudi.IsDamage(err) {
			return err
		}
		for _, target := range targets {
			q.undoes[target.Time] = append(q.undoes[target.Time], undo)
		}
	}
	return nil
}

// undone reports whether a rollback or restore took a file of a write. A compaction
// or clustering keeps its plan through a rollback, and runs again under the same time.
func (q *inquiry) undone(l lapsed, h *history) bool {
	isPlan := l.RequestedFile != nil && h == q.keys[l.RequestedFile.Key] && l.RequestedFile.Size > 0
	_, inArchive := q.archive.RolledBack[l.Time]
	return l.Action.WritesData() && (inArchive || slices.ContainsFunc(q.undoes[l.Time], func(undo timeline.Instant) bool {
		if isPlan {
			return undo.Done() && !h.deleted.After(undo.Modified().Add(tidyTime))
		}
		return !undo.Done() || !h.newest().ModTime.After(undo.Modified())
	}))
}

// tidiedByRestore reports whether an instant is one of the rollbacks that a restore deletes when it ends.
func (q *inquiry) tidiedByRestore(l lapsed) bool {
	return l.Action == timeline.ActionRollback && slices.ContainsFunc(q.whole.Completed(timeline.ActionRestore), func(restore timeline.Instant) bool {
		return !l.deleted().Before(restore.Started()) && !l.deleted().After(restore.Modified().Add(tidyTime))
	})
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
		default:
			q.restoreInstant(l, instants)
			back[l.Time], deletions = true, append(deletions, l.deleted())
		}
	}
	return deletions
}

// completedSince returns a commit on storage that completed after a time, or "".
func (q *inquiry) completedSince(at time.Time) string {
	for _, commit := range q.present.Commits() {
		stored := commit.CompletedFile.ModTime
		if h := q.keys[commit.CompletedFile.Key]; h != nil {
			stored = h.born()
		}
		if stored.After(at) {
			return commit.Time
		}
	}
	return ""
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

// planTraceless plans a pending instant or a savepoint. Hudi's tools delete those and leave no record of it.
func (q *inquiry) planTraceless(l lapsed, swept func(*history) bool) {
	// Up to table version 6, logs that are named after a compaction are invisible without its plan.
	holdsLogs := l.Action == timeline.ActionCompaction && q.stored[l.Time] && l.Time > q.start
	for _, h := range l.files() {
		switch {
		case q.undone(l, h) && !(holdsLogs && h == l.files()[0] && q.props.Version < hudi.Version1x):
			h.left = Uncommitted
		case q.tidiedByRestore(l):
			h.left = NotNeeded
		case swept(h), holdsLogs && (!h.deleted.Before(q.lastDone) || q.allows(WrittenSince)):
			q.restoreNewest(h, Timeline, companions)
		case holdsLogs:
			q.hold(describe(h, h.newest(), WrittenSince), "logs depend on this plan, and later writes went on without it")
		default:
			h.left = Unproven
		}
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

// accepts reports whether a person has accepted a loss in a commit.
func (p *planner) accepts(kind loss.Kind, commit string) bool {
	return slices.ContainsFunc(p.Audit.Losses, func(l loss.Loss) bool { return l.Accepted && l.Kind == kind && l.First <= commit && commit <= l.Last })
}

// readLedger reads the timeline with the files back, and again if an instant has a better version.
func (t *table) readLedger(ctx context.Context) error {
	for mended := true; mended; {
		active, err := timeline.Load(ctx, t.store(), t.props.TimelineDir(), nil)
		if err != nil {
			return err
		}
		if t.ledger, err = readWhole(ctx, t.props, active); err != nil {
			return err
		}
		t.ledger.History, mended = t.archive, false
		for _, damage := range t.ledger.Damage {
			found, err := t.mendInstant(ctx, damage)
			if err != nil {
				return err
			}
			mended = mended || found
		}
	}
	return nil
}

func readWhole(ctx context.Context, props *hudi.Properties, active *timeline.Timeline) (*ledger.Ledger, error) {
	l, err := ledger.Read(ctx, props, active)
	if err != nil {
		return nil, err
	}
	return l, l.Add(ctx, active.Instants...)
}

// mendInstant plans the newest version of a damaged timeline file that decodes.
func (t *table) mendInstant(ctx context.Context, damage ledger.Damage) (bool, error) {
	h := t.keys[damage.Key]
	if h == nil {
		return false, nil
	}
	for _, version := range h.distinct()[1:] {
		if version.ID == t.view.back[version.Key].ID {
			break
		}
		object := version.Object
		object.Key = damage.Key
		alone, err := readWhole(ctx, t.props, timeline.New(storage.Sub(t.view.showing(version), t.root), []storage.Object{object}, nil))
		if err != nil {
			return false, err
		}
		if len(alone.Damage) == 0 {
			t.restore(describe(h, version, Overwritten), instants)
			return true, nil
		}
	}
	return false, nil
}
