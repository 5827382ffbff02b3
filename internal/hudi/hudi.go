// Package hudi and its subpackages describe Apache Hudi tables as they lie on
// storage. They give no severity and no advice.
package hudi

import "errors"

// ErrCorrupt marks bytes that were read but are not what Hudi writes.
var ErrCorrupt = errors.New("corrupt")

// Keys and folders, relative to a table's root.
const (
	MetaDir           = ".hoodie/"
	PropertiesKey     = MetaDir + "hoodie.properties"
	BackupKey         = PropertiesKey + ".backup"
	LockKey           = MetaDir + "lock"
	MetadataTableDir  = MetaDir + "metadata/"
	HeartbeatDir      = MetaDir + ".heartbeat/"
	MarkerDir         = MetaDir + ".temp/"
	AuxDir            = MetaDir + ".aux/"
	BootstrapIndexDir = AuxDir + ".bootstrap/.partitions/"
)

// SkeletonInstant names the base files of a metadata-only bootstrap, whose rows lie elsewhere.
const SkeletonInstant = "00000000000001"

// Table versions at which the format changes.
const (
	// Version1x is the first version of Hudi 1.x: the timeline has its own
	// folder, and a log file is named after the write that made it.
	Version1x = 8
	// MaxVersion is the newest table version that this package understands.
	MaxVersion = 9
)

// Join returns the key of a file in a partition, which is "" on an unpartitioned table.
func Join(partition, name string) string {
	if partition == "" {
		return name
	}
	return partition + "/" + name
}
