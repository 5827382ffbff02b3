package undelete

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// Which instants have lost files, and which of those Hudi took itself.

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
	for _, key := range q.archive.Absent {
		if _, last, _ := archive.Span(path.Base(key)); path.Ext(key) == ".parquet" {
			newest = max(newest, last+"~") // its name says what it held, that instant included
		}
	}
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

// withoutUnreadArchived goes by time where the archive cannot be read: Hudi deletes instants just after it has stored
// them there or, up to table version 7, just before: S3 stores a log only when it is closed.
func (q *inquiry) withoutUnreadArchived(all []lapsed, archived []storage.Object) []lapsed {
	broken := len(q.archive.Absent) > 0 || slices.ContainsFunc(q.archive.Problems, func(problem error) bool { return !errors.Is(problem, storage.ErrTooLarge) })
	if !broken {
		archived = nil
	}
	for key, h := range q.keys {
		if name, inside := strings.CutPrefix(key, q.props.ArchiveDir()); inside && name != archiveVersion {
			for _, version := range h.objects {
				if broken || !version.ModTime.After(h.reborn) {
					archived = append(archived, version.Object)
				}
			}
		}
	}
	// Archival never takes the last commit, so what went with that was an accident.
	var accident time.Time
	if last, found := timeline.Last(q.whole.Commits()); found && q.keys[last.CompletedFile.Key] != nil {
		accident = q.keys[last.CompletedFile.Key].deleted
	}
	return slices.DeleteFunc(all, func(l lapsed) bool {
		amidCommits := l.Action.WritesData() && q.start != "" && l.Time > q.start
		unproven := !amidCommits && accident.Sub(l.deleted()).Abs() > tidyTime && slices.ContainsFunc(archived, func(file storage.Object) bool {
			since := l.deleted().Sub(file.ModTime)
			return since.Abs() <= tidyTime && (since >= 0 || q.props.Layout() == 1)
		})
		if unproven {
			l.leave(Unproven)
		}
		return unproven
	})
}

// withoutEarlier sets the horizon, and drops what was deleted before it. That is
// long settled, or is of an earlier table in this place.
func (q *inquiry) withoutEarlier(all []lapsed) []lapsed {
	extend := func(commit timeline.Instant) {
		if q.horizon.IsZero() || commit.Started().Before(q.horizon) {
			q.horizon = q.afterRemaking(commit.Started())
		}
	}
	for _, commit := range q.present.Commits() {
		extend(commit)
	}
	commits := slices.DeleteFunc(slices.Clone(all), func(l lapsed) bool { return l.completed == nil || !l.Action.WritesData() })
	slices.SortFunc(commits, func(a, b lapsed) int { return b.deleted().Compare(a.deleted()) })
	if made := q.afterRemaking(q.propertiesMade); q.start == "" && len(commits) > 0 && made.After(commits[0].deleted()) {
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

// afterRemaking moves a time on a little if the properties were stored anew just then. S3 counts
// whole seconds, and within one a writer can delete a small table and begin another.
func (q *inquiry) afterRemaking(at time.Time) time.Time {
	if h := q.keys[hudi.PropertiesKey]; h != nil && at.After(h.born()) && slices.ContainsFunc(h.objects, func(v storage.Version) bool { return v.ModTime.Equal(at) }) {
		return at.Add(time.Nanosecond)
	}
	return at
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
