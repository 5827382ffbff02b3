package main

import (
	"context"
	"errors"
	"net/http/httptest"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage/cloudtest"
	"hudi-sentinel/test/bench/synthetic"
)

// clouds audits one table through the API of each cloud.
func (b *bench) clouds(ctx context.Context) (failures error) {
	heading("Full audit of "+render.Number(int64(b.objects))+" objects in 1,000 partitions", "", "Time", "CPU", "Peak resident", "LISTs", "GETs")
	gcs, azure := httptest.NewServer(b.s3.As(cloudtest.GCS)), httptest.NewServer(b.s3.As(cloudtest.Azure))
	defer gcs.Close()
	defer azure.Close()
	own := *b
	own.variables = []string{"STORAGE_EMULATOR_HOST=" + gcs.URL, "AZURE_STORAGE_CONNECTION_STRING=" + cloudtest.ConnectionString(azure.URL)}
	table := synthetic.Generate("large", synthetic.Partitioned, b.objects)
	for _, cloud := range []struct{ name, location string }{
		{"S3", b.s3.Mount("large", table)},
		{"Google Cloud Storage", "gs://" + synthetic.Bucket + "/large"},
		{"Azure", cloudtest.AzureRoot(synthetic.Bucket).Join("large").String()},
	} {
		used, err := own.audit(ctx, cloud.location, table.DataFiles(), report.MetadataAbsent)
		if failures = errors.Join(failures, err); err == nil {
			row(cloud.name, seconds(used.wall), seconds(used.cpu), mebibytes(used.peak), used.lists, used.gets)
		}
	}
	return failures
}
