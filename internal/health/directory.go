package health

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
	// Introduced is false until an audit has claimed the table's names; see Store.Introduce.
	Introduced bool `json:"introduced,omitempty"`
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
	return Table{Location: state.Location, Name: state.Name, Server: state.Server, CatalogEntry: state.CatalogEntry, Introduced: state.Naming.Audited}
}

// relist returns the entry of a table that is new, changed or retired.
func (s *Store) relist(ctx context.Context, state State) (kv.Item, error) {
	old, err := s.backend.Get(ctx, directoryKind+"#"+state.Location)
	if err != nil {
		return kv.Item{}, fmt.Errorf("read the directory entry of %s: %w", state.Location, err)
	}
	item := kv.Item{Key: old.Key, Revision: old.Revision}
	if state.Retired == nil {
		item.Kind, item.Sort = directoryKind, digest(state.Location)
	}
	return directoryFormat.Encode(item, directoryEntry{FormatVersion, listed(state)})
}
