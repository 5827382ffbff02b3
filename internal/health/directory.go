package health

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/kv"
)

const directoryKind = "known"

// Table is an entry of the directory: an item that is tiny and seldom written,
// so that the schedule can list a large fleet without reading its reports.
type Table struct {
	Location string `json:"location"`
	Name     string `json:"name"`
	// Server and CatalogEntry are the State's.
	Server       string `json:"server,omitempty"`
	CatalogEntry string `json:"catalog_entry,omitempty"`
}

type directoryEntry struct {
	FormatVersion int `json:"format_version"`
	Table
}

// Tables returns every table that was audited and is not retired, by location.
func (s *Store) Tables(ctx context.Context) ([]Table, error) {
	entries, err := directoryFormat.Query(ctx, s.backend, kv.Query{Kind: directoryKind, From: "0", To: lastSort})
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	tables := make([]Table, len(entries))
	for i, entry := range entries {
		tables[i] = entry.Table
	}
	slices.SortFunc(tables, func(a, b Table) int { return strings.Compare(a.Location, b.Location) })
	return tables, nil
}

// listed returns the state's entry, which is zero if it should have none.
func listed(state State) Table {
	if !state.Exists() || state.Retired != nil {
		return Table{}
	}
	return Table{Location: state.Location, Name: state.Name, Server: state.Server, CatalogEntry: state.CatalogEntry}
}

// relist returns the writes for a table that is new, changed or retired.
func (s *Store) relist(ctx context.Context, before, after State, now time.Time) ([]kv.Item, error) {
	old, err := s.backend.Get(ctx, directoryKind+"#"+after.Location)
	if err != nil {
		return nil, fmt.Errorf("read the directory entry of %s: %w", after.Location, err)
	}
	item := kv.Item{Key: old.Key, Revision: old.Revision}
	if after.Retired == nil {
		item.Kind, item.Sort = directoryKind, digest(after.Location)
	}
	if item, err = directoryFormat.Encode(item, directoryEntry{FormatVersion, listed(after)}); err != nil {
		return nil, err
	}
	if listed(before) == (Table{}) || listed(after).Name == before.Name {
		return []kv.Item{item}, nil
	}
	released, err := s.release(ctx, before.Name, after, now)
	return append(released, item), err
}
