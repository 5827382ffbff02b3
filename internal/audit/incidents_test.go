package audit_test

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/metadata"
	"hudi-sentinel/internal/hudi/metadata/metadatatest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// Each test here re-enacts a kind of incident that Hudi's users have reported,
// on a real table, beside the healthy state that looks most like it.

const flinkSign = ".hoodie/.aux/view_storage_conf.properties"

func TestIncidentOldFailedWritesHaltIngestion(t *testing.T) {
	tb := load(t, "rolled-back-v6")
	oldest := tb.beginWrite()
	tb.beginWrite()
	effects := []string{abandoned, "metadata-compaction-stalled warning <abandoned-write", "archival-stalled warning <abandoned-write"}
	r := tb.expect(tb.wait(20*day).commitNothing(900).quick(), report.StatusAbandonedWrite, effects...)
	tb.says(r.Findings[0], oldest, "the oldest of 2")
	tb.says(r.Findings[1], oldest, "refuses writes after 93 more")

	effects[1] = "metadata-compaction-stalled critical <abandoned-write"
	r = tb.expect(tb.commitNothing(94).quick(), report.StatusAbandonedWrite, effects...)
	tb.says(r.Findings[1], "so it refuses writes")

	effects[1] = "metadata-compaction-stalled warning <abandoned-write" // the writer has raised the limit
	tb.expect(tb.commitNothing(50).quick(), report.StatusAbandonedWrite, effects...)
}

func TestIncidentOneStuckInstantBlocksCleanerCompactionAndArchival(t *testing.T) {
	tb := load(t, "long-cow-v6")
	stuck := tb.begin("commit.requested")
	id := fileID(tb.liveBase())
	var changes []metadata.File
	for range 60 {
		changes = append(changes, metadata.File{Name: path.Base(tb.upsert(id)), Size: 4000})
	}
	// The cleaner has gone as far as it can.
	for _, key := range tb.filesOf("cleanable", "") {
		tb.Delete(key)
		tb.unlist(key)
	}
	tb.changeMetadata(metadatatest.Listings{"lima": changes})
	r := tb.expect(tb.wait(day).full(), report.StatusAbandonedWrite, abandoned,
		"metadata-compaction-stalled warning <abandoned-write", "archival-stalled warning <abandoned-write", "storage-bloat info <abandoned-write")
	tb.says(r.Findings[0], stuck)
	equal(t, "safe despite its effects", r.Pending[0].RollbackSafe, true)
}

func TestIncidentVersion8MetadataCompactionIsNotBlocked(t *testing.T) {
	tb := load(t, "rolled-back-v9")
	tb.beginWrite()
	tb.expect(tb.commitNothing(20).wait(day).full(), report.StatusAbandonedWrite, abandoned)
}

func TestIncidentATimeoutKillsCompaction(t *testing.T) {
	eachLayout(t, withPlans, func(t *testing.T, tb *table) {
		plan := tb.keys(`^\.hoodie/(timeline/)?\d+\.compaction\.requested`)[0]
		tb.put(strings.Replace(plan, "requested", "inflight", 1), nil)
		tb.wait(time.Hour).expectHealthy()
		r := tb.expect(tb.wait(day).full(), report.StatusDegraded, "service-stalled warning")
		tb.says(r.Findings[0], "HoodieCompactor --mode execute --instant-time "+path.Base(plan)[:17])
		equal(t, "uncleaned files", *r.UncleanedFilesCount, 0)
	})
}

func TestIncidentAnIdleFlinkWriterIsHealthy(t *testing.T) {
	tb := load(t, "long-mor-v6")
	tb.put(flinkSign, nil)
	tb.beginWrite()
	r := tb.expect(tb.wait(3*day).full(), report.StatusHealthy, "undecided-write info")
	tb.says(r.Findings[0], "cleaner and archival cannot pass it")
	equal(t, "safe", r.Pending[0].RollbackSafe, false)
}

func TestIncidentFlinkNeverCommits(t *testing.T) {
	tb := load(t, "bucketed-v6").withoutMetadata()
	tb.remove(`deltacommit|\.parquet|\.log\.`)
	tb.put(flinkSign, nil)
	tb.settings.MaxStalenessHours = 6
	instant := tb.beginWrite()
	tb.wait(time.Hour).expectHealthy()
	tb.wait(day).writeBase("new-0", instant)
	r := tb.expect(tb.full(), report.StatusDegraded, "stale-table warning")
	tb.says(r.Findings[0], "Nothing has been committed", "checkpoints")
	equal(t, "fresh", r.Fresh, report.AnswerNo)
}

func TestIncidentFailedClusteringRejectsUpserts(t *testing.T) {
	eachLayout(t, withPlans, func(t *testing.T, tb *table) {
		plan := tb.keys(`\.(replacecommit|clustering)\.requested`)[0]
		tb.put(strings.Replace(plan, "requested", "inflight", 1), nil)
		r := tb.expect(tb.wait(day).full(), report.StatusDegraded, "service-stalled warning")
		tb.says(r.Findings[0], "The clustering", "are rejected, in: ")
		equal(t, "abandoned writes", len(r.AbandonedInstants), 0)
	})
}

func TestIncidentAPendingInstantPrecedesTheTimeline(t *testing.T) {
	tb := load(t, "bucketed-v6").withoutMetadata()
	instant := tb.begin("replacecommit.requested", "replacecommit.inflight")
	tb.commitNothing(1).pruneUpTo(instant)
	r := tb.expect(tb.wait(day).full(), report.StatusAbandonedWrite, abandoned)
	equal(t, "readable while it has no files", r.Readable, report.AnswerYes)

	key := tb.writeBase("new-0", instant)
	r = tb.expect(tb.wait(day).full(), report.StatusAbandonedWrite, abandoned, "orphan-files critical <abandoned-write")
	tb.says(r.Findings[1], key)
	equal(t, "readable", r.Readable, report.AnswerNo)
	equal(t, "safe", r.Pending[0].RollbackSafe, true)
}

func TestIncidentRollbackLoop(t *testing.T) {
	eachLayout(t, []string{"rolled-back-v6", "rolled-back-v9"}, func(t *testing.T, tb *table) {
		tb.withoutMetadata().commitNothing(1)
		var dead []string
		for range 12 {
			dead = append(dead, tb.beginWrite())
		}
		for _, failed := range dead {
			tb.rollBack(failed)
		}
		tb.expectHealthy()
		for range 3 {
			tb.rollBack(tb.beginWrite())
		}
		r := tb.expect(tb.quick(), report.StatusDegraded, "rollback-loop warning")
		tb.says(r.Findings[0], "15 rollbacks since the last commit")
		tb.commitNothing(1).expectHealthy()
	})
}

func TestIncidentAFailedRollbackBlocksRestart(t *testing.T) {
	eachLayout(t, []string{"rolled-back-v6", "rolled-back-v9"}, func(t *testing.T, tb *table) {
		rollback := tb.last(timeline.ActionRollback)
		target := must(timeline.Targets(t.Context(), tb.timeline(), rollback))[0].Time
		tb.Delete(rollback.CompletedFile.Key)
		tb.whereItWasWritten().expectHealthy()
		r := tb.expect(tb.wait(day).full(), report.StatusDegraded, "rollback-stalled warning")
		tb.says(r.Findings[0], "do not plan a second one", "--instant "+target)

		tb.Put(tb.props.TimelineDir()+target+".deltacommit.inflight", nil, rollback.Started())
		r = tb.full()
		tb.expect(tb.quick(), report.StatusAbandonedWrite, abandoned, "rollback-stalled warning <abandoned-write")
		equal(t, "safe to resume", r.Pending[0].RollbackSafe, true)

		savepoint := tb.props.TimelineDir() + target + ".savepoint.inflight"
		tb.put(savepoint, nil)
		equal(t, "safe to resume on a write that once completed", tb.full().Pending[0].RollbackSafe, false)
		tb.Delete(savepoint)

		tb.put(rollback.InflightFile.Key, nil)
		equal(t, "safe while the rollback runs", tb.full().Pending[0].RollbackSafe, false)
	})
}

func TestIncidentTheObviousRemedyFails(t *testing.T) {
	tb := load(t, "long-mor-v6")
	tb.crash()
	r := tb.expect(tb.wait(day).full(), report.StatusAbandonedWrite, abandoned)
	tb.says(r.Findings[0], "`hudi-sentinel repair s3://lake/long-mor-v6`")
	equal(t, "suggests rollback_to_instant", strings.Contains(r.Findings[0].Remedy, "rollback_to_instant"), false)

	tb.setProperty("hoodie.table.version", "5")
	tb.says(tb.quick().Findings[0], "writer's own Hudi release")
}

func TestIncidentARollbackWouldDestroyAFlinkRecommit(t *testing.T) {
	tb := load(t, "long-mor-v6")
	tb.put(flinkSign, nil)
	tb.crash()
	r := tb.expect(tb.wait(day).full(), report.StatusDegraded, "undecided-write warning")
	equal(t, "safe", r.Pending[0].RollbackSafe, false)
	equal(t, "uncleaned files", *r.UncleanedFilesCount, 0)
}

func TestIncidentTheHeartbeatExpiresWhileTheJobRuns(t *testing.T) {
	tb := load(t, "long-cow-v6")
	instant := tb.beginWrite()
	tb.put(hudi.HeartbeatDir+instant, nil)
	tb.wait(5*time.Hour).put(hudi.MarkerDir+instant+"/MARKERS0", nil)
	if reason := tb.expectHealthy().Pending[0].Reason; !strings.Contains(reason, "stop the job") {
		t.Errorf("the reason is %q", reason)
	}
	equal(t, "proven dead by that heartbeat", tb.wait(day).full().Pending[0].ProvenDead, false)
}

func TestIncidentLiveFilesAreGone(t *testing.T) {
	eachLayout(t, everyKind, func(t *testing.T, tb *table) {
		tb.withoutMetadata().Delete(tb.filesOf("retained", "")[0])
		tb.expectHealthy()
		live := tb.filesOf("live", "")
		for _, key := range []string{live[0], live[len(live)-1]} {
			content := tb.read(key)
			for _, damage := range []func(){func() { tb.Delete(key) }, func() { tb.put(key, nil) }, func() { tb.put(key, content[:len(content)-1]) }} {
				damage()
				r := tb.expect(tb.full(), report.StatusDamaged, "missing-file critical")
				equal(t, "paths", strings.Join(r.Findings[0].Paths, ","), key)
				equal(t, "readable", r.Readable, report.AnswerNo)
			}
			tb.put(key, content)
		}
	})
}

func TestIncidentEmptyAndTornInstantFiles(t *testing.T) {
	for _, c := range []struct {
		fixture, pattern, content string
		status                    report.Status
		finding                   string
	}{
		{"long-cow-v6", `\d\.clean$`, "", report.StatusHealthy, "corrupt-instant info"},
		{"long-cow-v6", `\d\.clean$`, "Obj\x01", report.StatusDamaged, "corrupt-instant critical"},
		{"rolled-back-v6", `\d\.rollback$`, "", report.StatusHealthy, "corrupt-instant info"},
		{"long-cow-v6", `\d\.commit$`, "", report.StatusDegraded, "corrupt-instant warning"},
		{"long-cow-v6", `\d\.commit$`, `{"partitionToWriteStats": {`, report.StatusDamaged, "corrupt-instant critical"},
		{"long-cow-v9", `\d\.commit$`, "Obj\x01", report.StatusDamaged, "corrupt-instant critical"},
		{"pending-plans-v9", `compaction\.requested$`, "", report.StatusDamaged, "corrupt-instant critical"},
	} {
		t.Run(c.fixture+c.pattern+c.content, func(t *testing.T) {
			tb := load(t, c.fixture)
			keys := tb.keys(`^\.hoodie/(timeline/)?[^/]*` + c.pattern)
			tb.put(keys[len(keys)-1], []byte(c.content))
			tb.says(tb.expect(tb.quick(), c.status, c.finding).Findings[0], keys[len(keys)-1])
			tb.expect(tb.full(), c.status, c.finding)
		})
	}
	tb := load(t, "long-cow-v6")
	tb.begin("clean.requested")
	tb.expect(tb.full(), report.StatusDegraded, "corrupt-instant warning")
}

func TestIncidentArchivalStops(t *testing.T) {
	tb := load(t, "bucketed-v9").withoutMetadata()
	tb.commitNothing(47).expectHealthy()
	tb.expect(tb.commitNothing(10).quick(), report.StatusHealthy, "archival-stalled info")
	tb.expect(tb.commitNothing(999).quick(), report.StatusHealthy, "archival-stalled info") // or a stream that retains by hours
	r := tb.expect(tb.wait(8*day).commitNothing(1).quick(), report.StatusDegraded, "archival-stalled warning")
	tb.says(r.Findings[0], "1,060 commits", "nothing on the timeline holds archival back")

	tb.settings.RetainCommits = 1050
	tb.expectHealthy()
}

func TestIncidentTheCleanerStops(t *testing.T) {
	tb := load(t, "cleaner-behind")
	r := tb.expect(tb.full(), report.StatusCleanOverdue, "clean-overdue warning", "storage-bloat warning <clean-overdue")
	equal(t, "action", r.RemediationAction, report.ActionClean)
	equal(t, "retention", *r.Retention, report.Retention{Policy: "KEEP_LATEST_COMMITS", Value: 2, Source: "last-clean"})
	equal(t, "commits since the clean", *r.CommitsSinceLastClean, 16)
	equal(t, "uncleaned files", *r.UncleanedFilesCount, 32)
	equal(t, "breached", *r.CleanSLABreached, true)
	equal(t, "partitions", strings.Join(r.AffectedPartitions, ","), "lima,oslo")
}

func TestIncidentArchivalOutrunsTheCleaner(t *testing.T) {
	tb := load(t, "cleaner-behind")
	tb.pruneUpTo(tb.timeline().Commits()[6].Time)
	r := tb.expect(tb.full(), report.StatusCleanOverdue, "clean-overdue warning", "storage-bloat warning <clean-overdue")
	tb.says(r.Findings[0], "archival has overtaken the cleaner")
	equal(t, "retention's source", r.Retention.Source, "default")
}

func TestIncidentNoCleanIsNormalWhenAppending(t *testing.T) {
	tb := load(t, "rolled-back-v6").withoutMetadata()
	for i := range 40 {
		tb.upsert(fmt.Sprintf("appended%d-0", i))
	}
	r := tb.wait(90 * day).expectHealthy()
	equal(t, "last clean", *r.LatestCleanInstant, "none")
	equal(t, "its age", r.CleanAgeHours, nil)
	equal(t, "breached", *r.CleanSLABreached, false)
}

func TestIncidentASavepointPinsStorage(t *testing.T) {
	eachLayout(t, []string{"restored-v6", "restored-v9"}, func(t *testing.T, tb *table) {
		equal(t, "pinned files", tb.wait(29*day).expectHealthy().Storage.Pinned.Files, 2)
		r := tb.expect(tb.wait(2*day).full(), report.StatusDegraded, "savepoint-old warning")
		tb.says(r.Findings[0], tb.last(timeline.ActionSavepoint).Time, "savepoints keep 2 files")
		tb.settings.MaxBloatPercent = 50
		tb.expect(tb.full(), report.StatusHealthy, "savepoint-old info")
	})
}

func TestIncidentTheHistoryIsPoisoned(t *testing.T) {
	tb := load(t, "long-mor-v8")
	stray := tb.props.ArchiveDir() + "manifest_2.0b1f6f3e-8a53-4a0c-9d55-0c7a3c1d2e4f"
	tb.put(stray, []byte("{}"))
	tb.expectHealthy()
	tb.says(tb.expect(tb.wait(day).full(), report.StatusDegraded, "archival-stalled warning").Findings[0], stray)
}

func TestIncidentLogsOutgrowCompaction(t *testing.T) {
	tb := load(t, "long-mor-v6").withoutContents().withoutMetadata()
	slice, _, _ := strings.Cut(tb.filesOf("live", `\.log\.`)[0], ".log.")
	var logs []string
	for version := 4; version <= 100; version++ {
		logs = append(logs, fmt.Sprintf("%s.log.%d_0-1-0", slice, version))
		tb.put(logs[len(logs)-1], []byte("block"))
	}
	tb.finish(tb.beginWrite(), logs...)
	tb.expectHealthy()
	tb.put(slice+".log.101_0-1-0", []byte("block"))
	tb.says(tb.expect(tb.full(), report.StatusDegraded, "compaction-backlog warning").Findings[0], "101 live logs", "read-optimized")
}

func TestIncidentReplacedFilesComeBack(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.withoutMetadata().settings.MaxBloatPercent = 100
		tb.settings.MaxCommitsSinceClean = 1000
		old := tb.upsert("old-0")
		replace := archivetest.Instant{Time: tb.tick(), Action: timeline.ActionReplaceCommit, Commit: timeline.Commit{Replaced: map[string][]string{"lima": {"old-0"}}}}
		replace.CompletionTime = replace.Time
		tb.complete(replace)
		tb.commitNothing(1).expectHealthy()

		tb.pruneUpTo(replace.Time)
		tb.remove(`^` + tb.props.ArchiveDir())
		tb.expectHealthy()
		tb.archive(replace)
		tb.says(tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical").Findings[0], old, replace.Time)
	})
}

func TestIncidentReplacedFilesThatTheCleanerPassedAreAWarning(t *testing.T) {
	tb := load(t, "long-cow-v6").withoutMetadata()
	first := tb.timeline().Commits()[0]
	tb.complete(archivetest.Instant{Time: first.Time + "1", Action: timeline.ActionReplaceCommit, Commit: timeline.Commit{Replaced: map[string][]string{"lima": {"old-0"}}}})
	tb.expectHealthy()
	tb.writeBase("old-0", "20200101000000000")
	tb.settings.RetainCommits, tb.settings.MaxCleanIntervalHours = 10, 1000
	tb.says(tb.expect(tb.wait(day).full(), report.StatusDegraded, "orphan-files warning").Findings[0], "will return duplicate rows", "commits left")
}

func TestIncidentOrphansBecomeVisible(t *testing.T) {
	eachLayout(t, everyKind, func(t *testing.T, tb *table) {
		tb.withoutMetadata().settings.RetainCommits = 1000
		tb.settings.MaxCommitsSinceClean = 1000
		failed := tb.beginWrite()
		orphan := tb.writeBase("orphan-0", failed)
		active := len(tb.timeline().Commits())
		tb.rollBack(failed)
		r := tb.expect(tb.full(), report.StatusDegraded, "orphan-files warning")
		// Each archival, at 31 commits, takes the oldest 11.
		tb.says(r.Findings[0], orphan, fmt.Sprintf("about %d commits left", 31-active+11*((active-1)/11)), "hudi-sentinel sweep")
		equal(t, "readable", r.Readable, report.AnswerYes)

		tb.commitNothing(1).pruneUpTo(failed)
		r = tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical")
		equal(t, "readable", r.Readable, report.AnswerNo)

		rollback := tb.last(timeline.ActionRollback)
		tb.Delete(rollback.CompletedFile.Key)
		tb.remove(`^` + tb.props.ArchiveDir())
		tb.expectHealthy() // a pruned archive makes no orphans
		tb.archive(
			archivetest.Instant{Time: "20200101000000000", CompletionTime: "20200101000001000", Action: tb.writeAction()},
			archivetest.Instant{Time: rollback.Time, CompletionTime: rollback.Time, Action: timeline.ActionRollback, Targets: []timeline.Ref{{Time: failed, Action: string(tb.writeAction())}}})
		tb.expect(tb.full(), report.StatusDamaged, "orphan-files critical")
	})
}

func TestIncidentTwoFileGroupsShareABucket(t *testing.T) {
	eachLayout(t, []string{"bucketed-v6", "bucketed-v9"}, func(t *testing.T, tb *table) {
		tb.withoutMetadata().upsert("00000007-aaaa-4aaa-8aaa-aaaaaaaaaaaa-0")
		tb.expectHealthy()
		const second = "00000007-bbbb-4bbb-8bbb-bbbbbbbbbbbb-0"
		tb.upsert(second)
		tb.says(tb.expect(tb.full(), report.StatusDamaged, "duplicate-bucket critical").Findings[0], "00000007-aaaa", "00000007-bbbb")

		tb.complete(archivetest.Instant{Time: tb.tick(), Action: timeline.ActionReplaceCommit, Commit: timeline.Commit{Replaced: map[string][]string{"lima": {second}}}})
		tb.expectHealthy()
	})
	tb := load(t, "bucketed-v6").withoutMetadata()
	tb.upsert("00012345-aaaa-4aaa-8aaa-aaaaaaaaaaaa-0")
	tb.upsert("00012345-aaaa-4aaa-8aaa-aaaaaaaaaaaa-1")
	tb.expectHealthy()
}

func TestIncidentAPlanNamesAMissingFile(t *testing.T) {
	eachLayout(t, withPlans, func(t *testing.T, tb *table) {
		tb.withoutMetadata()
		compaction := tb.timeline().Filter(func(i timeline.Instant) bool { return i.Action == timeline.ActionCompaction })[0]
		planned := must(timeline.ReadPlan[timeline.CompactionPlan](t.Context(), tb.timeline(), compaction)).Operations[0].Keys()[0]
		tb.pruneUpTo(tb.timeline().Commits()[1].Time)
		tb.remove(`^\.hoodie/(timeline/)?[^/]*deltacommit`)
		tb.commitNothing(1)
		content := tb.read(planned)
		tb.Delete(planned)
		tb.put(strings.Replace(planned, "-0_", "-0_9", 1), content)
		r := tb.full()
		equal(t, "code", r.Findings[0].Code, report.CodeMissingFile)
		tb.says(r.Findings[0], planned, "cannot work")
		equal(t, "writable", r.Writable, report.AnswerNo)
	})
}

func TestIncidentTheMetadataTableListsDeletedFiles(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.Delete(tb.filesOf("retained", "")[0])
		r := tb.expect(tb.full(), report.StatusDegraded, "metadata-drift warning")
		tb.says(r.Findings[0], "lists 1 file that storage does not have", "not affected")

		tb.changeMetadata(metadatatest.Listings{"lima": {{Name: "cold-0_0-1-1_20200101000000000.parquet", Size: 9}}})
		r = tb.expect(tb.full(), report.StatusDamaged, "metadata-drift critical", "metadata-drift warning")
		tb.says(r.Findings[0], "listed as live and not on storage", "lima/cold-0")
		equal(t, "status", *r.MetadataTableStatus, report.MetadataInconsistent)
		equal(t, "status without comparing", *tb.quick().MetadataTableStatus, report.MetadataUnverified)
	})
}

func TestIncidentSmallFileStorm(t *testing.T) {
	tb := load(t, "rolled-back-v6").withoutMetadata()
	write := func(n int) {
		instant := tb.beginWrite()
		var keys []string
		for i := range n {
			keys = append(keys, tb.writeBase(fmt.Sprintf("f%s-%d", instant, i), instant))
		}
		tb.finish(instant, keys...)
	}
	write(20)
	tb.expectHealthy()
	write(200)
	tb.says(tb.expect(tb.full(), report.StatusHealthy, "small-files info").Findings[0], "Partition lima")
	write(10_000)
	tb.expect(tb.full(), report.StatusDegraded, "small-files warning")
}

func TestIncidentPropertiesAreEmptyOrGone(t *testing.T) {
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		sound := tb.read(hudi.PropertiesKey)
		for _, damage := range []func(){
			func() { tb.Delete(hudi.PropertiesKey) },
			func() { tb.put(hudi.PropertiesKey, nil) },
			func() { tb.put(hudi.PropertiesKey, sound); tb.setProperty("hoodie.table.name", "other") },
		} {
			damage()
			tb.Delete(hudi.BackupKey)
			r := tb.expect(tb.quick(), report.StatusDamaged, "properties-damaged critical")
			equal(t, "readable", r.Readable, report.AnswerNo)
			tb.put(hudi.BackupKey, sound)
			tb.expect(tb.quick(), report.StatusHealthy, "properties-damaged info")
			tb.says(tb.expect(tb.wait(time.Hour).full(), report.StatusDegraded, "properties-damaged warning").Findings[0], "lifecycle")
		}
	})
}

func TestIncidentWritersMixTimeZones(t *testing.T) {
	commitIn := func(tb *table, offset time.Duration) {
		instant := instantAt(tb.wait(day).now.Add(offset))
		tb.put(hudi.MetaDir+instant+".deltacommit.requested", nil)
		tb.finish(instant)
	}
	tb := load(t, "bucketed-v6").withoutMetadata()
	commitIn(tb, time.Hour) // daylight saving begins
	commitIn(tb.wait(180*day), 0)
	commitIn(tb, -14*time.Minute) // a slow start
	commitIn(tb, 0)
	tb.expectHealthy()
	commitIn(tb, 9*time.Hour)
	tb.expect(tb.quick(), report.StatusHealthy, "clock-skew info")
	commitIn(tb, 0)
	tb.says(tb.expect(tb.quick(), report.StatusDegraded, "clock-skew warning").Findings[0], "UTC+0, and the write before it in UTC+9")
}

func TestIncidentAnUpgradeStrandsOlderJobs(t *testing.T) {
	tb := load(t, "long-cow-v6")
	tb.setProperty("hoodie.table.version", "5")
	tb.previous = new(tb.expectHealthy())
	tb.setProperty("hoodie.table.version", "6")
	for range 2 {
		tb.previous = new(tb.expect(tb.quick(), report.StatusDegraded, "table-changed warning"))
		tb.says(tb.previous.Findings[0], `table version changed from "5" to "6"`)
		tb.wait(13 * time.Hour)
	}
	tb.expectHealthy()
}

func TestLitterIsHealthy(t *testing.T) {
	eachLayout(t, everyKind, func(t *testing.T, tb *table) {
		before := tb.full().Storage.Total
		live := tb.liveBase()
		for _, key := range []string{
			"_SUCCESS", "lima/.DS_Store", "lima/part-00000-c000.snappy.parquet", "lima/." + path.Base(live) + ".crc", "backup/" + live,
			"lima/inner/.hoodie/hoodie.properties", "lima/inner/.hoodie_partition_metadata", "lima/inner/a-0_0-1-1_29990101000000000.parquet",
			".hoodie/.aux/20200101000000000.compaction.requested", tb.props.TimelineDir() + "20990101000000000.commit.bak", ".hoodie/notes.txt",
		} {
			tb.put(key, []byte("litter"))
		}
		equal(t, "the table's own files", tb.wait(day).expectHealthy().Storage.Total, before)
		tb.put(hudi.MarkerDir+tb.lastCommit().Time+"/MARKERS0", nil)
		tb.expect(tb.full(), report.StatusHealthy, "leftover-markers info")
	})
}
