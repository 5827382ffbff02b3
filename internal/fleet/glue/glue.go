// Package glue finds Hudi tables in the AWS Glue Data Catalog.
package glue

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"hudi-sentinel/internal/fleet"
)

// Catalog is a fleet.Catalog. It needs only glue:GetTables.
type Catalog struct {
	client glue.GetTablesAPIClient
}

// New returns the catalog of cfg's region.
func New(cfg aws.Config) *Catalog { return &Catalog{glue.NewFromConfig(cfg)} }

// HudiTables implements fleet.Catalog.
func (c *Catalog) HudiTables(ctx context.Context, catalogID, database string) ([]fleet.CatalogTable, error) {
	input := &glue.GetTablesInput{DatabaseName: &database}
	if catalogID != "" {
		input.CatalogId = &catalogID
	}
	var tables []fleet.CatalogTable
	empty := true
	for pages := glue.NewGetTablesPaginator(c.client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return tables, fmt.Errorf("list its tables: %w", err)
		}
		empty = empty && len(page.TableList) == 0
		for _, table := range page.TableList {
			if isHudi(table) {
				tables = append(tables, fleet.CatalogTable{Name: aws.ToString(table.Name), Location: location(table)})
			}
		}
	}
	if empty { // Lake Formation leaves out what it has not granted, and gives no error
		return nil, fmt.Errorf("%w, or Lake Formation grants DESCRIBE on none of its tables", fleet.ErrEmpty)
	}
	return tables, nil
}

// isHudi knows the marks of Hudi's own sync, Spark SQL, Flink and Glue's crawler.
func isHudi(table types.Table) bool {
	for _, parameter := range []string{"spark.sql.sources.provider", "connector", "flink.connector", "table_type", "classification"} {
		if strings.EqualFold(table.Parameters[parameter], "hudi") {
			return true
		}
	}
	return table.StorageDescriptor != nil && strings.HasPrefix(aws.ToString(table.StorageDescriptor.InputFormat), "org.apache.hudi.")
}

// location falls back on the serde's path, where Spark keeps it for a table that
// Hive could not read.
func location(table types.Table) string {
	stored := table.StorageDescriptor
	if stored == nil {
		return ""
	}
	location := aws.ToString(stored.Location)
	if (location == "" || strings.HasSuffix(location, "__PLACEHOLDER__")) && stored.SerdeInfo != nil {
		return stored.SerdeInfo.Parameters["path"]
	}
	return location
}
