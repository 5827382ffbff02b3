package session

import (
	"os"

	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/lake/azlake"
	"hudi-sentinel/internal/lake/gcslake"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep/place"
	"hudi-sentinel/internal/sweep/s3place"
)

// Drivers are the kinds of storage that the command line can read and change.
type Drivers struct {
	Read  lake.Drivers
	Write place.Drivers
	// S3 also answers what only S3 is asked: its endpoint and its buckets' rules.
	S3 *s3lake.Driver
}

func newDrivers() Drivers {
	s3 := s3lake.New()
	return Drivers{
		Read: lake.Drivers{
			storage.Local: lake.OpenFolder, storage.S3: s3.Open,
			storage.GCS:   gcslake.Driver(os.Getenv, gcslake.DefaultCredentials),
			storage.Azure: azlake.Driver(os.Getenv, azlake.DefaultCredentials),
		},
		Write: place.Drivers{storage.Local: place.Folders, storage.S3: s3place.Driver(s3)},
		S3:    s3,
	}
}
