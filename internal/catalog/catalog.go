// Package catalog compares a table with its entries in a catalog such as Glue's.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/schema"
	"hudi-sentinel/internal/parallel"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// Reader reads a catalog.
type Reader interface {
	// Entry returns ErrNoEntry for one that does not exist.
	Entry(context.Context, config.GlueTable) (Entry, error)
	// Partitions visits an entry's partitions, and holds only a page of them at a time.
	Partitions(context.Context, config.GlueTable, func(location string, created time.Time)) error
}

// What a Reader may answer.
var (
	ErrNoEntry = errors.New("there is no such entry")
	ErrDenied  = errors.New("access is denied")
)

// Entry is what a catalog says of a table.
type Entry struct {
	Location string
	// Columns maps each name to its type, as Hive spells it. It leaves out PartitionKeys.
	Columns       map[string]string
	PartitionKeys []string
	// Projected says that queries compute the partitions, and read none from the catalog.
	Projected bool
}

// Table is what an audit found on storage.
type Table struct {
	Location    storage.Location
	MergeOnRead bool
	// Schema is nil if it is not known.
	Schema *schema.Schema
	// Partitions are the folders that have live files, sorted.
	Partitions []string

	// A sync may not yet have reached what changed since Settled: the partitions and the columns for which these are true.
	Settled                   time.Time
	NewPartition, JustDropped func(partition string) bool
	ColumnJustChanged         func(path string) bool
}

// Drift is how one entry differs from the table.
type Drift struct {
	Entry config.GlueTable
	// MissingPartitions have live files and are not in the entry. GonePartitions, by location, are the reverse.
	MissingPartitions, GonePartitions Sample
	// RetypedColumns are each a clause with both types.
	MissingColumns, RetypedColumns, GoneColumns Sample
}

// Sample is a count, and the first few of what it counts.
type Sample struct {
	Count int
	First []string
}

func (s *Sample) add(item string) {
	if s.Count++; len(s.First) < report.MaxSample {
		s.First = append(s.First, item)
	}
}

// Compare returns the entries that differ from the table. Beside the named one, Hudi registers a
// merge-on-read table under NAME_ro, NAME_rt and NAME, of which any may be absent.
func Compare(ctx context.Context, reader Reader, named config.GlueTable, table Table) ([]Drift, error) {
	names := []string{named.Table}
	if base := BaseName(named.Table); table.MergeOnRead {
		names = []string{base, base + "_ro", base + "_rt"}
	}
	drifts, absent := make([]Drift, len(names)), make([]error, len(names))
	group, ctx := parallel.NewGroup(ctx, len(names))
	for i, name := range names {
		id := named
		id.Table = name
		group.Go(func() error {
			entry, err := reader.Entry(ctx, id)
			if within, inside := table.within(entry.Location); err == nil && (!inside || within != "") {
				absent[i] = fmt.Errorf("%s points at %q, which is not this table", id, entry.Location)
				return nil
			}
			// Lake Formation may deny an entry that does not exist.
			if errors.Is(err, ErrNoEntry) || errors.Is(err, ErrDenied) && id != named {
				absent[i] = err
				return nil
			}
			if drifts[i].Entry = id; err != nil {
				return err
			}
			table.compareColumns(entry, &drifts[i])
			return table.comparePartitions(ctx, reader, entry, &drifts[i])
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if !slices.Contains(absent, nil) {
		return nil, absent[slices.Index(names, named.Table)]
	}
	return slices.DeleteFunc(drifts, func(d Drift) bool { return !d.Hides() && d.GonePartitions.Count+d.GoneColumns.Count == 0 }), nil
}

// BaseName is the name that a writer syncs to, without the suffix of a view.
func BaseName(entry string) string {
	if base, found := strings.CutSuffix(entry, "_ro"); found {
		return base
	}
	return strings.TrimSuffix(entry, "_rt")
}

// Hides reports whether queries through the entry miss rows or values, or may fail.
func (d Drift) Hides() bool {
	return d.MissingPartitions.Count+d.MissingColumns.Count+d.RetypedColumns.Count > 0
}

// comparePartitions goes by location, since a partition's values depend on a class that storage does not name.
func (t Table) comparePartitions(ctx context.Context, reader Reader, entry Entry, drift *Drift) error {
	if entry.Projected || len(entry.PartitionKeys) == 0 {
		return nil
	}
	listed := make([]bool, len(t.Partitions))
	err := reader.Partitions(ctx, drift.Entry, func(location string, created time.Time) {
		partition, inside := t.within(location)
		if at, found := slices.BinarySearch(t.Partitions, partition); inside && found {
			listed[at] = true
		} else if created.Before(t.Settled) && (!inside || !t.JustDropped(partition)) {
			drift.GonePartitions.add(location)
		}
	})
	for i, partition := range t.Partitions {
		if !listed[i] && partition != "" && !t.NewPartition(partition) {
			drift.MissingPartitions.add(partition)
		}
	}
	return err
}

// within returns a location's path inside the table. Catalogs spell one place with s3, s3a or s3n, and a slash at the end or none.
func (t Table) within(location string) (string, bool) {
	_, place, _ := strings.Cut(location, "://")
	rest, inside := strings.CutPrefix(place+"/", strings.TrimSuffix(t.Location.Bucket+"/"+t.Location.Path, "/")+"/")
	return strings.Trim(rest, "/"), inside
}
