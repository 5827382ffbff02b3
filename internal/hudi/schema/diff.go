package schema

import (
	"slices"

	"hudi-sentinel/internal/report"
)

// Diff returns what became of each column, with neither a commit nor a severity.
// What lies inside a column that was added, dropped or given another type is not listed again.
func Diff(before, after *Schema) []report.SchemaChange {
	var changes []report.SchemaChange
	// Both hold the columns that are in both schemas, each by its path there.
	earlier, later := map[string]Column{"": {}}, map[string]Column{"": {}}
	m := newMatcher(before, after)
	for _, column := range after.Columns {
		parent, kept := earlier[column.Parent()]
		if !kept || parent.Type != later[parent.Path].Type {
			continue
		}
		old, found := m.match(column, parent.Path)
		if !found {
			changes = append(changes, report.SchemaChange{Kind: report.ColumnAdded, Column: column.Path, To: column.Type})
			continue
		}
		earlier[column.Path], later[old.Path] = old, column
		if old.name() != column.name() {
			changes = append(changes, report.SchemaChange{Kind: report.ColumnRenamed, Column: column.Path, Was: old.Path})
		}
		switch change := (report.SchemaChange{Column: column.Path, From: old.Type, To: column.Type}); {
		case old.Type != column.Type:
			change.Kind = report.ColumnRetyped
			changes = append(changes, change)
		case column.Required != old.Required:
			change.Kind = map[bool]report.ChangeKind{true: report.ColumnRequired, false: report.ColumnOptional}[column.Required]
			changes = append(changes, change)
		}
	}
	for _, old := range before.Columns {
		parent, parentKept := later[old.Parent()]
		if _, kept := later[old.Path]; !kept && parentKept && parent.Type == earlier[parent.Path].Type {
			changes = append(changes, report.SchemaChange{Kind: report.ColumnDropped, Column: old.Path, From: old.Type})
		}
	}
	return changes
}

type matcher struct {
	before, after *Schema
	byID          map[int]Column
}

func newMatcher(before, after *Schema) matcher {
	m := matcher{before, after, map[int]Column{}}
	for _, column := range before.Columns {
		m.byID[column.ID] = column
	}
	return m
}

// match returns what a column was before, given the path that its parent had then.
func (m matcher) match(column Column, parent string) (Column, bool) {
	if m.before.ByID && column.ID > 0 {
		old, found := m.byID[column.ID]
		return old, found
	}
	old, found := m.before.Find(join(parent, column.name()))
	if found || column.ID == 0 {
		return old, found
	}
	// The first ALTER TABLE gives columns their ids. If it renames one, that one keeps its place.
	was, now := m.before.children(parent), m.after.children(column.Parent())
	if len(was) != len(now) {
		return Column{}, false
	}
	old = was[slices.Index(now, column)]
	_, stays := m.after.Find(join(column.Parent(), old.name()))
	return old, !stays && old.Type == column.Type
}

func (s *Schema) children(parent string) []Column {
	return slices.DeleteFunc(slices.Clone(s.Columns), func(c Column) bool { return c.Parent() != parent })
}
