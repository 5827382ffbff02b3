package undelete

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/account"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
)

// What was written while a file was gone. A writer that lists storage does not
// miss it, and carries on as if it had never been.

// laterWrites holds, by partition, the last write that inserted rows and the last that replaced them all.
type laterWrites struct {
	inserted    map[string]insert
	overwritten map[string]string
	// emptied is the last overwrite of the whole table.
	emptied string
}

type insert struct {
	commit string
	at     time.Time
}

func (t *table) writtenByFlink() bool { return t.Audit.Settings.Writer == config.WriterFlink }

func (s *survey) readLaterWrites(ctx context.Context, options archive.Options) error {
	s.later = laterWrites{inserted: map[string]insert{}, overwritten: map[string]string{}}
	note := func(instant string, commit *timeline.Commit) {
		if commit.Operation == "INSERT_OVERWRITE_TABLE" {
			s.later.emptied = max(s.later.emptied, instant)
		}
		for partition := range commit.Replaced {
			if commit.Operation != "CLUSTER" {
				s.later.overwritten[partition] = max(s.later.overwritten[partition], instant)
			}
		}
	}
	for _, instant := range s.ledger.Timeline.Completed(timeline.ActionReplaceCommit) {
		if commit, err := timeline.Read[timeline.Commit](ctx, s.ledger.Timeline, instant); err == nil {
			note(instant.Time, commit)
		} else if !hudi.IsDamage(err) {
			return err
		}
	}
	var archived []string
	for instant, action := range s.archive.Committed {
		if action == timeline.ActionReplaceCommit && instant >= options.Since {
			archived = append(archived, instant)
		}
	}
	return archive.Writes(ctx, s.store(), s.props.ArchiveDir(), s.props.Layout(), archived, options, func(w archive.Write) { note(w.Instant, w.Commit) })
}

// lastInsert goes by every file that a partition has or had, since the cleaner may have taken the one that shows it.
func (s *survey) lastInsert(partition string) insert {
	if len(s.later.inserted) == 0 {
		s.later.inserted["/"] = insert{} // no partition's name
		for key, h := range s.keys {
			s.noteInsert(key, h.born())
		}
		for _, dir := range s.objects.Dirs() {
			cursor := s.objects.Cursor(dir, "")
			for object, more := cursor.Next(); more; object, more = cursor.Next() {
				if s.keys[object.Key] == nil {
					s.noteInsert(object.Key, object.ModTime)
				}
			}
		}
	}
	return s.later.inserted[partition]
}

func (s *survey) noteInsert(key string, at time.Time) {
	id, name := ledger.Identify(key)
	if name.Kind == 0 || name.Kind == hudi.CDC || !at.After(s.later.inserted[id.Partition].at) {
		return
	}
	written, named := s.ledger.Written.Get(key)
	unread := s.ledger.ArchivedAsCommitted(name.Instant) && !s.ledger.Commits[name.Instant].NamesFiles
	// Flink's counts do not tell an insert from an update.
	if named && (written.Inserts > 0 || s.flink) && !s.ledger.Commits[written.Instant].Service {
		s.later.inserted[id.Partition] = insert{written.Instant, at}
	} else if !named && unread {
		s.later.inserted[id.Partition] = insert{name.Instant, at}
	}
}

// obstacle returns what holds back a live file, if anything does.
func (s *survey) obstacle(group *filegroup.Group, file filegroup.File, h *history) (Rule, string) {
	if other := s.displaced(group, file, h); other != "" {
		return Buried, "with it back, readers would skip or misorder " + other + ", which was written since"
	}
	if s.isMetadata() {
		return "", ""
	}
	if s.isAccepted(file) && !s.allows(Accepted) {
		return Accepted, ""
	}
	if _, listed := s.listed[file.Key]; listed || s.allows(WrittenSince) {
		return "", "" // a writer that needed a listed file has failed
	}
	if why := s.whyObsolete(group, file); why != "" {
		return WrittenSince, why
	}
	written := s.ledger.Written.Of(file.Key)
	onlyUpdates := written.Instant != "" && written.Inserts == 0 && s.hasStoredFile(group)
	if last := s.lastInsert(group.Partition); !onlyUpdates && file.Kind != hudi.CDC && last.at.After(h.deleted) {
		return WrittenSince, "commit " + last.commit + " inserted rows into its partition"
	}
	return "", ""
}

func (s *survey) commitOf(file filegroup.File) string {
	return cmp.Or(s.ledger.Written.Of(file.Key).Instant, file.Instant)
}

func (s *survey) isAccepted(file filegroup.File) bool {
	unnamed := slices.ContainsFunc(s.Audit.Losses, func(l loss.Loss) bool { return l.Accepted && l.Kind == loss.Files && len(l.Prints) < l.Files })
	return s.accepted.Has(file.Key) || unnamed && (s.accepts(loss.Files, s.commitOf(file)) || s.accepts(loss.Files, file.Instant))
}

// whyObsolete says why a live file's rows may not belong in the table, or is "".
func (s *survey) whyObsolete(group *filegroup.Group, file filegroup.File) string {
	if _, listed := s.listed[file.Key]; listed {
		return ""
	}
	if commit := max(s.later.emptied, s.later.overwritten[group.Partition]); commit > file.Slice {
		return "commit " + commit + " overwrote or dropped its partition"
	}
	if s.listed != nil && file.Owner != ledger.Committed && file.Instant < s.ledger.Timeline.Start() && !s.ledger.ArchivedAsCommitted(file.Instant) {
		return "no commit names it, and the metadata table does not list it"
	}
	return ""
}

func (s *survey) hasStoredFile(group *filegroup.Group) bool {
	return slices.ContainsFunc(group.Files, func(file filegroup.File) bool { return file.Slice != "" && s.deletedFile(file) == nil })
}

// displaced returns a log that took the file's place. Up to table version 6 a
// writer names a log after the newest slice that it sees, and numbers it after that slice's last.
func (s *survey) displaced(group *filegroup.Group, file filegroup.File, h *history) string {
	if s.props.Version >= hudi.Version1x {
		return ""
	}
	for _, other := range group.Files {
		written := other.ModTime
		if earlier := s.keys[other.Key]; earlier != nil {
			written = earlier.born()
		}
		behind := other.Slice < file.Slice || other.Slice == file.Slice && file.Kind == hudi.Log && other.LogVersion <= file.LogVersion
		committed := other.Owner == ledger.Committed || other.Instant < s.ledger.Timeline.Start()
		if other.Kind == hudi.Log && other.Slice != "" && behind && committed && written.After(h.deleted) {
			return other.Key
		}
	}
	return ""
}

// warnOfPlans names a waiting compaction or clustering that would lose the file's rows again.
func (s *survey) warnOfPlans(group *filegroup.Group, file filegroup.File) {
	for _, instant := range slices.Sorted(maps.Keys(s.ledger.Plans)) {
		for _, slice := range s.ledger.Plans[instant] {
			ofGroup := slice.Partition == group.Partition && slice.FileID == group.FileID
			if ofGroup && file.Kind != hudi.CDC && file.Owner == ledger.Committed && s.ledger.SliceTime(file.DataFile) < instant && !slices.Contains(slice.Keys(), file.Key) {
				s.warn("The plan of %s%s was made without some of these files, and would leave their rows out. Unschedule it with Hudi before it runs.", s.root, instant)
			}
		}
	}
}

// warnOfFlink names a pending write that comes back without its files. Flink commits one from its checkpoint, and does not look for them.
func (s *survey) warnOfFlink(file filegroup.File) {
	if _, stored := s.present.Write(file.Instant); s.flink && file.Owner == ledger.Pending && !stored {
		s.warn("The files of the pending write %s stay deleted. If Flink commits it from a checkpoint, stop Flink and run undelete again, before it writes more.", file.Instant)
	}
}

// findBuried says, of each deleted file whose rows a later commit left out, which commit that was.
func (s *survey) findBuried() map[string]string {
	buried := map[string]string{}
	if s.isMetadata() {
		return buried
	}
	options := account.Options{Flink: func() bool { return s.flink }, Excused: s.accepted.Has}
	for _, gap := range account.Take(s.ledger, options).Gaps {
		holders := slices.DeleteFunc(slices.Clone(gap.Holders), func(key string) bool {
			return s.deletedFile(filegroup.File{Object: storage.Object{Key: key}}) == nil || s.accepts(loss.Rows, gap.Commit)
		})
		// The cleaner has taken the logs that were read too. They matter only if nothing else was deleted.
		if accidents := slices.DeleteFunc(slices.Clone(holders), func(key string) bool { return s.cleaned[key] }); len(accidents) > 0 {
			holders = accidents
		}
		for _, key := range holders {
			buried[key] = fmt.Sprintf("commit %s left out %s of its file group", gap.Commit, render.Count(gap.Rows, "row"))
		}
	}
	return buried
}
