package audit_test

import (
	"slices"
	"strings"
	"testing"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// withColumnStats adds an index of two file groups, each with the history that real Hudi gave the list of files.
func (tb *table) withColumnStats() *table {
	twins := func(key string) []string {
		key = strings.Replace(key, "files/", "column_stats/", 1)
		return []string{strings.Replace(key, "files-0000", "col-stats-0000", 1), strings.Replace(key, "files-0000", "col-stats-0001", 1)}
	}
	for _, object := range tb.Objects(metadata.FilesDir) {
		for _, twin := range twins(object.Key) {
			tb.Put(twin, tb.read(object.Key), object.ModTime)
		}
	}
	meta := must(timeline.Load(tb.t.Context(), tb, tb.props.MetadataTimelineDir(), nil))
	for _, instant := range meta.Commits() {
		commit := must(timeline.Read[timeline.Commit](tb.t.Context(), meta, instant))
		for _, stat := range commit.Stats["files"] {
			for _, twin := range twins(stat.Path) {
				commit.Stats["column_stats"] = append(commit.Stats["column_stats"], timeline.WriteStat{Path: twin, Size: stat.Size})
			}
		}
		tb.Put(instant.File().Key, archivetest.Instant{Action: instant.Action, Commit: *commit}.Content(), instant.File().ModTime)
	}
	tb.setProperty("hoodie.table.metadata.partitions", "column_stats,files")
	return tb
}

func TestALostFileOfAnIndexIsDamage(t *testing.T) {
	const newestBase, newestLog = `column_stats/col-stats-0000.*hfile$`, `column_stats/\.col-stats-0000.*\.log\.`
	newest := func(tb *table, pattern string) string {
		return slices.MaxFunc(tb.keys(pattern), func(a, b string) int {
			return tb.Objects(a)[0].ModTime.Compare(tb.Objects(b)[0].ModTime)
		})
	}
	for name, c := range map[string]struct {
		harm func(*table)
		says string
	}{
		"an empty base file":  {func(tb *table) { tb.put(newest(tb, newestBase), nil) }, "hfile is empty"},
		"a short base file":   {func(tb *table) { tb.put(newest(tb, newestBase), []byte("DATA")) }, "is shorter"},
		"an absent base file": {func(tb *table) { tb.Delete(newest(tb, newestBase)) }, "hfile is absent"},
		"an empty log":        {func(tb *table) { tb.put(newest(tb, newestLog), nil) }, "is empty"},
		"an absent log":       {func(tb *table) { tb.Delete(newest(tb, newestLog)) }, "is absent"},
		"an absent group":     {func(tb *table) { tb.remove(`col-stats-0000`) }, "col-stats-0000 is a file group with no files"},
		"an absent index":     {func(tb *table) { tb.remove(`metadata/column_stats/`) }, "column_stats/ holds no files"},
	} {
		t.Run(name, func(t *testing.T) {
			eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
				c.harm(tb.withColumnStats())
				r := tb.expect(tb.full(), report.StatusDamaged, "metadata-drift critical")
				tb.says(r.Findings[0], c.says)
				equal(t, "status", *r.MetadataTableStatus, report.MetadataInconsistent)

				tb.setProperty("hoodie.table.metadata.partitions", "files") // as dropping the index does
				tb.expectHealthy()
			})
		})
	}
	eachLayout(t, copyOnWrite, func(_ *testing.T, tb *table) {
		tb.withColumnStats().expectHealthy()
		// The cleaner removes what a compaction has superseded.
		compacted := tb.Objects(newest(tb, newestBase))[0].ModTime
		for _, key := range tb.keys(`column_stats/.*col-stats-0000`) {
			if tb.Objects(key)[0].ModTime.Before(compacted) {
				tb.Delete(key)
			}
		}
		tb.expectHealthy()
	})
}

func TestAnIndexThatWasDroppedAndBuiltAgainIsSound(t *testing.T) {
	tb := load(t, "long-cow-v9").withColumnStats()
	tb.remove(`metadata/column_stats/`)
	const initialisation = "00000000000000007"
	base := hudi.MetadataTableDir + "column_stats/col-stats-0000-0_0-1-1_" + initialisation + ".hfile"
	tb.put(base, []byte("records"))
	tb.expectHealthy() // with the initialisation archived

	commit := archivetest.Instant{Time: initialisation, Action: timeline.ActionDeltaCommit, Commit: timeline.Commit{
		Stats: map[string][]timeline.WriteStat{"column_stats": {{Path: strings.TrimPrefix(base, hudi.MetadataTableDir), Size: 7}}},
	}}
	tb.put(tb.completedKey(tb.props.MetadataTimelineDir(), commit), commit.Content())
	tb.expectHealthy()
}
