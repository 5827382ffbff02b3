package audit_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage/storagetest"
)

func dataBlock(instant string) []byte {
	return logfiletest.Encode(logfile.Block{Type: logfile.AvroData, Instant: instant, Schema: strings.Repeat(" ", 200), Content: logfiletest.AvroContent()})
}

func (tb *table) commitStats(instant string, action timeline.Action, stats ...timeline.WriteStat) {
	tb.complete(archivetest.Instant{Time: instant, Action: action, Commit: timeline.Commit{Stats: map[string][]timeline.WriteStat{"lima": stats}}})
}

func TestAFileThatFlinkFlushedTwiceIsWhole(t *testing.T) {
	tb := load(t, "long-mor-v8").withoutContents()
	tb.put(flinkSign, nil)
	parquet, instant := tb.read(tb.liveBase()), tb.beginWrite()
	base, log := "lima/a-0_0-1-0_"+instant+".parquet", "lima/.b-0_"+instant+".log."
	tb.put(base, parquet)
	tb.put(log+"1_0-1-0", dataBlock(instant))
	tb.put(log+"2_0-1-0", dataBlock(instant))
	tb.changeMetadata(metadatatest.Listings{"lima": {
		{Name: path.Base(base), Size: 9000}, {Name: path.Base(log) + "1_0-1-0"}, {Name: path.Base(log) + "2_0-1-0", Size: 9000},
	}})
	tb.commitStats(instant, timeline.ActionDeltaCommit, timeline.WriteStat{Path: base, Size: 9000},
		timeline.WriteStat{Path: log + "2_0-1-0", Size: 9000, LogFiles: []string{path.Base(log) + "1_0-1-0"}})
	r := tb.expect(tb.full(), report.StatusHealthy, "metadata-drift info")
	equal(t, "failed files", r.Storage.Failed.Files, 0)

	tb.Delete(flinkSign)
	tb.expect(tb.full(), report.StatusDamaged, "missing-file critical", "metadata-drift critical <missing-file")
	tb.settings.Writer = config.WriterFlink
	tb.expect(tb.full(), report.StatusHealthy, "metadata-drift info")

	tb.put(base, parquet[:len(parquet)-1])
	tb.put(log+"2_0-1-0", dataBlock(instant)[:150])
	r = tb.expect(tb.full(), report.StatusDamaged, "missing-file critical", "metadata-drift critical <missing-file")
	tb.says(r.Findings[0], "The table is missing all or part of 2 files (")
	equal(t, "files cut short", r.Findings[0].Count, 2)
	tb.withoutMetadata().Delete(log + "1_0-1-0")
	equal(t, "files cut short or absent", tb.full().Findings[0].Count, 3)
}

func TestAFileThatWasFoundCutShortIsNotCrowdedOutByWholeOnes(t *testing.T) {
	tb := load(t, "long-cow-v6").withoutMetadata()
	tb.settings.Writer, tb.settings.RetainCommits = config.WriterFlink, 100
	cut := tb.liveBase()
	tb.put(cut, tb.read(cut)[:100])
	tb.expect(tb.wait(day).remembered(report.DepthFull), report.StatusDamaged, "missing-file critical")
	instant, stats := tb.wait(time.Minute).beginWrite(), []timeline.WriteStat{}
	for n := range 201 {
		stats = append(stats, timeline.WriteStat{Path: tb.writeBase(fmt.Sprint("flushed-", n), instant), Size: 9000})
	}
	tb.commitStats(instant, timeline.ActionCommit, stats...)
	equal(t, "status", tb.full().Status, report.StatusDamaged)
}

func TestTheMetadataTableShowsThatAnArchivedCommitsFileIsCutShort(t *testing.T) {
	for pattern, size := range map[string]int{`parquet$`: 100, `\.log\.`: 0} {
		tb := load(t, "long-mor-v8")
		tb.settings.RetainCommits = 100
		key, last := tb.filesOf("live", pattern)[0], tb.lastCommit().Time
		tb.commitNothing(1).pruneUpTo(last)
		tb.expectHealthy()
		tb.put(key, tb.read(key)[:size])
		r := tb.expect(tb.full(), report.StatusDamaged, "missing-file critical", "metadata-drift critical <missing-file")
		tb.says(r.Findings[1], "a rebuild would hide the loss")
	}
}

func TestALogThatCompletedAfterACompactionBeganIsNeeded(t *testing.T) {
	tb := load(t, "long-mor-v8").withoutMetadata()
	tb.settings.RetainCommits = 100
	id, write := fileID(tb.liveBase()), tb.beginWrite()
	compaction := tb.begin("compaction.inflight")
	tb.commitStats(compaction, timeline.ActionCommit, timeline.WriteStat{Path: tb.writeBase(id, compaction), Size: 14})
	log := "lima/." + id + "_" + write + ".log.1_0-1-1"
	tb.wait(time.Second).put(log, dataBlock(write))
	tb.finish(write, log)
	tb.expectHealthy()
	tb.Delete(log)
	tb.expect(tb.full(), report.StatusDamaged, "missing-file critical")
}

func TestALostTimelineIsNotOrphansToSweep(t *testing.T) {
	eachLayout(t, []string{"long-cow-v6", "sound"}, func(t *testing.T, tb *table) {
		tb.withoutMetadata().remove("^" + tb.props.TimelineDir() + `\d`)
		tb.says(tb.expect(tb.full(), report.StatusDamaged, "missing-file critical").Findings[0], "timeline has no commit")
	})
}

func TestALostCommitIsToldFromOneThatWasRolledBack(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		commits := tb.withoutMetadata().timeline().Commits()
		lost := commits[len(commits)-2]
		for _, file := range lost.Files() {
			tb.Delete(file.Key)
		}
		finding := tb.full().Findings[0]
		equal(t, "the first finding", finding.Code+" "+string(finding.Severity), "missing-file critical")
		tb.says(finding, lost.Time, "gone from the timeline")
		tb.rollBack(lost.Time)
		equal(t, "readable", tb.full().Readable, report.AnswerYes)
	})
}

func TestACommitThatAnUpgradeLeftBehindIsUnknown(t *testing.T) {
	tb := load(t, "long-cow-v6")
	commits := tb.timeline().Commits()
	key := commits[len(commits)-2].CompletedFile.Key
	tb.put(hudi.MetaDir+"timeline/"+path.Base(key), tb.read(key))
	tb.expectHealthy()
	tb.Delete(key)
	tb.expect(tb.quick(), report.StatusUnknown)
}

func TestALostPartitionMarkerHidesRowsFromListingReaders(t *testing.T) {
	tb := load(t, "long-cow-v6")
	tb.Delete("lima/" + hudi.PartitionMarker)
	tb.expect(tb.full(), report.StatusDegraded, "missing-file warning")
	tb.expect(tb.withoutMetadata().full(), report.StatusDamaged, "missing-file critical")
	tb.remove(hudi.PartitionMarker)
	if notes := strings.Join(tb.full().Notes, ""); !strings.Contains(notes, "No folder has a partition marker") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestAMetadataTableThatLostItsPartsIsNotAnAbsentOne(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.remove(`^` + metadata.FilesDir)
		tb.expect(tb.full(), report.StatusDamaged, "metadata-drift critical")
		tb.put(hudi.MetadataTableDir+hudi.PropertiesKey, nil)
		tb.expect(tb.full(), report.StatusDegraded, "metadata-drift warning")
	})
}

func TestAMetadataTableThatIsDeletedDuringTheAuditIsAbsent(t *testing.T) {
	tb := load(t, "long-cow-v6")
	request := tb.request(report.DepthFull)
	request.Store = storagetest.Intercept(tb.Memory, func(call storagetest.Call) error {
		if call.Key == metadata.FilesDir && len(tb.Objects(call.Key)) > 0 {
			tb.remove(`^` + hudi.MetadataTableDir)
		}
		return nil
	})
	equal(t, "status", *tb.expect(audit.Run(t.Context(), request), report.StatusHealthy).MetadataTableStatus, report.MetadataAbsent)
}

func TestARollbackBlockVoidsANewGroupsLog(t *testing.T) {
	tb := load(t, "long-mor-v6").withoutMetadata()
	tb.settings.RetainCommits = 100
	failed := tb.beginWrite()
	log := "lima/.new-0_" + failed + ".log."
	tb.put(log+"1_0-1-1", dataBlock(failed))
	tb.rollBack(failed)
	tb.commitNothing(1).pruneUpTo(failed)
	tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical")
	tb.put(log+"2_1-0-1", logfiletest.Rollback(tb.last(timeline.ActionRollback).Time, failed))
	tb.expect(tb.full(), report.StatusHealthy, "orphan-files info")
}

func BenchmarkOneGroupWithManyVersions(b *testing.B) {
	store := storagetest.NewMemory()
	store.Put(hudi.PropertiesKey, []byte("hoodie.table.name=hot"), time.Now())
	store.Put(hudi.MetaDir+"20210101000000000.commit", []byte("{}"), time.Now())
	for i := range 50_000 {
		store.Put(fmt.Sprintf("hot-0_0-1-1_2020010100%07d.parquet", i), []byte("PAR1"), time.Now())
	}
	request := audit.Request{Store: store, Depth: report.DepthFull, Now: time.Now}
	request.Settings.MaxRetainedVersions = 1
	for b.Loop() {
		if r := audit.Run(b.Context(), request); r.Storage.Cleanable.Files != 49_999 {
			b.Fatal(r.Storage)
		}
	}
}
