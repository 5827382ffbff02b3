package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// What a report keeps of a schema, since every audit writes it to the record again.
const (
	MaxColumnBytes   = 4 << 10
	MaxSchemaChanges = 100
)

// Schema is a table's columns, and how they changed lately.
type Schema struct {
	// Instant is the newest commit that is known to have this schema.
	Instant string `json:"instant"`
	// Digest covers every column's name, type and whether it may be null.
	Digest      string `json:"digest"`
	ColumnCount int    `json:"column_count"`
	// Columns maps each path, such as address.city or tags.element, to its type.
	// A schema that is too wide has fewer here than ColumnCount, the outermost first.
	Columns map[string]string `json:"columns"`
	// Changes are oldest first.
	Changes []SchemaChange `json:"changes"`
	// Accepted is the newest commit whose changes a person has accepted.
	Accepted string `json:"accepted,omitempty"`
}

// SchemaChange is what one commit did to one column.
type SchemaChange struct {
	Instant string    `json:"instant"`
	At      time.Time `json:"at"`
	// Seen is when its day as a finding began.
	Seen   time.Time  `json:"seen"`
	Kind   ChangeKind `json:"kind"`
	Column string     `json:"column"`
	// Was is the earlier name of a renamed column.
	Was string `json:"was,omitempty"`
	// From and To are types. An added column has no From, and a dropped one no To.
	From     string   `json:"from,omitempty"`
	To       string   `json:"to,omitempty"`
	Severity Severity `json:"severity"`
	// Unverified is true until a full audit has looked for live files that the change left unreadable.
	Unverified bool `json:"unverified,omitempty"`
}

// ChangeKind is the sort of a SchemaChange.
type ChangeKind string

// Kinds of change.
const (
	ColumnAdded    ChangeKind = "added"
	ColumnDropped  ChangeKind = "dropped"
	ColumnRenamed  ChangeKind = "renamed"
	ColumnRetyped  ChangeKind = "retyped"
	ColumnRequired ChangeKind = "made-required"
	ColumnOptional ChangeKind = "made-optional"
)

// Same reports whether two audits mean one change, however they graded it.
func (c SchemaChange) Same(other SchemaChange) bool {
	return c.Instant == other.Instant && c.Column == other.Column && c.Kind == other.Kind
}

// WorstChanges returns at most n changes, oldest first. It leaves out the mildest, and of those the oldest.
func WorstChanges(changes []SchemaChange, n int) []SchemaChange {
	kept := append([]SchemaChange{}, changes...)
	if len(kept) > n {
		doubt := func(c SchemaChange) int { return map[bool]int{true: 1}[c.Unverified] }
		slices.SortStableFunc(kept, func(a, b SchemaChange) int {
			return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), doubt(b)-doubt(a), cmp.Compare(b.Instant, a.Instant))
		})
		kept = kept[:n]
	}
	slices.SortStableFunc(kept, func(a, b SchemaChange) int { return cmp.Compare(a.Instant, b.Instant) })
	return kept
}

// String says what the commit did, such as "retyped amount from int to long".
func (c SchemaChange) String() string {
	switch c.Kind {
	case ColumnAdded, ColumnDropped:
		return fmt.Sprintf("%s %s (%s)", c.Kind, c.Column, c.From+c.To)
	case ColumnRenamed:
		return fmt.Sprintf("renamed %s to %s", c.Was, c.Column)
	case ColumnRetyped:
		return fmt.Sprintf("retyped %s from %s to %s", c.Column, c.From, c.To)
	case ColumnRequired:
		return "made " + c.Column + " required"
	default:
		return "made " + c.Column + " optional"
	}
}

// Widens reports whether a reader of the type wide can take the values of the type narrow, by the promotions of Avro and a decimal's digits.
func Widens(narrow, wide string) bool {
	numbers := []string{"int", "long", "float", "double"}
	if at := slices.Index(numbers, narrow); at >= 0 {
		return slices.Contains(numbers[at:], wide)
	}
	var digits, scale, moreDigits, moreScale int
	_, err := fmt.Sscanf(narrow+wide, "decimal(%d,%d)decimal(%d,%d)", &digits, &scale, &moreDigits, &moreScale)
	return narrow == wide || err == nil && moreScale >= scale && moreDigits-moreScale >= digits-scale
}
