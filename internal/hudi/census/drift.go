package census

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/timeline"
)

// Drift is how the metadata table's list of files differs from storage.
type Drift struct {
	// Corrupt says why the metadata table, which has commits, could not be decoded. Nothing else is then set.
	Corrupt error

	// These hurt readers that use the metadata table.
	UnlistedLive Sample // on storage, and not listed
	AbsentLive   Sample // listed, and not on storage
	ResizedLive  Sample // listed with another size
	// These two are listed as live and not on storage either, but no row is lost with them.
	PhantomLogs Sample // a failed write marked them and never made them, and its rollback listed them
	Absorbed    Sample // Flink merged them into a later flush, which is there
	// PlannedPhantoms counts the PhantomLogs that a pending plan reads.
	PlannedPhantoms int

	// These concern files that no snapshot query opens.
	Unlisted, Absent, Resized Sample
	// The two gaps of HUDI-6761: unlisted logs of a failed commit, and of a rollback's earlier attempts.
	FailedCommitLogs, RollbackLogs Sample
	// StrayLogs are unlisted logs of retried tasks, which no commit names.
	StrayLogs Sample
	// Overstated files are whole, and listed as larger, as Flink records them.
	Overstated Sample
	// Ignored are listed names that Hudi takes for no data file.
	Ignored Sample
}

// listing is the metadata table's record of one partition.
type listing struct {
	files []metadata.File // sorted by name
	seen  []bool
	// live are the partition's listed files that readers need.
	live Sample
}

func (l *listing) empty() bool { return l == nil || len(l.files) == 0 }

// compareMetadata walks every folder beside the metadata table's record of it.
func (w *walker) compareMetadata(ctx context.Context) error {
	w.census.Drift = &Drift{}
	live := map[string]Sample{}
	summary, err := w.Listed(ctx, func(partition string, files []metadata.File) error {
		listed := &listing{files: files, seen: make([]bool, len(files))}
		w.walkFolder(partition, listed)
		w.findAbsent(partition, listed)
		if listed.live.Files > 0 {
			live[partition] = listed.live
		}
		return ctx.Err()
	})
	switch {
	case errors.Is(err, metadata.ErrAbsent), errors.Is(err, hudi.ErrCorrupt):
		w.census.Drift = &Drift{Corrupt: err}
		return nil
	case err != nil:
		return fmt.Errorf("read the metadata table: %w", err)
	}
	for _, partition := range summary.Partitions {
		delete(live, partition)
	}
	for _, dir := range w.Objects.Dirs() {
		if !w.walked[dir] {
			w.walkFolder(dir, &listing{})
		}
		// Readers never ask for a partition that the list of partitions lacks.
		if hidden, found := live[dir]; found && dir != "" {
			w.census.Drift.UnlistedLive.add(hidden.Paths[0], hidden.Bytes, "")
			w.census.Drift.UnlistedLive.Files += hidden.Files - 1
		}
	}
	return w.explainLogs(ctx)
}

func (w *walker) compareGroup(group *filegroup.Group, listed *listing) {
	drift := w.census.Drift
	for i := range group.Files {
		file := &group.Files[i]
		_, name := ledger.Split(file.Key)
		position, found := slices.BinarySearchFunc(listed.files, name, func(f metadata.File, name string) int { return strings.Compare(f.Name, name) })
		if found {
			listed.seen[position] = true
		}
		live := group.Live(file.Slice) && file.Kind != hudi.CDC
		switch {
		case file.Owner == ledger.Pending || file.Owner.Orphan() || w.churn.deleting[file.Key] || w.revived(group, file):
		case found:
			if live && listed.live.Files == 0 {
				listed.live.add(file.Key, file.Size, "")
			} else if live {
				listed.live.Files++
			}
			w.compareSize(file, listed.files[position].Size, live)
		case file.Kind == hudi.CDC: // releases differ on whether they list these
		case file.Owner == ledger.SliceLog:
			w.noteUnlistedLog(file)
		case file.Owner == ledger.Presumed && (i > 0 && twins(file, &group.Files[i-1]) || i+1 < len(group.Files) && twins(file, &group.Files[i+1])):
		default:
			w.cited[file.Instant] = true
			pick(live, &drift.UnlistedLive, &drift.Unlisted).add(file.Key, file.Size, file.Instant)
		}
	}
}

// twins reports whether one file is a retried task's copy of the other. Only one of them is listed.
func twins(a, b *filegroup.File) bool {
	return a.Kind == b.Kind && a.Instant == b.Instant && a.LogVersion == b.LogVersion
}

func (w *walker) compareSize(file *filegroup.File, listedSize int64, live bool) {
	written, named := w.Before.Written.Get(file.Key)
	asCommitted := named && written.Size == listedSize
	switch drift := w.census.Drift; {
	case listedSize == file.Size || listedSize == metadata.PlaceholderSize:
	case listedSize > file.Size && live && (asCommitted || !named):
		w.noteShort(file.Object, file.Instant, listedSize)
	case file.Kind != hudi.Base: // a log grows where storage can append
	case listedSize > file.Size && (asCommitted || !named) && w.Flink():
		drift.Overstated.add(file.Key, file.Size, file.Instant)
	default:
		pick(live, &drift.ResizedLive, &drift.Resized).add(file.Key, file.Size, file.Instant)
	}
}

func (w *walker) findAbsent(partition string, listed *listing) {
	drift := w.census.Drift
	for position, file := range listed.files {
		if listed.seen[position] {
			continue
		}
		name, _ := hudi.ExternalName(file.Name)
		key := hudi.Join(partition, name)
		if _, found := w.Objects.Stat(key); found || w.churn.deleting[key] {
			continue
		}
		_, parsed := ledger.Identify(key)
		_, committed := w.Before.Written.Get(key)
		_, committedSince := w.After.Written.Get(key)
		oldLog := parsed.Kind != hudi.Base && w.Before.Properties.Version < hudi.Version1x
		if !committed && (committedSince || w.churn.instants[parsed.Instant] || oldLog && w.logsInMotion()) {
			continue
		}
		if w.Before.External && !w.readersNeed(key) {
			continue // the owning format removes old files, and Hudi learns of it later
		}
		sample := &drift.AbsentLive
		switch {
		case !hudi.LooksLikeData(path.Base(name)):
			sample = &drift.Ignored
		case parsed.Kind == hudi.CDC || !w.readersNeed(key):
			sample = &drift.Absent
		case w.absorbed(key):
			sample = &drift.Absorbed
		// Only a rollback records this size, and a commit's larger one would have prevailed.
		case oldLog && parsed.Kind == hudi.Log && !committed && file.Size == metadata.PlaceholderSize:
			sample = &drift.PhantomLogs
			drift.PlannedPhantoms += w.plansReading(key)
		default:
			w.noteListedAndAbsent(key, file.Size, parsed)
		}
		sample.add(key, file.Size, parsed.Instant)
	}
}

// absorbed reports whether a file's rows are in a later flush of the same commit that is on storage.
// A Flink job that commits on its restart names every flush, the deleted ones too.
func (w *walker) absorbed(key string) bool {
	id, file := ledger.Identify(key)
	return slices.ContainsFunc(filegroup.Find(w.Objects, w.Before, id).Files, func(later filegroup.File) bool {
		return later.Absorbs(file) && (later.Owner == ledger.Committed || later.Owner == ledger.Presumed)
	})
}

func (w *walker) plansReading(key string) (plans int) {
	id, _ := ledger.Identify(key)
	for _, plan := range w.Before.Plans {
		if slices.ContainsFunc(plan, func(s timeline.SliceRef) bool { return s.FileID == id.FileID && slices.Contains(s.Keys(), key) }) {
			plans++
		}
	}
	return plans
}

func pick(live bool, ifLive, otherwise *Sample) *Sample {
	if live {
		return ifLive
	}
	return otherwise
}
