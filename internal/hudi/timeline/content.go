package timeline

import (
	"path"

	"hudi-sentinel/internal/hudi"
)

// The types below hold the fields that an auditor needs. Their tags are Hudi's
// field names, so they also decode the records inside an archive. A new field
// of a commit or clean needs a line in scan.go too.

// Commit is a completed commit, deltacommit or replacecommit.
type Commit struct {
	Stats     map[string][]WriteStat `avro:"partitionToWriteStats" json:"partitionToWriteStats"`
	Replaced  map[string][]string    `avro:"partitionToReplaceFileIds" json:"partitionToReplaceFileIds"`
	Operation string                 `avro:"operationType" json:"operationType"`
	Extra     map[string]string      `avro:"extraMetadata" json:"extraMetadata"`
}

// WriteStat describes one file that a commit wrote.
type WriteStat struct {
	FileID      string           `avro:"fileId" json:"fileId"`
	Path        string           `avro:"path" json:"path"`             // relative to the table
	Previous    string           `avro:"prevCommit" json:"prevCommit"` // the base instant of the slice that it built on
	Size        int64            `avro:"fileSizeInBytes" json:"fileSizeInBytes"`
	Writes      int64            `avro:"numWrites" json:"numWrites"`
	Deletes     int64            `avro:"numDeletes" json:"numDeletes"`
	Inserts     int64            `avro:"numInserts" json:"numInserts"`
	Updates     int64            `avro:"numUpdateWrites" json:"numUpdateWrites"`
	Errors      int64            `avro:"totalWriteErrors" json:"totalWriteErrors"`
	LogsRead    int64            `avro:"totalLogFilesCompacted" json:"totalLogFilesCompacted"`
	RecordsRead int64            `avro:"totalLogRecords" json:"totalLogRecords"` // in those logs
	EventTime   int64            `avro:"maxEventTime" json:"maxEventTime"`       // the latest, in epoch milliseconds
	BaseFile    string           `avro:"baseFile" json:"baseFile"`               // the name of a log's base file
	LogFiles    []string         `avro:"logFiles" json:"logFiles"`               // names; may cover the whole slice
	CDC         map[string]int64 `avro:"cdcStats" json:"cdcStats"`
}

// CompactionPlan is a requested compaction or log compaction.
type CompactionPlan struct {
	Operations []SliceRef `avro:"operations"`
}

// SliceRef is a file slice that a plan reads. Its files are names or absolute
// paths, by release.
type SliceRef struct {
	Partition   string   `avro:"partitionPath"`
	FileID      string   `avro:"fileId"`
	BaseInstant string   `avro:"baseInstantTime"` // compaction only
	BaseFile    string   `avro:"dataFilePath"`
	LogFiles    []string `avro:"deltaFilePaths"`
}

// Keys returns the slice's files, relative to the table.
func (s SliceRef) Keys() []string {
	return keysIn(s.Partition, append([]string{s.BaseFile}, s.LogFiles...))
}

// ReplacePlan is a requested replacecommit or clustering.
type ReplacePlan struct {
	Operation  string `avro:"operationType"`
	Clustering *struct {
		Groups []struct {
			Slices []SliceRef `avro:"slices"`
		} `avro:"inputGroups"`
	} `avro:"clusteringPlan"`
}

// IsClustering tells a clustering from an overwrite, which layout 1 names alike.
func (p *ReplacePlan) IsClustering() bool { return p.Clustering != nil || p.Operation == "CLUSTER" }

// Slices returns the slices that a clustering reads.
func (p *ReplacePlan) Slices() []SliceRef {
	var refs []SliceRef
	if p.Clustering != nil {
		for _, group := range p.Clustering.Groups {
			refs = append(refs, group.Slices...)
		}
	}
	return refs
}

// CleanPlan is a requested clean.
type CleanPlan struct {
	Policy string              `avro:"policy"`
	Names  map[string][]string `avro:"filesToBeDeletedPerPartition"` // old plans
	Files  map[string][]struct {
		Path string `avro:"filePath"` // absolute
	} `avro:"filePathsToBeDeletedPerPartition"`
}

// Keys returns the files to delete, relative to the table.
func (p *CleanPlan) Keys() []string {
	var keys []string
	for partition, names := range p.Names {
		keys = append(keys, keysIn(partition, names)...)
	}
	for partition, files := range p.Files {
		for _, file := range files {
			keys = append(keys, keysIn(partition, []string{file.Path})...)
		}
	}
	return keys
}

// Clean is a completed clean.
type Clean struct {
	EarliestRetained string                      `avro:"earliestCommitToRetain"`
	LastCommit       string                      `avro:"lastCompletedCommitTimestamp"`
	Partitions       map[string]CleanedPartition `avro:"partitionMetadata"`
}

// CleanedPartition is one partition's part of a clean.
type CleanedPartition struct {
	Policy  string   `avro:"policy"`
	Planned []string `avro:"deletePathPatterns"`
}

// Policy returns the name of the cleaner's policy, or "" if it cleaned no partition.
func (c *Clean) Policy() string {
	for _, partition := range c.Partitions {
		return partition.Policy
	}
	return ""
}

// WithoutFiles returns a copy that has no Keys, and so takes next to no memory.
func (c *Clean) WithoutFiles() *Clean {
	return &Clean{EarliestRetained: c.EarliestRetained, LastCommit: c.LastCommit, Partitions: map[string]CleanedPartition{"": {Policy: c.Policy()}}}
}

// Keys returns the files that the clean set out to delete, relative to the table.
func (c *Clean) Keys() []string {
	var keys []string
	for name, partition := range c.Partitions {
		keys = append(keys, keysIn(name, partition.Planned)...)
	}
	return keys
}

// Savepoint is a completed savepoint.
type Savepoint struct {
	Partitions map[string]struct {
		Files []string `avro:"savepointDataFile"`
	} `avro:"partitionMetadata"`
}

// Keys returns the files that the savepoint protects, relative to the table.
func (s *Savepoint) Keys() []string {
	var keys []string
	for name, partition := range s.Partitions {
		keys = append(keys, keysIn(name, partition.Files)...)
	}
	return keys
}

// keysIn keeps only each path's name, because absolute paths go stale when a table moves.
func keysIn(partition string, paths []string) []string {
	keys := make([]string, 0, len(paths))
	for _, file := range paths {
		if file != "" {
			keys = append(keys, hudi.Join(partition, path.Base(file)))
		}
	}
	return keys
}
