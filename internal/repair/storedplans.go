package repair

import (
	"context"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// checkStoredPlans refuses a table whose pending rollbacks or cleans name paths
// outside it. Plans hold absolute paths, so on a copy of a table Hudi would
// resume them and delete in the original. The metadata table's plans count too,
// because every repair writes there.
func checkStoredPlans(ctx context.Context, table Table, v *view) *Refusal {
	for _, tl := range []*timeline.Timeline{v.data, v.metadata} {
		for _, instant := range tl.Pending() {
			paths, err := plannedPaths(ctx, tl, instant)
			if errors.Is(err, timeline.ErrEmpty) || errors.Is(err, timeline.ErrNoFile) {
				continue // names nothing
			}
			if err != nil {
				return refuse(RuleUnreadable, "The plan of %s %s could not be checked: %v.", instant.Action, instant.Time, err)
			}
			if outside, found := find(paths, func(p string) bool { return !inside(table.Settings.Location, p) }); found {
				return refuse(RuleForeignPlan, "The stored plan of %s %s names %.300s, which is outside the table, and Hudi would resume it there. Was the table copied or moved?",
					instant.Action, instant.Time, outside)
			}
		}
	}
	return nil
}

func plannedPaths(ctx context.Context, tl *timeline.Timeline, instant timeline.Instant) ([]string, error) {
	var paths []string
	switch instant.Action {
	case timeline.ActionRollback:
		plan, err := timeline.ReadPlan[timeline.RollbackPlan](ctx, tl, instant)
		if err != nil {
			return nil, err
		}
		for _, request := range plan.Requests {
			paths = append(append(paths, request.Partition), request.Files...)
			paths = slices.AppendSeq(paths, maps.Keys(request.LogBlocks))
		}
	case timeline.ActionClean:
		plan, err := timeline.ReadPlan[timeline.CleanPlan](ctx, tl, instant)
		if err != nil {
			return nil, err
		}
		for partition, files := range plan.Files {
			paths = append(paths, partition)
			for _, file := range files {
				paths = append(paths, file.Path)
			}
		}
		for partition, names := range plan.Names {
			paths = append(append(paths, partition), names...)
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
		sameStore := (known || strings.EqualFold(name, "file")) && table.SameStore(storage.Location{Scheme: scheme, Bucket: host})
		if !sameStore {
			return false
		}
		planned = "/" + match[3]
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
