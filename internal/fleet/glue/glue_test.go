package glue

import (
	"context"
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/awstest"
	"hudi-sentinel/internal/fleet"
)

func stored(location, inputFormat string) *types.StorageDescriptor {
	return &types.StorageDescriptor{Location: &location, InputFormat: &inputFormat}
}

func TestOnlyHudiTablesAreTakenFromTheCatalog(t *testing.T) {
	cfg, database := awstest.Emulator(t), awstest.UniqueName("db")
	client := glue.NewFromConfig(cfg)
	if _, err := client.CreateDatabase(t.Context(), &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &database}}); err != nil {
		t.Fatal(err)
	}
	if _, err := New(cfg).HudiTables(t.Context(), "", database); !errors.Is(err, fleet.ErrEmpty) {
		t.Errorf("a database that shows no table gave %v", err)
	}
	const parquet = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"
	bySpark := stored("s3://lake/db/b-__PLACEHOLDER__", parquet)
	bySpark.SerdeInfo = &types.SerDeInfo{Parameters: map[string]string{"path": "s3://lake/b"}}
	for _, table := range []types.TableInput{
		{Name: new("a"), StorageDescriptor: stored("s3://lake/a", "org.apache.hudi.hadoop.HoodieParquetInputFormat")},
		{Name: new("b"), StorageDescriptor: bySpark, Parameters: map[string]string{"spark.sql.sources.provider": "HUDI"}},
		{Name: new("hudi_export"), StorageDescriptor: stored("s3://lake/hudi", parquet)},
		{Name: new("iceberg"), StorageDescriptor: stored("s3://lake/i", ""), Parameters: map[string]string{"table_type": "ICEBERG"}},
		{Name: new("view"), TableType: new("VIRTUAL_VIEW")},
	} {
		if _, err := client.CreateTable(t.Context(), &glue.CreateTableInput{DatabaseName: &database, TableInput: &table}); err != nil {
			t.Fatal(err)
		}
	}

	got, err := New(cfg).HudiTables(t.Context(), "", database)
	if diff := cmp.Diff([]fleet.CatalogTable{{Name: "a", Location: "s3://lake/a"}, {Name: "b", Location: "s3://lake/b"}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// failsOnPageTwo does what the emulator cannot be made to.
type failsOnPageTwo struct{}

var errThrottled = errors.New("throttled")

func (failsOnPageTwo) GetTables(_ context.Context, in *glue.GetTablesInput, _ ...func(*glue.Options)) (*glue.GetTablesOutput, error) {
	if in.NextToken != nil {
		return nil, errThrottled
	}
	table := types.Table{Name: new("a"), Parameters: map[string]string{"connector": "hudi"}, StorageDescriptor: stored("s3://lake/a", "")}
	return &glue.GetTablesOutput{TableList: []types.Table{table}, NextToken: new("2")}, nil
}

func TestAFailedPageKeepsTheEarlierOnes(t *testing.T) {
	got, err := (&Catalog{failsOnPageTwo{}}).HudiTables(t.Context(), "", "db")
	if !errors.Is(err, errThrottled) || len(got) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}
