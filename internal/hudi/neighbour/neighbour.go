// Package neighbour finds the other tables in a Hudi table's folder.
package neighbour

import (
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/storage/inventory"
)

// Table formats.
const (
	Hudi    = "Hudi"
	Delta   = "Delta"
	Iceberg = "Iceberg"
)

// Table is a table whose own log lies in the folder.
type Table struct {
	Format string
	// Root is "" if the table shares the Hudi table's root, and so perhaps its files.
	Root string
}

// Find returns the tables in a listing that leaves out the Hudi table's own .hoodie.
func Find(objects *inventory.Inventory) []Table {
	var tables []Table
	for _, dir := range objects.Dirs() {
		if table, found := tableAt(objects, dir); found && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

// SharingRoot names the format of a table that has the same root, or is "".
func SharingRoot(tables []Table) string {
	for _, table := range tables {
		if table.Root == "" {
			return table.Format
		}
	}
	return ""
}

func tableAt(objects *inventory.Inventory, dir string) (Table, bool) {
	padded := "/" + dir + "/"
	if root, _, found := strings.Cut(padded, "/"+hudi.MetaDir); found {
		return Table{Hudi, strings.TrimPrefix(root, "/")}, true
	}
	if root, _, found := strings.Cut(padded, "/_delta_log/"); found {
		return Table{Delta, strings.TrimPrefix(root, "/")}, true
	}
	if root, found := strings.CutSuffix(padded, "/metadata/"); found {
		cursor := objects.Cursor(dir, "")
		for object, more := cursor.Next(); more; object, more = cursor.Next() {
			if name := path.Base(object.Key); strings.Contains(name, ".metadata.json") || name == "version-hint.text" {
				return Table{Iceberg, strings.TrimPrefix(root, "/")}, true
			}
		}
	}
	return Table{}, false
}
