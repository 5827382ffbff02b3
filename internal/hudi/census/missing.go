package census

import (
	"cmp"
	"maps"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
)

// findMissing looks for the files that commits and plans name.
func (w *walker) findMissing() {
	for key, written := range w.newestWritten() {
		switch object, found := w.Objects.Stat(key); {
		case found && object.Size >= written.Size || !w.readersNeed(key) || w.absorbed(key):
		case found:
			w.noteShort(object, written.Instant, 0)
		default:
			w.lose(LostFile{Key: key, Instant: written.Instant, Size: written.Size})
		}
	}
	for _, instant := range slices.Sorted(maps.Keys(w.Before.Plans)) {
		if _, stillPending := w.After.Plans[instant]; !stillPending {
			continue
		}
		for _, slice := range w.Before.Plans[instant] {
			for _, key := range slice.Keys() {
				if _, found := w.Objects.Stat(key); !found && !w.replaced(ledger.GroupID{Partition: slice.Partition, FileID: slice.FileID}) {
					w.census.MissingPlanned.add(key, 0, instant)
				}
			}
		}
	}
}

func (w *walker) lose(file LostFile) {
	if w.Before.Written[file.Key].Instant != "" {
		file.Instant = w.Before.Written[file.Key].Instant
	}
	w.lost[file.Key] = file
}

// noteListedAndAbsent takes a live file that the metadata table lists for lost,
// unless the commits show that none of them wrote it.
func (w *walker) noteListedAndAbsent(key string, size int64, file hudi.DataFile) {
	_, committed := w.Before.Written[key]
	archived := file.Kind != 0 && file.Instant < w.Before.Timeline.Start()
	namesItsWrite := file.Kind == hudi.Base || w.Before.Properties.LogsNameTheirWrite()
	if archived && namesItsWrite {
		w.cited[file.Instant] = true
	}
	if committed || archived && size > rollbackBlockBytes && (!namesItsWrite || !w.Before.Commits[file.Instant].NamesFiles) {
		w.lose(LostFile{Key: key, Instant: file.Instant, Size: size})
	}
}

// newestWritten returns the files of the ledger's commits that no later one supersedes.
func (w *walker) newestWritten() map[string]ledger.Written {
	newestBase := map[ledger.GroupID]string{}
	for key := range w.Before.Written {
		if id, file := ledger.Identify(key); file.Kind == hudi.Base {
			newestBase[id] = max(newestBase[id], file.Instant)
		}
	}
	needed := map[string]ledger.Written{}
	for key, written := range w.Before.Written {
		id, file := ledger.Identify(key)
		superseded := w.Before.SliceTime(file) < newestBase[id] || !w.Before.KnowsAllSince(written.Instant)
		// With consistent hashing, a write beside a clustering also logs to the groups that it replaces.
		retired := w.replaced(id) || file.Kind == hudi.Log && w.Before.ReplacedInArchive(id) != ""
		if superseded || retired || written.Size == 0 {
			continue
		}
		needed[key] = written
		if base := hudi.Join(id.Partition, written.BaseFile); written.BaseFile != "" {
			if _, named := w.Before.Written[base]; !named {
				_, baseFile := ledger.Identify(base)
				needed[base] = ledger.Written{Instant: cmp.Or(baseFile.Instant, written.Instant)}
			}
		}
	}
	return needed
}

func (w *walker) replaced(id ledger.GroupID) bool {
	return w.Before.Replaced[id] != "" || w.After.Replaced[id] != ""
}

// readersNeed reports whether a snapshot query would open the file, were it there.
func (w *walker) readersNeed(key string) bool {
	id, file := ledger.Identify(key)
	if w.replaced(id) || w.churn.deleting[key] && w.supersededSince(id) {
		return false
	}
	if file.Kind == 0 {
		return w.Before.ReplacedInArchive(id) == ""
	}
	if !w.Before.Visible(file.Instant) || file.Instant < w.Before.ReplacedInArchive(id) {
		return false
	}
	return !slices.ContainsFunc(filegroup.Find(w.Objects, w.Before, id).Files, func(other filegroup.File) bool {
		committed := other.Owner == ledger.Committed || other.Owner == ledger.Presumed
		return other.Kind == hudi.Base && committed && other.Instant > w.Before.SliceTime(file)
	})
}

// supersededSince reports whether a commit during the listing wrote the group anew.
func (w *walker) supersededSince(id ledger.GroupID) bool {
	if w.rewritten == nil {
		w.rewritten = map[ledger.GroupID]bool{}
		for key := range w.After.Written {
			if group, file := ledger.Identify(key); file.Kind == hudi.Base {
				w.rewritten[group] = true
			}
		}
	}
	return w.rewritten[id]
}
