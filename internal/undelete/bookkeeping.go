package undelete

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/storage"
)

// What lies under .hoodie beside the instants.

// planProperties fails with a hudi.IsDamage error if there are none to be had.
func (t *table) planProperties(ctx context.Context) (err error) {
	if t.props, err = hudi.ReadProperties(ctx, t.store()); err == nil && t.props.MainErr == nil || err != nil && !hudi.IsDamage(err) {
		return err
	}
	h := t.keys[hudi.PropertiesKey]
	if h == nil {
		return err
	}
	for _, version := range h.distinct() {
		props, readErr := hudi.ReadProperties(ctx, storage.Sub(t.view.showing(version), t.root))
		if readErr != nil && !hudi.IsDamage(readErr) {
			return readErr
		}
		if readErr == nil && props.MainErr == nil {
			if t.props = props; !version.Latest { // else Hudi was replacing it just now
				t.restore(describe(h, version, Properties), properties)
			}
			return nil
		}
	}
	return err
}

// dateProperties goes by their bytes, since with KMS a copy has another ETag.
func (t *table) dateProperties(ctx context.Context) error {
	h := t.keys[hudi.PropertiesKey]
	if h == nil {
		return nil
	}
	id := cmp.Or(t.view.back[h.newest().Key].ID, h.newest().ID)
	var inUse []byte
	for _, version := range h.objects {
		if version.ID != id && (inUse == nil || version.Size != int64(len(inUse))) {
			continue
		}
		text, err := storage.ReadAll(ctx, t.view.showing(version), version.Key, maxIndexBytes)
		switch {
		case errors.Is(err, storage.ErrArchived):
			return nil
		case err != nil:
			return err
		case inUse == nil || bytes.Equal(text, inUse):
			inUse, t.propertiesMade = text, version.ModTime
		}
	}
	return nil
}

// deletedIn returns the direct children of a folder that were deleted and are still absent, and what is there.
func (t *table) deletedIn(ctx context.Context, dir string) (map[string]*history, []storage.Object, error) {
	listing, err := t.store().ListDir(ctx, dir)
	deleted := map[string]*history{}
	for key, h := range t.keys {
		if name, inside := strings.CutPrefix(key, dir); inside && h.isDeleted() && !strings.Contains(name, "/") {
			deleted[key] = h
		}
	}
	for _, object := range listing.Objects {
		delete(deleted, object.Key)
	}
	return deleted, listing.Objects, err
}

const (
	bootstrapDir     = hudi.AuxDir + ".bootstrap/"
	indexDefinitions = hudi.MetaDir + ".index_defs/index.json"
)

// planCompanions plans the files that Hudi or a person may delete without a trace on the timeline.
func (t *table) planCompanions(swept func(*history) bool) {
	dirs := []string{hudi.MetaDir + ".schema/", hudi.MetaDir + ".bucket_index/", bootstrapDir}
	if t.props.Layout() == 1 {
		dirs = append(dirs, t.props.ArchiveDir())
	}
	for _, key := range slices.Sorted(maps.Keys(t.keys)) {
		h := t.keys[key]
		inUse := key == indexDefinitions && t.props.Get("hoodie.table.index.defs.path") != "" ||
			strings.HasPrefix(key, bootstrapDir) && path.Ext(key) == ".hfile" && t.stored[hudi.SkeletonInstant]
		if !h.isDeleted() {
			continue
		}
		ofThisTable := !h.deleted.Before(t.horizon) || t.propertiesMade.Before(h.deleted)
		switch companion := slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(key, dir) }); {
		// Without Flink's settings file, the sizes that Flink records would make its files look cut short.
		case strings.HasPrefix(key, liveness.FlinkSettings) && ofThisTable:
			file := describe(h, h.newest(), Timeline)
			file.known = true
			t.restore(file, companions)
		case inUse, companion && (swept(h) || ofThisTable && t.isAsked(h)):
			t.restoreNewest(h, Timeline, companions)
		case companion && ofThisTable:
			t.offer(h)
		}
	}
}
