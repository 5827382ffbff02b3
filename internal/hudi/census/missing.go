package census

import (
	"maps"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
)

// findMissing looks for the files that commits and plans name.
func (w *walker) findMissing() {
	needed := w.newestWritten()
	var absent []string
	for key, written := range needed {
		switch object, found := w.Objects.Stat(key); {
		case found && object.Size >= written.Size || !w.readersNeed(key):
		case found:
			w.noteShort(object, written.Instant, 0)
		default:
			absent = append(absent, key)
		}
	}
	slices.Sort(absent)
	for _, key := range absent {
		w.census.Missing.add(key, needed[key].Size, needed[key].Instant)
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

// newestWritten returns the files of active commits that no later active commit supersedes.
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
		// Before the start lie only savepointed commits, whose successors may be archived.
		superseded := w.Before.SliceTime(file) < newestBase[id] || written.Instant < w.Before.Timeline.Start()
		if superseded || written.Size == 0 || w.replaced(id) {
			continue
		}
		needed[key] = written
		if base := hudi.Join(id.Partition, written.BaseFile); written.BaseFile != "" {
			if _, named := w.Before.Written[base]; !named {
				needed[base] = ledger.Written{Instant: written.Instant}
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
		return true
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
