package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/hudi/neighbour"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/inventory"
)

// maxArchiveBytes bounds, by layout, how much of the archive one audit reads, the newest first.
// The first keeps each commit whole in the files that name it, so little of them stays in memory.
var maxArchiveBytes = map[int]int64{1: 512 << 20, 2: 128 << 20}

// listFiles reads all that only a full audit needs. It runs beside readTimeline, and touches nothing of that one's.
func (r *reader) listFiles(ctx context.Context) error {
	group, _ := parallel.NewGroup(ctx, 3)
	group.Go(func() error { return r.readArchive(ctx) })
	group.Go(func() error { return r.listMarkerDirs(ctx) })
	var listErr error
	group.Go(func() error {
		r.objects, listErr = inventory.Take(ctx, r.witness.Store, inventory.Options{Skip: []string{hudi.MetaDir}, MaxBytes: r.MaxMemoryBytes, Progress: r.Progress})
		return listErr
	})
	err := group.Wait()
	if listErr != nil {
		return fmt.Errorf("the listing of data files stopped after %s: %w", render.Count(r.objects.Len(), "object"), listErr)
	}
	return err
}

// listMarkerDirs goes by objects, because a versioned bucket can list a folder long after its last one was deleted.
func (r *reader) listMarkerDirs(ctx context.Context) error {
	const maxMarkers = 20_000 // a running write can have far more, and litter is not worth their listing
	if !r.hasDir(hudi.MarkerDir) {
		return nil
	}
	instants, seen, errEnough := map[string]bool{}, 0, errors.New("enough markers")
	err := r.Store.List(ctx, hudi.MarkerDir, func(marker storage.Object) error {
		if instant, _, inFolder := strings.Cut(strings.TrimPrefix(marker.Key, hudi.MarkerDir), "/"); inFolder && hudi.IsDigits(instant) {
			instants[instant] = true
		}
		if seen++; seen == maxMarkers {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	r.facts.MarkerDirs = slices.Sorted(maps.Keys(instants))
	return nil
}

func (r *reader) addFilesToLedger() {
	l := r.facts.Ledger
	l.History, r.neighbours = r.history, neighbour.Find(r.objects)
	// A synced table whose first commit never completed has no commit to say so. A
	// Hudi table that is synced out to Delta or Iceberg has commits of its own.
	l.External = l.External || neighbour.SharingRoot(r.neighbours) != "" && len(l.Timeline.Commits()) == 0
	if r.history != nil && len(r.history.Problems) > 0 {
		r.note("Part of the archived timeline was not read, so the files of that time count as committed: %v.", r.history.Problems[0])
	}
}

func (r *reader) archiveOptions() archive.Options {
	props := r.facts.Properties
	return archive.Options{MaxBytes: maxArchiveBytes[props.Layout()], TableType: props.Type, Cache: r.Cache, Summaries: r.Archive}
}

func (r *reader) readArchive(ctx context.Context) error {
	f, props := &r.facts, r.facts.Properties
	if !slices.ContainsFunc(r.timelineDirs, func(dir string) bool { return strings.HasPrefix(props.ArchiveDir(), dir) }) {
		return nil
	}
	history, err := archive.Read(ctx, r.Store, props.ArchiveDir(), props.Layout(), r.archiveOptions())
	if err != nil {
		return fmt.Errorf("read the archived timeline: %w", err)
	}
	r.history = history
	if len(history.Strays) == 0 {
		return nil
	}
	listing, err := r.Store.ListDir(ctx, props.ArchiveDir())
	f.ArchiveStrays = slices.DeleteFunc(listing.Objects, func(o storage.Object) bool { return !slices.Contains(history.Strays, o.Key) })
	return err
}
