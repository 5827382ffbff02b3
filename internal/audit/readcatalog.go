package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/census"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// maxCatalogTime is the most that an audit gives the catalog. It never gives more than half of the time that it has left.
const maxCatalogTime = 5 * time.Minute

// dropsPartitions is true of the writes after which a sync takes partitions out of the catalog.
func dropsPartitions(commit ledger.Commit) bool {
	return commit.Operation == "DELETE_PARTITION" || commit.Operation == "INSERT_OVERWRITE_TABLE"
}

// partitionAge is what a census showed of one folder.
type partitionAge struct {
	// Settled files are of commits that a sync has had time for.
	live, settledLive, settledOlder bool
}

func (r *reader) comparesCatalog() bool {
	return r.Catalog != nil && r.Settings.GlueTable != "" && r.Settings.Location.IsS3()
}

// watchPartitions returns what the next census is to be told of each file.
func (r *reader) watchPartitions() func(storage.Object, census.Class) {
	r.partitions = map[string]partitionAge{}
	compares, settled := r.comparesCatalog(), r.facts.Now.Add(-check.SyncGrace)
	return func(object storage.Object, class census.Class) {
		if !compares || class == census.Foreign || class == census.Failed || class == census.InFlight {
			return
		}
		partition, _ := ledger.Split(object.Key)
		age := r.partitions[partition]
		if age.settledLive {
			return
		}
		completed := object.ModTime
		if write, active := r.facts.Ledger.Timeline.Write(r.writerOf(object.Key)); active {
			completed = write.Modified()
		}
		if class == census.Live {
			age.live, age.settledLive = true, completed.Before(settled)
		} else {
			age.settledOlder = age.settledOlder || completed.Before(settled)
		}
		if age != r.partitions[partition] {
			r.partitions[strings.Clone(partition)] = age // or the map would hold on to the file's whole key
		}
	}
}

// compareCatalog never fails an audit: without the catalog it leaves a note, and keeps the earlier findings.
func (r *reader) compareCatalog(ctx context.Context) {
	if !r.comparesCatalog() {
		return
	}
	limit := maxCatalogTime
	if deadline, limited := ctx.Deadline(); limited {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	f := &r.facts
	drifts, err := catalog.Compare(ctx, r.Catalog, r.Settings.Glue(), r.forCatalog())
	if err == nil && len(drifts) > 0 {
		err = r.confirmDrift(ctx)
	}
	if err == nil {
		f.CatalogDrift = drifts
		return
	}
	f.CatalogUnread = true
	advice := ""
	if errors.Is(err, catalog.ErrDenied) {
		advice = " That needs glue:GetTable and glue:GetPartitions, which a stack has for its GlueDatabases."
	}
	r.note("The table was not compared with %s in Glue: %v.%s", r.Settings.GlueTable, err, advice)
}

func (r *reader) forCatalog() catalog.Table {
	f := &r.facts
	table := catalog.Table{Location: r.Settings.Location, MergeOnRead: f.Properties.Type == hudi.MergeOnRead, Schema: f.Columns, Settled: f.Now.Add(-check.SyncGrace)}
	table.Partitions = slices.DeleteFunc(slices.Sorted(maps.Keys(r.partitions)), func(partition string) bool { return !r.partitions[partition].live })
	var drops, recent []ledger.Partitions
	for _, instant := range f.Ledger.Timeline.Completed(timeline.ActionReplaceCommit) {
		if commit := f.Ledger.Commits[instant.Time]; dropsPartitions(commit) {
			if drops = append(drops, commit.Cleared); !instant.Modified().Before(table.Settled) {
				recent = append(recent, commit.Cleared)
			}
		}
	}
	among := func(sets []ledger.Partitions, partition string) bool {
		return slices.ContainsFunc(sets, func(set ledger.Partitions) bool { return set.MayHave(partition) })
	}
	table.JustDropped = func(partition string) bool { return among(recent, partition) }
	table.NewPartition = func(partition string) bool {
		// Older versions show that a partition is not new, unless it was dropped since.
		age := r.partitions[partition]
		return !age.settledLive && (!age.settledOlder || among(drops, partition))
	}
	changed := map[string]bool{}
	for i := 0; f.Schema != nil && i < len(f.Schema.Changes); i++ {
		if change := f.Schema.Changes[i]; !change.At.Before(table.Settled) {
			changed[strings.ToLower(change.Column)], changed[strings.ToLower(change.Was)] = true, true
		}
	}
	table.ColumnJustChanged = func(path string) bool { return changed[path] }
	return table
}

var errCatalogAhead = errors.New("its columns changed or a partition was dropped while this audit ran")

// confirmDrift returns an error if the catalog may be ahead of what this audit read of the table.
func (r *reader) confirmDrift(ctx context.Context) error {
	f := &r.facts
	now, err := timeline.Load(ctx, r.Store, f.Properties.TimelineDir(), r.Cache)
	if err != nil {
		return err
	}
	since, err := ledger.Read(ctx, f.Properties, now)
	if err != nil {
		return err
	}
	newer := slices.DeleteFunc(now.Commits(), func(commit timeline.Instant) bool {
		earlier, _ := f.Ledger.Timeline.Write(commit.Time)
		return earlier.Done()
	})
	if err := since.Add(ctx, newer...); err != nil {
		return err
	}
	for _, commit := range since.Commits {
		columns, _ := r.schemaOf(commit)
		reshaped := setsSchema(commit) && columns != nil && f.Columns != nil && columns.Digest != f.Columns.Digest
		if reshaped || dropsPartitions(commit) {
			return errCatalogAhead
		}
	}
	return nil
}
