package undelete

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/storage"
)

const (
	archiveVersion = "_version_"
	maxIndexBytes  = 8 << 20
)

// mendArchive reads what Hudi has archived, with some deleted files of the archive back. Hudi stores each
// of those files once, so one with an earlier version that holds more instants was overwritten.
func (t *table) mendArchive(ctx context.Context, with map[string]*history) (err error) {
	var deleted []storage.Version
	for _, h := range with {
		deleted = append(deleted, h.newest())
	}
	read := func(more ...storage.Version) (*archive.History, error) {
		return archive.Read(ctx, storage.Sub(t.view.with(append(more, deleted...)...), t.root), t.props.ArchiveDir(), t.props.Layout(), t.archiveOptions())
	}
	instants := func(h *archive.History) int { return len(h.Committed) + len(h.Others) }
	if t.archive, err = read(); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(t.keys)) {
		h := t.keys[key]
		name, inside := strings.CutPrefix(key, t.props.ArchiveDir())
		if _, back := t.view.back[t.root+key]; !inside || name == archiveVersion || h.isDeleted() && !back {
			continue
		}
		for _, version := range h.distinct()[1:] {
			if !version.ModTime.After(h.reborn) {
				break
			}
			mended, err := read(version)
			if err != nil {
				return err
			}
			if instants(mended) > instants(t.archive) {
				t.archive = mended
				t.restore(describe(h, version, Overwritten), companions)
				break
			}
		}
	}
	return nil
}

// planArchive leaves t.archive as it will be: what stays deleted may be an earlier table's.
// From Hudi 1.0 writers need the archive, so what its manifest names comes back.
func (t *table) planArchive(ctx context.Context, deleted map[string]*history) error {
	dir := t.props.ArchiveDir()
	if h := deleted[dir+archiveVersion]; t.props.Layout() == 2 && (h == nil || !h.deleted.Before(t.horizon)) {
		if err := t.restoreManifest(ctx, dir, deleted); err != nil && !errors.Is(err, storage.ErrNotFound) {
			return err
		}
	}
	if err := t.mendArchive(ctx, nil); err != nil {
		return err
	}
	for _, key := range t.archive.Absent {
		missing := File{Path: t.root + key, Rule: NoVersion}
		if h := t.keys[key]; h != nil {
			missing = describe(h, h.newest(), Unproven)
		}
		t.hold(missing, "the archive's manifest or version file names it")
		t.lacks = append(t.lacks, missing.Path)
	}
	if slices.ContainsFunc(t.archive.Problems, func(problem error) bool { return errors.Is(problem, hudi.ErrCorrupt) }) {
		t.lacks = append(t.lacks, t.root+dir)
	}
	for _, problem := range t.archive.Problems {
		if !errors.Is(problem, storage.ErrTooLarge) {
			t.warn("Part of the archived timeline was not read, so less can be proved: %v.", problem)
		}
	}
	return nil
}

func (t *table) archiveOptions() archive.Options {
	return archive.Options{TableType: t.props.Type, Cache: t.cache.For(t.root)}
}

func (t *table) restoreManifest(ctx context.Context, dir string, deleted map[string]*history) error {
	need := func(name string) string {
		if h := deleted[dir+name]; h != nil {
			t.restoreNewest(h, Timeline, companions)
		}
		return dir + name
	}
	number, err := storage.ReadAll(ctx, t.store(), need(archiveVersion), maxIndexBytes)
	if err != nil {
		return err
	}
	text, err := storage.ReadAll(ctx, t.store(), need("manifest_"+string(number)), maxIndexBytes)
	var manifest struct{ Files []struct{ FileName string } }
	if err == nil && json.Unmarshal(text, &manifest) == nil { // the archive's reader reports one that does not decode
		for _, file := range manifest.Files {
			need(file.FileName)
		}
	}
	return err
}
