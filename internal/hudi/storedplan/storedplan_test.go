package storedplan

import (
	"testing"

	"hudi-sentinel/internal/storage"
)

func TestInside(t *testing.T) {
	bucket, local := storage.Location{Scheme: storage.S3, Bucket: "lake", Path: "db/orders"}, storage.Location{Path: "/db/orders"}
	for planned, want := range map[string][2]bool{
		"oslo/f.parquet":                     {true, true},
		"day=2026-03-01T10:00/f":             {true, true},
		"/db/orders/oslo/f":                  {true, true},
		"s3://lake/db/orders/oslo/f":         {true, false},
		"s3a://lake/db/orders/f":             {true, false},
		"//lake/db/orders/f":                 {true, false},
		"//other/db/orders/f":                {false, false},
		"//db/orders/f":                      {false, false},
		"file:/db/orders/f":                  {false, true},
		"file:///db/orders/f":                {false, true},
		"file://other/db/orders/f":           {false, false},
		"s3://other/db/orders/f":             {false, false},
		"s3://lake/db/orders_v2/f":           {false, false},
		"hdfs://lake/db/orders/f":            {false, false},
		"/db/orders_v2/f":                    {false, false},
		"/db/orders":                         {false, false},
		"s3://lake/db/orders/../customers/f": {false, false},
		"../customers/f":                     {false, false},
	} {
		if got := [2]bool{inside(bucket, planned), inside(local, planned)}; got != want {
			t.Errorf("%s: inside the bucket's table and the folder: %v, want %v", planned, got, want)
		}
	}
	if !inside(storage.Location{Scheme: storage.S3, Bucket: "lake"}, "s3://lake/oslo/f") {
		t.Error("a table at the bucket's root does not hold its own file")
	}
	for planned, want := range map[string]bool{
		"wasbs://lake@acme.blob.core.windows.net/orders/f": true,
		"//lake@acme.dfs.core.windows.net/orders/f":        true,
		"abfss://lake@other.dfs.core.windows.net/orders/f": false,
		"gs://lake/orders/f":                               false,
	} {
		if inside(storage.Location{Scheme: storage.Azure, Bucket: "lake@acme.dfs.core.windows.net", Path: "orders"}, planned) != want {
			t.Errorf("%s: inside the table on Azure: want %v", planned, want)
		}
	}
}
