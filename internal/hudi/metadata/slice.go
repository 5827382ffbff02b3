package metadata

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// fileSlice is what a reader merges for one file group.
type fileSlice struct {
	base *storage.Object
	logs []storage.Object // oldest first
}

type storedFile struct {
	storage.Object
	hudi.DataFile
}

// latestSlices returns, for each file group, the newest committed base file and
// every log since. That spans two slices while a compaction is pending.
func (r *reader) latestSlices(ctx context.Context) ([]fileSlice, error) {
	groups, err := r.listGroups(ctx, FilesDir)
	if err != nil {
		return nil, err
	}
	if len(groups) == 0 || len(r.meta.Commits()) == 0 {
		return nil, ErrAbsent
	}
	compacted, err := r.compactedBases(ctx, slices.Concat(slices.Collect(maps.Values(groups))...))
	if err != nil {
		return nil, err
	}
	var found []fileSlice
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		found = append(found, r.latestSlice(groups[id], compacted))
	}
	return found, nil
}

// listGroups returns the files of an index by file id.
func (r *reader) listGroups(ctx context.Context, dir string) (map[string][]storedFile, error) {
	listing, err := r.store.ListDir(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("list the metadata table: %w", err)
	}
	groups := map[string][]storedFile{}
	for _, object := range listing.Objects {
		if name, ok := hudi.ParseDataFile(path.Base(object.Key)); ok {
			groups[name.FileID] = append(groups[name.FileID], storedFile{object, name})
		}
	}
	return groups, nil
}

func (r *reader) latestSlice(files []storedFile, compacted map[string]bool) fileSlice {
	slices.SortFunc(files, func(a, b storedFile) int {
		return cmp.Or(cmp.Compare(a.Instant, b.Instant), cmp.Compare(a.LogVersion, b.LogVersion), cmp.Compare(a.Token, b.Token))
	})
	var slice fileSlice
	baseInstant := ""
	for _, file := range files {
		// A retried task can leave a twin of the base file that its commit names.
		isTwin := file.Instant == baseInstant && compacted[slice.base.Key]
		if file.Kind == hudi.Base && r.committed(file.Instant) && !isTwin {
			slice.base, baseInstant = &file.Object, file.Instant
		}
	}
	for _, file := range files {
		if file.Kind == hudi.Log && r.follows(file.Instant, baseInstant) {
			slice.logs = append(slice.logs, file.Object)
		}
	}
	return slice
}

// committed is Hudi's test, on the metadata table's own timeline.
func (r *reader) committed(instant string) bool {
	if write, found := r.meta.Write(instant); found {
		return write.Done()
	}
	return instant < r.meta.Start()
}

// follows reports whether a log with this instant in its name holds changes to the base file.
func (r *reader) follows(instant, base string) bool {
	write, found := r.meta.Write(instant)
	if r.version < hudi.Version1x {
		// The name is that of a slice, which a pending compaction opens too.
		return instant >= base && (r.committed(instant) || found && write.Action == timeline.ActionCompaction)
	}
	// The name is that of a write, which may have begun before the compaction and ended after.
	return r.committed(instant) && max(instant, write.CompletionTime) >= base
}

// compactedBases returns the base files of the newest compaction, and fails if
// one has gone: an older slice in its place would look like drift.
func (r *reader) compactedBases(ctx context.Context, stored []storedFile) (map[string]bool, error) {
	compaction, found := timeline.Last(r.meta.Completed(timeline.ActionCommit))
	if !found {
		return nil, nil
	}
	commit, err := timeline.Read[timeline.Commit](ctx, r.meta, compaction)
	if err != nil {
		return nil, err
	}
	bases := map[string]bool{}
	for _, stat := range commit.Stats[filesIndex] {
		key := FilesDir + path.Base(stat.Path)
		if !strings.HasSuffix(key, ".hfile") {
			continue
		}
		if !slices.ContainsFunc(stored, func(f storedFile) bool { return f.Key == key }) {
			return nil, fmt.Errorf("%s, which compaction %s wrote: %w", key, compaction.Time, storage.ErrNotFound)
		}
		bases[key] = true
	}
	return bases, nil
}
