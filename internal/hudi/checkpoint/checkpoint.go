// Package checkpoint reads the positions that streaming writers leave in their commits.
package checkpoint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/report"
)

// The ids of the two positions that Flink may store.
const (
	FlinkID    = "checkpoint-id"
	FlinkKafka = "kafka"
)

// Read returns the checkpoints in a commit's extraMetadata, without their commit.
func Read(extra map[string]string) (found []report.Checkpoint) {
	add := func(writer, id, position, reset string) {
		if position == "" {
			return
		}
		checkpoint := report.Checkpoint{Writer: writer, ID: id, Position: position, Reset: reset}
		if parts := parse(position); parts != nil {
			checkpoint.Total = new(int64)
			for _, number := range parts {
				*checkpoint.Total += number
			}
		}
		found = append(found, checkpoint)
	}
	v2 := extra["streamer.checkpoint.key.v2"]
	if position := cmp.Or(v2, extra["deltastreamer.checkpoint.key"]); position != "" {
		// The two keys may count in different ways, so a change of key is a reset too.
		override := fmt.Appendf(nil, "%t %q %q %q", v2 != "",
			extra["deltastreamer.checkpoint.reset_key"], extra["streamer.checkpoint.reset.key.v2"], extra["deltastreamer.checkpoint.ignore_key"])
		add(report.WriterStreamer, "", position, fmt.Sprintf("%08x", crc32.ChecksumIEEE(override)))
	}
	var batches map[string]string
	if text := extra["_hudi_streaming_sink_checkpoint"]; text != "" && json.Unmarshal([]byte(text), &batches) == nil {
		for _, id := range slices.Sorted(maps.Keys(batches)) {
			if hudi.IsDigits(batches[id]) { // a stream of deletes has the batch -1
				add(report.WriterStructuredStreaming, id, batches[id], "")
			}
		}
	}
	if id := extra["flink_checkpoint_id"]; hudi.IsDigits(id) {
		add(report.WriterFlink, FlinkID, id, "")
	}
	add(report.WriterFlink, FlinkKafka, flinkOffsets(extra["HoodieMetadataKey"]), "")
	return found
}

// Fall is a part of a position that moved back. Part names Kafka's topic and partition, if there is one.
type Fall struct {
	Part     string
	From, To int64
}

// Fell returns the longest fall between two checkpoints of one writer, unless an operator asked for it.
func Fell(earlier, later report.Checkpoint) (longest Fall, fell bool) {
	if earlier.Reset != later.Reset {
		return Fall{}, false
	}
	before, after := parse(earlier.Position), parse(later.Position)
	for _, part := range slices.Sorted(maps.Keys(after)) {
		if from, known := before[part]; known && from-after[part] > longest.From-longest.To {
			longest, fell = Fall{part, from, after[part]}, true
		}
	}
	return longest, fell
}

// parse returns the numbers of a position, each of which only grows, or nil if it has no known form.
func parse(position string) map[string]int64 {
	// Events of S3 and GCS are an instant and a key.
	head, _, _ := strings.Cut(position, "#")
	if number, err := strconv.ParseUint(head, 10, 63); err == nil {
		return map[string]int64{"": int64(number)}
	}
	offsets := map[string]int64{}
	for ofTopic := range strings.SplitSeq(position, ";") {
		topic, list, _ := strings.Cut(ofTopic, ",")
		for entry := range strings.SplitSeq(list, ",") {
			partition, text, _ := strings.Cut(entry, ":")
			offset, err := strconv.ParseUint(text, 10, 52) // so that their sum fits
			if err != nil || !hudi.IsDigits(partition) {
				return nil
			}
			offsets[topic+":"+partition] = int64(offset)
		}
	}
	return offsets
}

// flinkOffsets puts Flink's Kafka offsets in Streamer's form, topic,0:17,1:42, with semicolons between topics.
func flinkOffsets(text string) string {
	byTopic := map[string]string{}
	for entry := range strings.SplitSeq(text, ";") {
		fields := strings.Split(entry, "%3A")
		if len(fields) == 3 && fields[0] == "kafka_metadata" { // the cluster's entry has four
			byTopic[fields[1]] = cmp.Or(byTopic[fields[1]], fields[1]) + "," + fields[2]
		}
	}
	return strings.Join(slices.Sorted(maps.Values(byTopic)), ";")
}
