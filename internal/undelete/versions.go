package undelete

import (
	"context"
	"fmt"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/storage"
)

// filesReadAtOnce bounds memory, as each holds a column chunk or a log block.
const filesReadAtOnce = 4

func (s *survey) chooseVersions(ctx context.Context) error {
	group, ctx := parallel.NewGroup(ctx, filesReadAtOnce)
	for _, w := range s.wanted {
		group.Go(func() error { return s.chooseVersion(ctx, w) })
	}
	return group.Wait()
}

// chooseVersion finds the newest version that agrees with the file's commit.
// A key with one content of the right size holds what Hudi wrote, and is not downloaded.
func (s *survey) chooseVersion(ctx context.Context, w *want) error {
	written, named := s.ledger.Written.Get(w.Key)
	size := written.Size
	if !named && s.listed[w.Key] != metadata.PlaceholderSize {
		size = s.listed[w.Key]
	}
	versions := w.history.distinct()
	w.version = versions[0]
	exact := slices.DeleteFunc(slices.Clone(versions), func(v storage.Version) bool { return v.Size != size && size > 0 })
	if len(versions) == 1 && len(exact) == 1 && (w.version.Size > 0 || w.Kind != hudi.Base) {
		return nil
	}
	if len(exact) > 0 {
		versions = exact
	}
	var flushes []storage.Version
	if (s.flink || written.Repeated) && (len(exact) == 0 || size == 0) {
		flushes = s.earlierFlushes(w)
		versions = slices.DeleteFunc(versions, func(v storage.Version) bool {
			return slices.ContainsFunc(flushes, func(flush storage.Version) bool { return sameContents(v, flush) })
		})
	}
	counted := named && !s.flink && !s.isMetadata() && (!written.Repeated || w.Kind != hudi.Base)
	var fault error
	for _, version := range versions {
		// Flink adds up the sizes and counts of its flushes, and old releases those of a log in the metadata table.
		if summed := s.flink || written.Repeated || !named && w.Kind == hudi.Log; version.Size < size && !summed {
			fault = fmt.Errorf("version %s has %d bytes, and its commit says %d", version.ID, version.Size, size)
			continue
		}
		file := probe.File{Object: version.Object, Rows: written.Rows, Deletes: written.Deletes, Counted: counted, CommittedBytes: version.Size}
		result, err := probe.Prober{Store: s.view.showing(version), Committed: s.ledger.TakesForCommitted}.Read(ctx, []probe.File{file})
		switch {
		case err != nil:
			return err
		case len(result.Corrupt) > 0:
			fault = fmt.Errorf("version %s is %w", version.ID, result.Corrupt[0].Err)
		case len(result.Unchecked) > 0 && version.Size != size && size > 0:
			fault = fmt.Errorf("version %s has another size than its commit says, and cannot be read: %w", version.ID, result.Unchecked[0].Err)
		default:
			if w.version = version; len(result.Unchecked) > 0 && w.obstacle == "" {
				w.detail = fmt.Sprintf("its contents were not checked: %v", result.Unchecked[0].Err)
			}
			return nil
		}
	}
	if w.obstacle, w.detail = Mismatch, fault.Error(); len(flushes) > 0 {
		w.detail += "; version " + flushes[0].ID + " is older, but may be an earlier flush, which lacks some of the commit's rows"
	}
	return nil
}

// earlierFlushes returns the versions before the last that was stored by the time of the file's commit. Flink
// stores a file anew at each flush. They all decode, and no size or count in the commit tells them apart.
func (s *survey) earlierFlushes(w *want) []storage.Version {
	done := s.horizon
	if write, _ := s.ledger.Timeline.Write(s.commitOf(w.File)); write.Done() {
		done = s.completed(write)
	}
	all := w.history.objects
	last := slices.IndexFunc(all, func(v storage.Version) bool { return !v.ModTime.After(done) })
	if last < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all[last+1:]), func(v storage.Version) bool { return sameContents(v, all[last]) })
}
