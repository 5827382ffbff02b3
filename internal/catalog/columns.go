package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi/schema"
)

// hiveTypes are what Hudi's sync and Spark SQL may register a type as, beside its own name.
var hiveTypes = map[string][]string{
	"int":    {"integer", "smallint", "tinyint"},
	"long":   {"bigint"},
	"string": {"varchar", "char"},
	"bytes":  {"binary"},
	// The sync's support_timestamp is off by default.
	"timestamp":     {"bigint"},
	"timestamp_ntz": {"bigint", "timestamp"},
}

func (t Table) compareColumns(entry Entry, drift *Drift) {
	// Spark leaves this one column in place of a schema that Hive could not hold.
	placeholder := len(entry.Columns) == 1 && entry.Columns["col"] == "array<string>"
	if t.Schema == nil || len(entry.Columns) == 0 || placeholder {
		return
	}
	listed := map[string]string{}
	for name, kind := range entry.Columns {
		flatten(listed, strings.ToLower(name), strings.ToLower(strings.NewReplacer(" ", "", "`", "").Replace(kind)))
	}
	// agreed holds the columns that both sides have with one type. Only inside those is there more to compare.
	agreed := map[string]bool{"": true}
	for _, column := range t.Schema.Columns {
		path := strings.ToLower(column.Path)
		// A partition key's type is the catalog's to choose.
		isKey := slices.ContainsFunc(entry.PartitionKeys, func(key string) bool { return strings.EqualFold(key, path) })
		kind, found := listed[path]
		delete(listed, path)
		switch {
		case isKey || column.Type == "union" || column.Type == "null" || !agreed[strings.ToLower(column.Parent())] || t.ColumnJustChanged(path):
		case !found:
			drift.MissingColumns.add(column.Path)
		case registers(column.Type, kind):
			agreed[path] = true
		default:
			drift.RetypedColumns.add(fmt.Sprintf("%s is %s there and %s in the table", column.Path, kind, column.Type))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(listed)) {
		if agreed[schema.Column{Path: path}.Parent()] && !schema.IsHudis(path) && !t.ColumnJustChanged(path) {
			drift.GoneColumns.add(path)
		}
	}
}

func registers(own, hive string) bool {
	unsized, _, _ := strings.Cut(hive, "(")
	return own == hive || slices.Contains(hiveTypes[own], unsized)
}

// flatten adds a column of a type such as array<struct<a:int>>, and those inside it, under the paths that a schema gives them.
func flatten(columns map[string]string, path, kind string) {
	outer, inner, _ := strings.Cut(strings.TrimSuffix(kind, ">"), "<")
	columns[path] = outer
	for i, member := range splitMembers(inner) {
		switch name, kind, _ := strings.Cut(member, ":"); {
		case outer == "struct":
			flatten(columns, path+"."+name, kind)
		case outer == "array":
			flatten(columns, path+".element", member)
		case outer == "map" && i == 1:
			flatten(columns, path+".value", member)
		}
	}
}

// splitMembers splits at the commas that are in no brackets.
func splitMembers(list string) []string {
	depth := 0
	var members []string
	start := 0
	for i, char := range list + "," {
		switch {
		case char == '<' || char == '(':
			depth++
		case char == '>' || char == ')':
			depth--
		case char == ',' && depth == 0 && i > start:
			members, start = append(members, list[start:i]), i+1
		}
	}
	return members
}
