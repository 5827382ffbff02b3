package glue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/aws/smithy-go"

	"hudi-sentinel/internal/catalog"
	"hudi-sentinel/internal/config"
)

// Entries is a catalog.Reader. It needs glue:GetTable and glue:GetPartitions.
type Entries struct{ client func() (*glue.Client, error) }

// NewEntries returns the entries of a configuration's region. It is loaded on first use, since most tables need none.
func NewEntries(load func() (aws.Config, error)) *Entries {
	return &Entries{sync.OnceValues(func() (*glue.Client, error) {
		cfg, err := load()
		return glue.NewFromConfig(cfg), err
	})}
}

// Entry implements catalog.Reader.
func (e *Entries) Entry(ctx context.Context, id config.GlueTable) (catalog.Entry, error) {
	client, err := e.client()
	if err != nil {
		return catalog.Entry{}, err
	}
	out, err := client.GetTable(ctx, &glue.GetTableInput{CatalogId: catalogOf(id), DatabaseName: &id.Database, Name: &id.Table})
	if _, absent := errors.AsType[*types.EntityNotFoundException](err); absent || err == nil && out.Table == nil {
		return catalog.Entry{}, catalog.ErrNoEntry
	}
	if err != nil {
		return catalog.Entry{}, fmt.Errorf("read %s: %w", id, marked(err))
	}
	table := *out.Table
	entry := catalog.Entry{Location: location(table), Columns: map[string]string{}, Projected: strings.EqualFold(table.Parameters["projection.enabled"], "true")}
	for _, key := range table.PartitionKeys {
		entry.PartitionKeys = append(entry.PartitionKeys, aws.ToString(key.Name))
	}
	if stored := table.StorageDescriptor; stored != nil {
		for _, column := range stored.Columns {
			entry.Columns[aws.ToString(column.Name)] = aws.ToString(column.Type)
		}
	}
	return entry, nil
}

// Partitions implements catalog.Reader.
func (e *Entries) Partitions(ctx context.Context, id config.GlueTable, visit func(location string, created time.Time)) error {
	client, err := e.client()
	if err != nil {
		return err
	}
	// Each partition would otherwise repeat all the columns.
	input := &glue.GetPartitionsInput{
		CatalogId: catalogOf(id), DatabaseName: &id.Database, TableName: &id.Table, ExcludeColumnSchema: aws.Bool(true), MaxResults: aws.Int32(1000),
	}
	for pages := glue.NewGetPartitionsPaginator(client, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list the partitions of %s: %w", id, marked(err))
		}
		for _, partition := range page.Partitions {
			if stored := partition.StorageDescriptor; stored != nil {
				visit(aws.ToString(stored.Location), aws.ToTime(partition.CreationTime))
			}
		}
	}
	return nil
}

// marked keeps Glue's own words for a denial, which name the action or the grant that is lacking.
func marked(err error) error {
	if refusal, is := errors.AsType[smithy.APIError](err); is && strings.HasPrefix(refusal.ErrorCode(), "AccessDenied") {
		return fmt.Errorf("%w (%s)", catalog.ErrDenied, refusal.ErrorMessage())
	}
	return err
}

func catalogOf(id config.GlueTable) *string {
	if id.CatalogID == "" {
		return nil
	}
	return &id.CatalogID
}
