// Package archivetest encodes made-up instants and archives of both layouts, for tests.
package archivetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/timeline"
)

// Instant is a completed instant.
type Instant struct {
	Time, CompletionTime string
	Action               timeline.Action
	Commit               timeline.Commit     // of a write
	Clustered            []timeline.SliceRef // the input of a clustering
	Targets              []timeline.Ref      // of a rollback
	Cleaned              map[string][]string // of a clean: file names by partition
}

const (
	commitSchema = `{"type": "record", "name": "Commit", "fields": [
		{"name": "partitionToWriteStats", "type": {"type": "map", "values": {"type": "array", "items": {"type": "record", "name": "Stat", "fields": [
			{"name": "fileId", "type": "string"}, {"name": "path", "type": "string"}, {"name": "fileSizeInBytes", "type": "long"},
			{"name": "prevCommit", "type": "string"}, {"name": "numWrites", "type": "long"}, {"name": "numInserts", "type": "long"},
			{"name": "numUpdateWrites", "type": "long"}, {"name": "numDeletes", "type": "long"}, {"name": "totalWriteErrors", "type": "long"},
			{"name": "totalLogFilesCompacted", "type": "long"}, {"name": "totalLogRecords", "type": "long"}, {"name": "maxEventTime", "type": "long"},
			{"name": "baseFile", "type": "string"}, {"name": "logFiles", "type": {"type": "array", "items": "string"}}]}}}},
		{"name": "operationType", "type": "string"}, {"name": "extraMetadata", "type": {"type": "map", "values": "string"}},
		{"name": "partitionToReplaceFileIds", "type": {"type": "map", "values": {"type": "array", "items": "string"}}}]}`
	planSchema = `{"type": "record", "name": "Plan", "fields": [{"name": "clusteringPlan", "type": {"type": "record", "name": "Clustering", "fields": [
		{"name": "inputGroups", "type": {"type": "array", "items": {"type": "record", "name": "Group", "fields": [
			{"name": "slices", "type": {"type": "array", "items": {"type": "record", "name": "Slice", "fields": [
				{"name": "partitionPath", "type": "string"}, {"name": "fileId", "type": "string"}, {"name": "dataFilePath", "type": "string"},
				{"name": "deltaFilePaths", "type": {"type": "array", "items": "string"}}]}}}]}}}]}}]}`
	rollbackSchema = `{"type": "record", "name": "Rollback", "fields": [
		{"name": "commitsRollback", "type": {"type": "array", "items": "string"}},
		{"name": "instantsRollback", "type": {"type": "array", "items": {"type": "record", "name": "Ref", "fields": [
			{"name": "commitTime", "type": "string"}, {"name": "action", "type": "string"}]}}}]}`
	cleanSchema = `{"type": "record", "name": "Clean", "fields": [
		{"name": "partitionMetadata", "type": {"type": "map", "values": {"type": "record", "name": "Partition", "fields": [
			{"name": "deletePathPatterns", "type": {"type": "array", "items": "string"}}]}}}]}`
	entrySchema = `{"type": "record", "name": "Entry", "fields": [
		{"name": "hoodieCleanMetadata", "type": ["null", ` + cleanSchema + `]},
		{"name": "hoodieCommitMetadata", "type": ["null", ` + commitSchema + `]},
		{"name": "hoodieRollbackMetadata", "type": ["null", ` + rollbackSchema + `]},
		{"name": "hoodieRequestedReplaceMetadata", "type": ["null", ` + planSchema + `]},
		{"name": "commitTime", "type": "string"}, {"name": "actionType", "type": "string"}, {"name": "actionState", "type": "string"},
		{"name": "hoodieReplaceCommitMetadata", "type": ["null", "Commit"]}, {"name": "stateTransitionTime", "type": ["null", "string"]}]}`
)

var (
	commits   = avro.MustParse(commitSchema)
	plans     = avro.MustParse(planSchema)
	rollbacks = avro.MustParse(rollbackSchema)
	cleans    = avro.MustParse(cleanSchema)
	entries   = avro.MustParse(entrySchema)
)

func (i Instant) rollback() map[string]any {
	times := []string{}
	for _, target := range i.Targets {
		times = append(times, target.Time)
	}
	return map[string]any{"commitsRollback": times, "instantsRollback": i.Targets}
}

func (i Instant) clean() map[string]any {
	partitions := map[string]any{}
	for partition, names := range i.Cleaned {
		partitions[partition] = map[string]any{"deletePathPatterns": names}
	}
	return map[string]any{"partitionMetadata": partitions}
}

func (i Instant) plan() map[string]any {
	return map[string]any{"clusteringPlan": map[string]any{"inputGroups": []any{map[string]any{"slices": i.Clustered}}}}
}

// Plan returns the instant's requested file, which is empty but for a clustering.
func (i Instant) Plan() []byte {
	if i.Clustered == nil {
		return nil
	}
	return Container(plans, i.plan())
}

// Content returns the instant's completed file, which is empty but for writes, rollbacks and cleans.
func (i Instant) Content() []byte {
	switch {
	case i.Action == timeline.ActionRollback:
		return Container(rollbacks, i.rollback())
	case i.Action == timeline.ActionClean:
		return Container(cleans, i.clean())
	case i.Action.WritesData():
		return Container(commits, i.Commit)
	default:
		return nil
	}
}

// Container returns an Avro container that holds one record.
func Container(schema *avro.Schema, record any) []byte {
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema)
	must(err)
	must(w.Encode(record))
	must(w.Close())
	return file.Bytes()
}

// Files returns an archive by file name, with a file for each batch. Batches are oldest first.
func Files(layout int, batches ...[]Instant) map[string][]byte {
	files := map[string][]byte{}
	var manifest []map[string]string
	for i, batch := range batches {
		if layout == 1 {
			files[fmt.Sprintf(".commits_.archive.%d_1-0-1", i+1)] = Log(batch)
			continue
		}
		byTime := func(a, b Instant) int { return strings.Compare(a.Time, b.Time) }
		name := fmt.Sprintf("%s_%s_0.parquet", slices.MinFunc(batch, byTime).Time, slices.MaxFunc(batch, byTime).Time)
		files[name] = Parquet(batch)
		manifest = append(manifest, map[string]string{"fileName": name})
	}
	if len(manifest) > 0 {
		data, err := json.Marshal(map[string]any{"files": manifest})
		must(err)
		files["manifest_1"], files["_version_"] = data, []byte("1")
	}
	return files
}

// Log returns a file of layout 1.
func Log(instants []Instant) []byte {
	var records [][]byte
	for _, instant := range instants {
		record := map[string]any{"commitTime": instant.Time, "actionType": string(instant.Action), "actionState": "INFLIGHT"}
		if instant.Clustered != nil {
			record["actionState"], record["hoodieRequestedReplaceMetadata"] = "REQUESTED", instant.plan()
		}
		if instant.CompletionTime != "" {
			record["actionState"], record["stateTransitionTime"] = "REQUESTED", instant.Time
		}
		pending, err := entries.Encode(record)
		must(err)
		delete(record, "hoodieRequestedReplaceMetadata")
		record["actionState"], record["stateTransitionTime"] = "COMPLETED", instant.CompletionTime
		switch {
		case instant.Action == timeline.ActionRollback:
			record["hoodieRollbackMetadata"] = instant.rollback()
		case instant.Action == timeline.ActionReplaceCommit:
			record["hoodieReplaceCommitMetadata"] = instant.Commit
		case instant.Action == timeline.ActionClean:
			record["hoodieCleanMetadata"] = instant.clean()
		case instant.Action.WritesData():
			record["hoodieCommitMetadata"] = instant.Commit
		}
		completed, err := entries.Encode(record)
		must(err)
		records = append(records, pending, completed)
	}
	return logfiletest.Encode(logfile.Block{Type: logfile.AvroData, Schema: entrySchema, Content: logfiletest.AvroContent(records...)})
}

// Parquet returns a file of layout 2.
func Parquet(instants []Instant, options ...parquet.WriterOption) []byte {
	type row struct {
		Time           string `parquet:"instantTime,optional,plain"`
		CompletionTime string `parquet:"completionTime,optional,plain"`
		Action         string `parquet:"action,optional,dict"`
		Metadata       []byte `parquet:"metadata,optional,plain"`
		Plan           []byte `parquet:"plan,optional,plain"`
	}
	var file bytes.Buffer
	w := parquet.NewGenericWriter[row](&file, append([]parquet.WriterOption{parquet.DataPageVersion(1), parquet.SkipPageBounds("metadata"), parquet.DataPageStatistics(false)}, options...)...)
	for _, instant := range instants {
		_, err := w.Write([]row{{instant.Time, instant.CompletionTime, string(instant.Action), instant.Content(), instant.Plan()}})
		must(err)
	}
	must(w.Close())
	return file.Bytes()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
