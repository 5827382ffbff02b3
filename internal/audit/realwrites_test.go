package audit_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"hudi-sentinel/internal/fixture"
	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage/folder"
)

func packed(t *testing.T, name string) *table {
	return copyOf(t, folder.New(fixturetest.Packed(t, name, time.Time{})), name)
}

// The rows in the files themselves judge a count that comes from commits.
func TestRealTablesHaveTheRowsThatAreReported(t *testing.T) {
	judge := func(t *testing.T, tb *table) {
		r := tb.full()
		if r.Failure != nil {
			return
		}
		equal(t, "what is found", found(r), "")
		read := r.Verified
		if count := r.Writes.RowCount; count != nil && read.Files == read.LiveFiles && read.Rows > 0 {
			equal(t, "the rows", *count, read.Rows)
		}
	}
	for _, name := range fixture.Names() {
		t.Run(name, func(t *testing.T) { judge(t, load(t, name)) })
	}
	for name := range rightVerdicts {
		t.Run(name, func(t *testing.T) { judge(t, packed(t, name)) })
	}
	t.Run("public", func(t *testing.T) { eachCorpusTable(t, judge) })
}

func TestThePositionsOfRealStreams(t *testing.T) {
	for name, want := range map[string]string{
		"writers/streamer-killed-v6": `["streamer","","1798215636160",null]`,
		"writers/streaming-mor-v9":   `["structured-streaming","default_single_writer","4",1700000004]`,
		"cases/key-encoding-changed": `["streamer","","stock_ticks,0:5150",null]`,
	} {
		t.Run(name, func(t *testing.T) {
			tb := packed(t, name)
			for _, r := range []report.Report{tb.quick(), tb.full()} {
				c := r.Writes.Checkpoints[0]
				equal(t, "the checkpoint and the event time", shown([]any{c.Writer, c.ID, c.Position, r.Writes.EventTime}), want)
			}
		})
	}
}

func TestARealDropOfAPartitionBringsNoData(t *testing.T) {
	tb := packed(t, "writers/partition-dropped-v9")
	write := tb.last(timeline.ActionCommit, timeline.ActionDeltaCommit).Modified()
	for _, r := range []report.Report{tb.quick(), tb.full()} {
		equal(t, "the last write", *r.LastWrite, write.UTC())
		equal(t, "what landed", shown([]any{r.Writes.WrittenAt, slices.Collect(maps.Keys(r.Writes.Partitions))}), shown([]any{write.Unix(), []string{"p1"}}))
	}
}
