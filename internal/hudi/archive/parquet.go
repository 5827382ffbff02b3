package archive

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/parquet"
	"hudi-sentinel/internal/hudi/ranged"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// parquetArchive is layout 2: a row for each instant, whose metadata column
// holds the completed file's bytes and nearly all of the archive's.
type parquetArchive struct {
	store  storage.Store
	budget *budget
}

func (*parquetArchive) isLast(f file, entries []entry, since string) bool {
	return f.last < since && slices.ContainsFunc(entries, func(e entry) bool { return e.action.WritesData() })
}

func (a *parquetArchive) entries(ctx context.Context, f file, since string) ([]entry, error) {
	hasDetails := func(e entry) bool {
		return e.time >= since && (e.action == timeline.ActionReplaceCommit || e.action == timeline.ActionRollback || e.action == timeline.ActionRestore)
	}
	return a.scan(ctx, f, hasDetails, nil, func(e *entry, metadata []byte) error {
		if e.action == timeline.ActionReplaceCommit {
			var commit timeline.Commit
			err := timeline.Decode(metadata, &commit)
			e.replaced = commit.Replaced
			return err
		}
		var undone timeline.Undo
		err := timeline.Decode(metadata, &undone)
		e.targets = undone.Targets()
		return err
	})
}

func (a *parquetArchive) contents(ctx context.Context, f file, want func(entry) bool, visit func(entry, content)) error {
	plans := map[string]*timeline.ReplacePlan{}
	keepPlan := func(e entry, data []byte) {
		if plan := new(timeline.ReplacePlan); timeline.Decode(data, plan) == nil {
			plans[e.time] = plan
		}
	}
	_, err := a.scan(ctx, f, want, keepPlan, func(e *entry, metadata []byte) (err error) {
		decoded := content{Plan: plans[e.time]}
		if e.action == timeline.ActionClean {
			decoded.Clean = new(timeline.Clean)
			err = timeline.Decode(metadata, decoded.Clean)
		} else {
			decoded.Commit = new(timeline.Commit)
			err = timeline.Decode(metadata, decoded.Commit)
		}
		if err == nil {
			visit(*e, decoded)
		}
		return err
	})
	return err
}

// scan reads the three small columns, and then only those pages of the metadata that want needs.
// plan, unless nil, first gets the plans of the wanted replacecommits.
func (a *parquetArchive) scan(ctx context.Context, f file, want func(entry) bool, plan func(entry, []byte), detail func(*entry, []byte) error) (entries []entry, err error) {
	const window = 256 << 10
	source := ranged.New(ctx, a.store, f.Object, window)
	defer func() {
		if source.Err() != nil {
			err = source.Err()
		} else if err != nil {
			err = fmt.Errorf("%s: %w", f.Key, err)
		}
	}()
	table, err := parquet.Open(source, f.Size)
	if err != nil {
		return nil, err
	}
	if err := a.budget.spend(table.Rows * entryBytes); err != nil {
		return nil, err
	}
	entries = make([]entry, table.Rows)
	pages := &parquet.Reader{Source: source, Spend: a.budget.spend}
	scanColumn := func(name string, want func(row int) bool, visit func(row int, value []byte) error) error {
		chunks, found := table.TextColumn(name)
		if !found {
			return fmt.Errorf("%w: it has no column %s", hudi.ErrCorrupt, name)
		}
		for _, chunk := range chunks {
			if err := pages.Scan(chunk, want, visit); err != nil {
				return err
			}
		}
		return nil
	}
	for _, small := range []struct {
		name string
		set  func(e *entry, value string)
	}{
		{"instantTime", func(e *entry, value string) { e.time = value }},
		{"completionTime", func(e *entry, value string) { e.completionTime = value }},
		{"action", func(e *entry, value string) { e.action = timeline.Action(value).CompletesAs() }},
	} {
		err := scanColumn(small.name, nil, func(row int, value []byte) error {
			const longest = 32 // a dictionary could repeat one long value in every row
			small.set(&entries[row], string(value[:min(len(value), longest)]))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	hasPlan := func(e entry) bool { return plan != nil && e.action == timeline.ActionReplaceCommit && want(e) }
	if slices.ContainsFunc(entries, hasPlan) {
		err := scanColumn("plan", func(row int) bool { return hasPlan(entries[row]) }, func(row int, data []byte) error {
			plan(entries[row], bytes.Clone(data))
			return a.budget.spend(int64(len(data)))
		})
		if err != nil {
			return nil, err
		}
	}
	return entries, scanColumn("metadata", func(row int) bool { return want(entries[row]) }, func(row int, metadata []byte) error {
		if len(metadata) == 0 {
			return nil // Hudi archives empty instant files too
		}
		if err := a.budget.spend(int64(len(metadata))); err != nil {
			return err
		}
		if err := detail(&entries[row], bytes.Clone(metadata)); err != nil {
			return fmt.Errorf("instant %s is %w", entries[row].time, err)
		}
		return nil
	})
}
