package undelete

import (
	"context"
	"errors"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// planMetadataTable mends the metadata table as a table of its own. It returns
// the sizes that it lists for the deleted and overwritten files of the data
// table, or nil if there is no list to go by.
func (t *table) planMetadataTable(ctx context.Context, data *table) (listed map[string]int64, err error) {
	if !data.props.MayHaveMetadataTable() {
		return nil, nil // Hudi takes it out of the properties when it drops it
	}
	if err = t.planProperties(ctx); hudi.IsDamage(err) {
		return nil, nil
	}
	if err == nil {
		err = t.planTimeline(ctx)
	}
	if err != nil {
		return nil, err
	}
	if last, behind := t.lacksLastCommitOf(data); behind {
		if len(t.restored) > 0 {
			t.warn("The metadata table stays as it is: it never had commit %s, so readers would get stale lists from it. Rebuild it afterwards.", last)
		}
		t.forget()
		return nil, nil
	}
	t.dropEarlierIndexes(data.props)
	if err := t.planData(ctx, nil); err != nil {
		return nil, err
	}
	listed = map[string]int64{}
	_, err = metadata.ReadFiles(ctx, t.view, data.ledger.Timeline, t.timelineFromTheTop(), data.props.Version, metadata.Options{MaxBytes: t.Audit.MaxMemoryBytes / 2},
		func(partition string, files []metadata.File) error {
			for _, file := range files {
				if key := hudi.Join(partition, file.Name); data.keys[key] != nil {
					listed[strings.Clone(key)] = file.Size
				}
			}
			return nil
		})
	if hudi.IsDamage(err) || errors.Is(err, metadata.ErrAbsent) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, storage.ErrTooLarge) {
		t.warn("The metadata table's list of files was not read, so the plan goes by the timeline alone: %v.", err)
		return nil, nil
	}
	return listed, err
}

// lacksLastCommitOf reports whether writers have gone on without the metadata table.
func (t *table) lacksLastCommitOf(data *table) (commit string, behind bool) {
	own, _ := timeline.Last(t.ledger.Timeline.Completed(timeline.ActionDeltaCommit))
	last, _ := timeline.Last(data.ledger.Timeline.Commits())
	if strings.HasPrefix(own.Time, "0") { // it has only been built, and that commit's name is no date
		return last.Time, own.Modified().Before(last.Modified())
	}
	return last.Time, own.Time < last.Time
}

// timelineFromTheTop is the metadata table's timeline, with keys that are relative to the data table.
func (t *table) timelineFromTheTop() *timeline.Timeline {
	var objects []storage.Object
	for _, instant := range t.ledger.Timeline.Instants {
		for _, file := range instant.Files() {
			file.Key = t.root + file.Key
			objects = append(objects, file)
		}
	}
	return timeline.New(t.view, objects, nil)
}

// forget takes all of a table's files out of the plan.
func (t *table) forget() {
	for _, file := range append(t.restored, t.held...) {
		delete(t.view.back, file.Path)
		if file.history != nil {
			file.history.left = NotNeeded
		}
	}
	t.restored, t.held, t.lacks = nil, nil, nil
}

// dropEarlierIndexes leaves the files of an index that Hudi has dropped, and
// perhaps built anew since. The commits that wrote them may still be active.
func (t *table) dropEarlierIndexes(data *hudi.Properties) {
	inUse := "," + strings.Join(data.MetadataPartitions(), ",") + "," + data.Get("hoodie.table.metadata.partitions.inflight") + ",files,"
	for key, h := range t.keys {
		index, name, _ := strings.Cut(key, "/")
		if !t.isData(key) || !h.isDeleted() {
			continue
		}
		marker := t.keys[hudi.Join(index, hudi.PartitionMarker)]
		builtAnew := marker != nil && !hudi.IsPartitionMarker(name) && marker.newest().ModTime.After(h.newest().ModTime) && !marker.newest().ModTime.Before(h.deleted)
		if builtAnew || !strings.Contains(inUse, ","+index+",") {
			h.left = NotNeeded
		}
	}
}
