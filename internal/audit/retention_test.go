package audit_test

import (
	"testing"
	"time"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// The lab's snapshots hold the cleaner's model against Hudi's own. These tests
// are about when cleanable files raise an alarm.

func TestFilesThatOnlyTheNewestCommitMadeCleanableWaitForItsClean(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.withoutMetadata().settings.MaxBloatPercent = 1
		tb.wait(3 * day).upsert(fileID(tb.liveBase()))
		equal(t, "counted", *tb.wait(time.Hour).expectHealthy().UncleanedFilesCount, 2)
		tb.expect(tb.wait(4*time.Hour).full(), report.StatusCleanOverdue, "clean-overdue warning", "storage-bloat warning <clean-overdue")
	})
}

func TestEitherLimitMakesACleanOverdue(t *testing.T) {
	tb := load(t, "long-cow-v6").withoutMetadata()
	tb.settings.MaxBloatPercent = 100
	tb.commitNothing(9).expectHealthy()
	tb.expect(tb.wait(day).full(), report.StatusCleanOverdue, "clean-overdue warning")
	tb.expect(tb.wait(-day).commitNothing(1).full(), report.StatusCleanOverdue, "clean-overdue warning")
}

func TestTheSizeLimitCountsOnlyAboveOnePercent(t *testing.T) {
	tb := load(t, "long-cow-v6").withoutContents().withoutMetadata().commitNothing(3)
	tb.settings.MaxBloatPercent, tb.settings.MaxUncleanedMB = 100, 0.001
	tb.expect(tb.full(), report.StatusCleanOverdue, "storage-bloat warning")
	tb.put("lima/large-0_0-1-1_20200101000000000.parquet", make([]byte, 10<<20))
	tb.expectHealthy()
}

func TestAGuessedRetentionWarnsOnlyOfWhatNoUsualOneKeeps(t *testing.T) {
	tb := load(t, "sound").withoutMetadata()
	id := fileID(tb.liveBase())
	for range 28 {
		tb.upsert(id)
	}
	r := tb.wait(3 * day).expectHealthy()
	equal(t, "retention", *r.Retention, report.Retention{Policy: "KEEP_LATEST_COMMITS", Value: 10, Source: "default"})
	equal(t, "counted by Hudi's default", r.Storage.Cleanable.Files, 22)
	tb.upsert(id)
	r = tb.expect(tb.wait(day).full(), report.StatusCleanOverdue, "clean-overdue warning")
	equal(t, "superseded over 30 commits ago", r.Findings[0].Count, 2)
}

func TestSettingsOverruleTheLastClean(t *testing.T) {
	tb := load(t, "cleaner-behind")
	tb.settings.RetainCommits = 20
	equal(t, "source", tb.expectHealthy().Retention.Source, "settings")
	tb.settings.RetainCommits, tb.settings.MaxRetainedVersions = 0, 2
	equal(t, "retained files", tb.full().Storage.Retained.Files, 2)
}

func TestTimeAloneMakesNothingOverdue(t *testing.T) {
	tb := load(t, "sound").withoutMetadata()
	tb.settings.RetainHours = 48
	tb.wait(30 * time.Hour).commitNothing(1)
	equal(t, "cleanable by now", tb.wait(30*time.Hour).expectHealthy().Storage.Cleanable.Files, 4)
	tb.expect(tb.commitNothing(2).full(), report.StatusCleanOverdue, "clean-overdue warning", "storage-bloat warning <clean-overdue")
}

func TestAStuckWritePinsVersionsWithoutMakingTheCleanerOverdue(t *testing.T) {
	tb := load(t, "sound").withoutMetadata()
	tb.settings.RetainCommits = 3
	id := fileID(tb.liveBase())
	tb.remove(tb.timeline().Commits()[0].Time + `\.parquet`)
	tb.beginWrite()
	for range 8 {
		tb.upsert(id)
	}
	r := tb.expect(tb.wait(3*day).full(), report.StatusAbandonedWrite, abandoned, "storage-bloat info <abandoned-write")
	equal(t, "pinned", r.Storage.Pinned.Files, 7)
	equal(t, "cleanable", r.Storage.Cleanable.Files, 0)
}

func TestWhatACompactionSupersedesWaitsForTheNextWrite(t *testing.T) {
	tb := load(t, "long-mor-v8").withoutMetadata()
	compact := func() {
		id, compaction := fileID(tb.liveBase()), tb.begin("compaction.inflight")
		tb.commitStats(compaction, timeline.ActionCommit, timeline.WriteStat{Path: tb.writeBase(id, compaction), Size: 14})
	}
	overdue := func() bool { return *tb.wait(5 * day).full().CleanSLABreached }
	compact()
	idle := tb.wait(5 * day).expectHealthy()
	if idle.Storage.Cleanable.Files == 0 {
		t.Fatal("the compaction left nothing to clean")
	}
	tb.settings.RetainCommits = int(idle.Retention.Value)
	equal(t, "overdue under a retention that was set", overdue(), true)
	tb.settings.RetainCommits = 0
	compact()
	compact()
	equal(t, "overdue after more compactions than one write starts", overdue(), true)
}
