//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/test/e2e/harness"
)

// register enters a table as Hudi's sync does, and returns its database and what adds a partition.
func register(t *testing.T, s *harness.Stack, location string) (database string, addPartition func(city string)) {
	database, client := strings.ReplaceAll(s.Name, "-", "_"), glue.NewFromConfig(s.Config)
	_, err := client.CreateDatabase(t.Context(), &glue.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &database}})
	must(t, err)
	_, err = client.CreateTable(t.Context(), &glue.CreateTableInput{DatabaseName: &database, TableInput: &types.TableInput{
		Name: new("events"), PartitionKeys: []types.Column{{Name: new("city"), Type: new("string")}},
		StorageDescriptor: &types.StorageDescriptor{Location: &location, InputFormat: new("org.apache.hudi.hadoop.HoodieParquetInputFormat"), Columns: []types.Column{
			{Name: new("_hoodie_commit_time"), Type: new("string")}, {Name: new("id"), Type: new("int")}, {Name: new("version"), Type: new("bigint")},
		}},
	}})
	must(t, err)
	return database, func(city string) {
		_, err := client.CreatePartition(t.Context(), &glue.CreatePartitionInput{DatabaseName: &database, TableName: new("events"), PartitionInput: &types.PartitionInput{
			Values: []string{city}, StorageDescriptor: &types.StorageDescriptor{Location: new(location + "/" + city)},
		}})
		must(t, err)
	}
}

func TestAPartitionThatGlueLacksWarnsUntilItIsSynced(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	location := s.UploadFixture("sound", "lake/events", longDead)
	database, addPartition := register(t, s, location)
	addPartition("lima")
	s.Deploy(harness.Parameters{"GlueDatabases": database})
	s.RunSchedule(report.DepthFull)
	if drift := s.AwaitStatus(soundName, report.StatusDegraded).Findings[0]; drift.Code != report.CodeCatalogDrift || !slices.Equal(drift.Paths, []string{"oslo"}) {
		t.Errorf("the finding is %+v", drift)
	}
	if printed := s.CLI("audit", location, "--glue-table", database+".events").Stdout; !strings.Contains(printed, "lacks 1 partition") {
		t.Errorf("the command line printed:\n%s", printed)
	}

	addPartition("oslo")
	s.RunSchedule(report.DepthFull)
	s.AwaitStatus(soundName, report.StatusHealthy)
}

func TestARoleThatCannotReadGlueStillAudits(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	location, settings := s.UploadFixture("sound", "lake/events", longDead), s.In(s.NewBucket())
	database, _ := register(t, s, location)
	settings.Put("sentinel.yaml", []byte("tables: [{location: '"+location+"', glue_table: "+database+".events}]"))
	s.Deploy(harness.Parameters{"ConfigUri": settings.Location("sentinel.yaml")})
	s.RunSchedule(report.DepthFull)
	if notes := strings.Join(s.AwaitStatus(soundName, report.StatusHealthy).Notes, "\n"); !strings.Contains(notes, "glue:GetPartitions") {
		t.Errorf("the notes are %q", notes)
	}
}
