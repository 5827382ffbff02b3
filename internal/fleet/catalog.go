package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/storage"
)

// Catalog lists the Hudi tables of a database. With an error it returns those
// that it had read by then.
type Catalog interface {
	HudiTables(ctx context.Context, catalogID, database string) ([]CatalogTable, error)
}

// CatalogTable is a table as a catalog has it.
type CatalogTable struct {
	Name     string
	Location string
}

func inCatalog(ctx context.Context, catalog Catalog, source config.Discovery) Found {
	if catalog == nil {
		return failed(source, errors.New("there is no client for the catalog"))
	}
	var found Found
	tables, err := catalog.HudiTables(ctx, source.GlueCatalogID, source.GlueDatabase)
	if err != nil {
		found = failed(source, err)
	}
	for _, table := range tables {
		if !source.Takes(source.Entry(table.Name)) {
			continue
		}
		location, err := storage.ParseLocation(table.Location)
		if err == nil && !location.IsS3() {
			err = fmt.Errorf("its location %q is not in S3", table.Location)
		}
		if err != nil {
			found.Problems = append(found.Problems, Problem{source.String() + ", table " + table.Name, err})
			continue
		}
		found.Tables = append(found.Tables, location)
		found.noteEntry(location, source.Entry(table.Name))
	}
	return found
}

// Covers reports whether a config's search would find a table if it were still
// there: below a prefix, or under the catalog entry that it once had.
func Covers(cfg *config.Config, table storage.Location, entry string) bool {
	return slices.ContainsFunc(cfg.Discovery, func(source config.Discovery) bool {
		if source.GlueDatabase == "" {
			return source.Root.Contains(table)
		}
		return source.Takes(entry)
	})
}
