// Package storedplan finds the pending cleans and rollbacks that would act outside
// their table. Plans hold absolute paths, so on a copy of a table Hudi would resume
// them and delete in the original.
package storedplan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// Foreign is a pending instant whose plan names a path outside the table.
type Foreign struct {
	timeline.Instant
	// Path is one such path, and Place the table that it lies in.
	Path, Place string
}

// Outside returns the foreign plans of some timelines, which may be nil. A plan
// that is corrupt or gone is reported as damage, and does not hide the others.
func Outside(ctx context.Context, table storage.Location, timelines ...*timeline.Timeline) (foreign []Foreign, damage, err error) {
	for _, tl := range timelines {
		if tl == nil {
			continue
		}
		for _, instant := range tl.Pending() {
			planned, err := plannedPaths(ctx, tl, instant)
			if err != nil && !errors.Is(err, timeline.ErrEmpty) && !errors.Is(err, timeline.ErrNoFile) {
				err = fmt.Errorf("the plan of %s %s: %w", instant.Action, instant.Time, err)
				if !hudi.IsDamage(err) {
					return nil, nil, err
				}
				damage = err
			}
			if found, ok := firstOutside(table, planned); ok {
				found.Instant = instant
				foreign = append(foreign, found)
			}
		}
	}
	return foreign, damage, nil
}

func firstOutside(table storage.Location, planned map[string][]string) (Foreign, bool) {
	for _, partition := range slices.Sorted(maps.Keys(planned)) {
		for _, file := range append(planned[partition], partition) {
			if !inside(table, file) {
				place := strings.TrimSuffix(file, "/"+hudi.Join(partition, path.Base(file)))
				return Foreign{Path: file, Place: strings.TrimSuffix(place, path.Join("/", hudi.MetadataTableDir))}, true
			}
		}
	}
	return Foreign{}, false
}

// plannedPaths returns what a plan changes, by partition.
func plannedPaths(ctx context.Context, tl *timeline.Timeline, instant timeline.Instant) (map[string][]string, error) {
	paths := map[string][]string{}
	switch instant.Action {
	case timeline.ActionRollback:
		plan, err := timeline.ReadPlan[timeline.RollbackPlan](ctx, tl, instant)
		if err != nil {
			return nil, err
		}
		for _, request := range plan.Requests {
			paths[request.Partition] = slices.AppendSeq(append(paths[request.Partition], request.Files...), maps.Keys(request.LogBlocks))
		}
	case timeline.ActionClean:
		plan, err := timeline.ReadPlan[timeline.CleanPlan](ctx, tl, instant)
		if err != nil {
			return nil, err
		}
		for partition, names := range plan.Names {
			paths[partition] = slices.Clone(names)
		}
		for partition, files := range plan.Files {
			all := paths[partition]
			for _, file := range files {
				all = append(all, file.Path)
			}
			paths[partition] = all
		}
	}
	return paths, nil
}

var uriPattern = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*))?(/.*|)$`)

// inside reports whether a path from a plan lies in the table. Hadoop resolves
// one with no scheme in the table's own store.
func inside(table storage.Location, planned string) bool {
	if match := uriPattern.FindStringSubmatch(planned); match != nil {
		name, host := match[1], match[2]
		scheme, known := storage.SchemeOf(name)
		sameStore := (known || strings.EqualFold(name, "file")) && scheme == table.Scheme && table.HasAuthority(host)
		if !sameStore {
			return false
		}
		planned = "/" + match[3]
	} else if rest, ok := strings.CutPrefix(planned, "//"); ok {
		// A rollback by listing drops the scheme and keeps the bucket.
		host, key, _ := strings.Cut(rest, "/")
		if !table.HasAuthority(host) {
			return false
		}
		planned = "/" + key
	}
	if slices.Contains(strings.Split(planned, "/"), "..") {
		return false
	}
	if !strings.HasPrefix(planned, "/") {
		return true
	}
	if below(table.Path, planned) {
		return true
	}
	// The writer may have known the folder by its real name.
	if table.IsLocal() {
		real, err := filepath.EvalSymlinks(table.Path)
		return err == nil && below(real, planned)
	}
	return false
}

func below(root, name string) bool {
	root = strings.TrimSuffix(path.Clean("/"+filepath.ToSlash(root)), "/")
	return strings.HasPrefix(path.Clean(name), root+"/")
}
