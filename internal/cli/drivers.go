package cli

import (
	"hudi-sentinel/internal/lake"
	"hudi-sentinel/internal/lake/s3lake"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/sweep/place"
	"hudi-sentinel/internal/sweep/s3place"
)

// drivers are the kinds of storage that the command line can read and change.
type drivers struct {
	read  lake.Drivers
	write place.Drivers
	// s3 also answers what only S3 is asked: its endpoint and its buckets' rules.
	s3 *s3lake.Driver
}

func newDrivers() drivers {
	s3 := s3lake.New()
	return drivers{
		read:  lake.Drivers{storage.Local: lake.OpenFolder, storage.S3: s3.Open},
		write: place.Drivers{storage.Local: place.Folders, storage.S3: s3place.Driver(s3)},
		s3:    s3,
	}
}
