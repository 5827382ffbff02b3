package config

import (
	"fmt"
	"strings"

	"hudi-sentinel/internal/storage"
)

// DefaultMaxDepth is how many folders below a prefix discovery looks for tables.
const DefaultMaxDepth = 5

const deepestDiscovery = 32

// Config is every source of settings, checked. It is safe for concurrent use.
type Config struct {
	// Discovery lists the places where more tables are to be found.
	Discovery []Discovery

	file, env, flags layer
	locations        []storage.Location // of the listed tables, in order
	entries          map[storage.Location]layer
	named            map[string]storage.Location
	catalog          map[storage.Location]string // see WithCatalog
	exclude          Patterns
	// name is a table_name outside any entry that no location goes with.
	name given

	snapshot Snapshot
	mistake  error
	lastGood bool
}

// Discovery is a prefix or a Glue database that holds tables.
type Discovery struct {
	Root          storage.Location // zero for a Glue database
	MaxDepth      int              // folders below Root
	GlueDatabase  string
	GlueCatalogID string // empty for the account's own catalog
	Patterns

	layer layer // the settings of every table below Root, or in the database
}

// String names the place.
func (d Discovery) String() string {
	if d.GlueDatabase != "" {
		return "Glue database " + d.GlueDatabase
	}
	return d.Root.String()
}

// Tables returns the settings of each listed table.
func (c *Config) Tables() []Settings {
	tables := make([]Settings, len(c.locations))
	for i, location := range c.locations {
		tables[i] = c.For(location)
	}
	return tables
}

// Lists reports whether the table at a location is one of Tables.
func (c *Config) Lists(location storage.Location) bool {
	_, listed := c.entries[location]
	return listed
}

// For returns the settings of the table at a location, listed or not.
func (c *Config) For(location storage.Location) Settings {
	resolved := c.stackFor(location).resolve()
	resolved.Location, resolved.LastGood = location, c.lastGood
	resolved.TriggerCleanFlow = resolved.TriggerCleanFlow && resolved.HasRetention()
	return resolved
}

// stackFor orders the sources: the file's defaults, the environment, the entries
// of discover from the widest prefix to the narrowest, its Glue database's, the table's entry, the flags.
func (c *Config) stackFor(location storage.Location) stack {
	layers := stack{c.file, c.env}
	for _, d := range c.prefixesAbove(location) {
		layers = append(layers, d.layer)
	}
	return append(append(layers, c.catalogLayers(location)...), c.entries[location], c.flags)
}

// Named returns the listed table that has this table_name.
func (c *Config) Named(name string) (Settings, bool) {
	location, ok := c.named[name]
	if !ok {
		return Settings{}, false
	}
	return c.For(location), true
}

// Select resolves a command's TABLE arguments, each a location or a table_name
// from the config. No arguments select every listed table.
func (c *Config) Select(args []string) ([]Settings, error) {
	if len(args) == 0 {
		return c.At(c.locations)
	}
	locations := make([]storage.Location, len(args))
	for i, arg := range args {
		var named bool
		if locations[i], named = c.named[arg]; !named {
			var err error
			if locations[i], err = storage.ParseLocation(arg); err != nil {
				return nil, &Error{[]string{err.Error()}}
			}
		}
	}
	return c.At(locations)
}

// At returns the settings of the tables that one command works on, each once.
func (c *Config) At(locations []storage.Location) ([]Settings, error) {
	tables := make([]Settings, 0, len(locations))
	seen := map[storage.Location]bool{}
	for _, location := range locations {
		if !seen[location] {
			seen[location] = true
			tables = append(tables, c.For(location))
		}
	}
	if c.name.raw != "" && len(tables) > 1 {
		return nil, &Error{[]string{fmt.Sprintf("%s: table_name names one table, and there are %d", c.name.origin, len(tables))}}
	}
	if entry, set := (stack{c.file, c.env, c.flags}).top(keyGlueTable); set && len(tables) > 1 {
		return nil, &Error{[]string{fmt.Sprintf("%s: glue_table names one table, and there are %d", entry.origin, len(tables))}}
	}
	return tables, nil
}

// Excluded reports whether events and the schedule should leave a table alone:
// the top-level exclude matches it, or the narrowest prefix above it leaves it
// out. A listed table is never excluded.
func (c *Config) Excluded(location storage.Location) bool {
	if c.Lists(location) {
		return false
	}
	if c.ExcludesFolder(location) {
		return true
	}
	above := c.prefixesAbove(location)
	for _, d := range above {
		if d.Root == above[len(above)-1].Root && d.Allow(strings.TrimPrefix(location.String(), d.Root.String())) {
			return false
		}
	}
	return len(above) > 0
}

// ExcludesFolder reports whether the top-level exclude matches a folder, and so
// every table in it that is not listed.
func (c *Config) ExcludesFolder(folder storage.Location) bool {
	return !c.exclude.Allow(folder.WithoutScheme())
}

// prefixesAbove relies on Load having sorted Discovery, widest prefix first.
func (c *Config) prefixesAbove(location storage.Location) []Discovery {
	var above []Discovery
	for _, d := range c.Discovery {
		if d.GlueDatabase == "" && d.Root.Contains(location) {
			above = append(above, d)
		}
	}
	return above
}
