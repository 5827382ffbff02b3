package audit_test

import (
	"path"
	"strings"
	"testing"

	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// flush writes a base file under one of the tokens that Flink gives the flushes of a checkpoint.
func (tb *table) flush(instant, token string) string {
	key := "lima/flushed-0_" + token + "_" + instant + ".parquet"
	tb.put(key, []byte("PAR1 rows PAR1"))
	return key
}

func (tb *table) list(key string, size int64) {
	tb.changeMetadata(metadatatest.Listings{path.Dir(key): {{Name: path.Base(key), Size: size}}})
}

func TestALaterFlushIsAVersionOfItsFileGroup(t *testing.T) {
	tb := load(t, "long-cow-v9").withoutContents().withoutMetadata()
	tb.settings.RetainCommits = 100
	var versions []string
	for range 2 {
		instant := tb.beginWrite()
		versions = append(versions, tb.flush(instant, "0-1-0-0"))
		tb.finish(instant, versions[len(versions)-1])
	}
	pending := tb.flush(tb.beginWrite(), "0-1-0-1")
	equal(t, "in flight", strings.Join(tb.filesOf("in_flight", ""), ","), pending)
	tb.Delete(versions[0])
	tb.expectHealthy()
	tb.Delete(versions[1])
	tb.expect(tb.full(), report.StatusDamaged, "missing-file critical")
}

func TestOnlyALaterFlushStandsInForAnAbsentOne(t *testing.T) {
	for _, c := range []struct {
		absent, present string
		lost            bool
	}{{"0-1-0", "0-1-0-0", false}, {"0-1-0-9", "0-1-0-10", false}, {"0-1-0-0", "0-1-0", true}, {"0-1-0", "0-1-1-0", true}} {
		t.Run(c.absent+" beside "+c.present, func(t *testing.T) {
			tb := load(t, "long-cow-v9").withoutContents()
			tb.settings.RetainCommits = 100
			instant := tb.beginWrite()
			absent, present := tb.flush(instant, c.absent), tb.flush(instant, c.present)
			tb.list(present, 14)
			tb.finish(instant, absent, present)
			tb.Delete(absent)
			if c.lost {
				equal(t, "the first finding", tb.full().Findings[0].Code, report.CodeMissingFile)
				return
			}
			tb.expectHealthy()
			tb.list(absent, 14)
			tb.says(tb.expect(tb.full(), report.StatusDamaged, "metadata-drift critical").Findings[0], "later flush", "rebuild-metadata")
		})
	}
}

func TestAnotherFormatsFileInAFolderBelowItsPartition(t *testing.T) {
	tb := load(t, "long-cow-v9").withoutContents().withoutMetadata()
	const key = "lima/bucket-0/data_1.parquet"
	instant := tb.begin("replacecommit.inflight")
	tb.put(key, []byte("PAR1 rows PAR1"))
	added := archivetest.Instant{Time: instant, CompletionTime: instant, Action: timeline.ActionReplaceCommit, Commit: timeline.Commit{
		Stats: map[string][]timeline.WriteStat{"lima": {{Path: key + "_" + instant + "_fg%3Dbucket-0_hudiext", Size: 14}}},
	}}
	tb.complete(added)
	equal(t, "owner", tb.expectHealthy().Identity.Owner, report.OwnerExternal)
	equal(t, "live", len(tb.filesOf("live", key)), 1)
	tb.Delete(key)
	tb.says(tb.expect(tb.full(), report.StatusDamaged, "missing-file critical").Findings[0], key)

	instant = tb.tick()
	removed := archivetest.Instant{Time: instant, CompletionTime: instant, Action: timeline.ActionReplaceCommit, Commit: timeline.Commit{
		Replaced: map[string][]string{"lima": {"bucket-0/data_1.parquet"}},
	}}
	tb.complete(removed)
	tb.expectHealthy()

	tb.commitNothing(1).pruneUpTo(removed.Time)
	tb.remove("^" + tb.props.ArchiveDir())
	tb.archive(added, removed)
	tb.expectHealthy()
}

func TestAListedNameHurtsOnlyIfHudiWouldOpenIt(t *testing.T) {
	tb := load(t, "rolled-back-v6")
	for _, name := range []string{"orders", "_SUCCESS", ".hoodie_partition_metadata.parquet"} {
		tb.list("lima/"+name, 1)
	}
	r := tb.expect(tb.full(), report.StatusHealthy, "metadata-drift info")
	tb.says(r.Findings[0], "lists 3 files under a name that Hudi ignores")
	equal(t, "readable", r.Readable, report.AnswerYes)

	tb.list("lima/part-00000.snappy.parquet", 900)
	tb.expect(tb.full(), report.StatusDamaged, "metadata-drift critical", "metadata-drift info")
}

func TestALogThatOnlyARollbackListedWasNeverLost(t *testing.T) {
	for size, phantom := range map[int64]bool{metadata.PlaceholderSize: true, 900: false} {
		tb := load(t, "rolled-back-v6")
		slice, _, _ := strings.Cut(tb.filesOf("live", `^lima/.*\.log\.`)[0], ".log.")
		tb.list(slice+".log.9_0-1-1", size)
		finding := tb.expect(tb.full(), report.StatusDamaged, "metadata-drift critical").Findings[0]
		equal(t, "names the rollback", strings.Contains(finding.Summary, "that a rollback named and a failed write never made"), phantom)
		equal(t, "suspects a loss", strings.Contains(finding.Remedy, "hide the loss"), !phantom)
	}
}
