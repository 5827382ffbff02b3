package config

import (
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/storage"
)

// GlueTable is a table's entry in the Glue Data Catalog.
type GlueTable struct {
	CatalogID string // empty for the account's own catalog
	Database  string
	Table     string
}

// String is [CATALOG_ID:]DATABASE.TABLE, as glue_table and the store spell an entry.
func (g GlueTable) String() string {
	return strings.TrimPrefix(g.CatalogID+":"+g.Database+"."+g.Table, ":")
}

func parseGlueTable(entry string) (g GlueTable) {
	if i := strings.LastIndex(entry, ":"); i >= 0 {
		g.CatalogID, entry = entry[:i], entry[i+1:]
	}
	g.Database, g.Table, _ = strings.Cut(entry, ".")
	return g
}

func checkGlueTable(entry string) (string, error) {
	if g := parseGlueTable(entry); g.Database == "" || g.Table == "" || strings.Contains(entry, "://") {
		return "", fmt.Errorf("%s is not database.table", quote(entry))
	}
	return checkName(entry)
}

// Glue returns the table's entry in the catalog, which is zero if none is known.
func (s Settings) Glue() GlueTable { return parseGlueTable(s.GlueTable) }

// Entry spells the entry of a table in this Glue database.
func (d Discovery) Entry(table string) string {
	return GlueTable{d.GlueCatalogID, d.GlueDatabase, table}.String()
}

// Takes reports whether an entry is in this Glue database and passes its patterns. They match a
// name with and without _ro or _rt, the two views under which Hudi registers one merge-on-read table.
func (d Discovery) Takes(entry string) bool {
	name, inDatabase := strings.CutPrefix(entry, d.Entry(""))
	base := strings.TrimSuffix(strings.TrimSuffix(name, "_ro"), "_rt")
	include, exclude := Patterns{Include: d.Include}, Patterns{Exclude: d.Exclude}
	return d.GlueDatabase != "" && inDatabase && (include.Allow(name) || include.Allow(base)) && exclude.Allow(name) && exclude.Allow(base)
}

// UsesGlue reports whether the config names a Glue database.
func (c *Config) UsesGlue() bool {
	return slices.ContainsFunc(c.Discovery, func(d Discovery) bool { return d.GlueDatabase != "" })
}

// WithCatalog returns the config as it is once these tables are known to have these
// entries in Glue: each gets its glue_table, and the settings of its database.
func (c *Config) WithCatalog(entries map[storage.Location]string) *Config {
	known := *c
	known.catalog = entries
	return &known
}

// catalogLayers are the settings that a table has from its entry in Glue.
func (c *Config) catalogLayers(location storage.Location) (layers stack) {
	entry := c.catalog[location]
	for _, d := range c.Discovery {
		if d.Takes(entry) {
			layers = append(layers, layer{keyGlueTable: {raw: entry, apply: func(s *Settings) { s.GlueTable = entry }}}, d.layer)
		}
	}
	return layers
}
