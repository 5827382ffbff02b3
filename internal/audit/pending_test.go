package audit_test

import (
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/hudi/logfile/logfiletest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

const abandoned = "abandoned-write critical"

func TestAWriteIsAbandonedOnlyAfterTheTimeout(t *testing.T) {
	eachLayout(t, everyKind, func(t *testing.T, tb *table) {
		instant := tb.beginWrite()
		key := tb.writeBase("new-0", instant)
		r := tb.wait(4*time.Hour - time.Second).expectHealthy()
		equal(t, "verdict", r.Pending[0].Verdict, report.VerdictActive)
		equal(t, "files in flight", r.Storage.InFlight.Files, 1)

		r = tb.expect(tb.wait(time.Hour).full(), report.StatusAbandonedWrite, abandoned)
		equal(t, "action", r.RemediationAction, report.ActionRollback)
		equal(t, "detail", r.AbandonedInflightsDetail[0], report.AbandonedInflight{
			Instant: instant, Action: string(tb.writeAction()), State: "inflight", AgeHours: 5, File: tb.keys(instant + `.*inflight$`)[0],
		})
		equal(t, "safe", r.Pending[0].RollbackSafe, true)
		equal(t, "proven dead without a heartbeat", r.Pending[0].ProvenDead, false)
		equal(t, "failed file", tb.filesOf("failed", "")[0], key)
		equal(t, "answers", [2]report.Answer{r.Readable, r.Writable}, [2]report.Answer{report.AnswerYes, report.AnswerYes})

		r = tb.expect(tb.quick(), report.StatusAbandonedWrite, abandoned)
		equal(t, "safe without seeing the data files", r.Pending[0].RollbackSafe, false)
	})
}

func TestAnySignOfLifeKeepsAWriteActive(t *testing.T) {
	for name, key := range map[string]string{
		"heartbeat": ".hoodie/.heartbeat/T", "direct marker": ".hoodie/.temp/T/lima/a.parquet.marker.CREATE",
		"batched markers": ".hoodie/.temp/T/MARKERS0", "base file": "lima/new-0_0-1-1_T.parquet",
		"base file in a folder with no marker yet": "rome/new-0_0-1-1_T.parquet", "log": "lima/.new-0_T.log.1_0-1-1",
	} {
		t.Run(name, func(t *testing.T) {
			eachLayout(t, mergeOnRead, func(t *testing.T, tb *table) {
				instant := tb.beginWrite()
				tb.wait(day).put(strings.Replace(key, "_T", "_1", 1)+"0", nil) // another instant's
				tb.expect(tb.quick(), report.StatusAbandonedWrite, abandoned)
				tb.Delete(strings.Replace(key, "_T", "_1", 1) + "0")
				tb.put(strings.NewReplacer("/T", "/"+instant, "_T", "_"+instant).Replace(key), nil)
				r := tb.expect(tb.wait(time.Hour).full(), report.StatusHealthy)
				equal(t, "verdict", r.Pending[0].Verdict, report.VerdictActive)

				tb.previous = &r
				tb.expect(tb.wait(time.Hour).quick(), report.StatusHealthy)
				tb.expect(tb.wait(3*time.Hour).quick(), report.StatusAbandonedWrite, abandoned)
			})
		})
	}
}

func TestALogNamedAfterItsSliceIsASignOfItsWriterOnly(t *testing.T) {
	tb := load(t, "long-mor-v6")
	dead, live := tb.beginWrite(), tb.beginWrite()
	slice, _, _ := strings.Cut(tb.filesOf("live", `\.log\.`)[0], ".log.")
	block := logfiletest.Encode(logfile.Block{Type: logfile.AvroData, Instant: live, Content: logfiletest.AvroContent()})
	tb.wait(day).put(slice+".log.9_0-1-1", block)
	r := tb.expect(tb.full(), report.StatusAbandonedWrite, abandoned)
	equal(t, "abandoned", strings.Join(r.AbandonedInstants, ","), dead)

	// A log that is still being written could be either's.
	tb.put(slice+".log.9_0-1-1", block[:20])
	tb.expect(tb.full(), report.StatusHealthy)
}

func TestAHeartbeatProvesDeathOnlyOnceHudiWouldCallItExpired(t *testing.T) {
	tb := load(t, "long-cow-v9")
	tb.settings.InflightTimeoutHours = 0.001
	tb.put(hudi.HeartbeatDir+tb.beginWrite(), nil)
	tb.wait(time.Minute).expectHealthy()
	r := tb.expect(tb.wait(2*time.Minute).full(), report.StatusAbandonedWrite, abandoned)
	equal(t, "proven dead", r.Pending[0].ProvenDead, true)
}

func TestInstantNamesDoNotDateAWrite(t *testing.T) {
	tb := load(t, "long-cow-v6")
	westOfUTC := instantAt(tb.wait(day).now.Add(-8 * time.Hour))
	tb.put(hudi.MetaDir+westOfUTC+".inflight", nil)
	tb.expectHealthy()
}

func TestAWriteOfUnknownAgeIsUndecided(t *testing.T) {
	tb := load(t, "long-cow-v6")
	instant := tb.beginWrite()
	tb.Put("lima/new-0_0-1-1_"+instant+".parquet", nil, time.Time{})
	r := tb.expect(tb.wait(day).full(), report.StatusDegraded, "undecided-write warning")
	equal(t, "safe", r.Pending[0].RollbackSafe, false)
}

func TestTheWriterSettingOverrulesSignsOfFlink(t *testing.T) {
	tb := load(t, "long-mor-v6")
	tb.writeBase("new-0", tb.beginWrite())
	tb.wait(day).settings.Writer = config.WriterFlink
	tb.expect(tb.full(), report.StatusDegraded, "undecided-write warning")
	tb.put(".hoodie/.aux/ckp_meta/1.COMPLETED", nil)
	tb.settings.Writer = ""
	tb.expect(tb.full(), report.StatusDegraded, "undecided-write warning")
	tb.settings.Writer = config.WriterSpark
	tb.expect(tb.full(), report.StatusAbandonedWrite, abandoned)
}

func TestQueuedPlansAreHealthyUntilTheyHaveWaitedFarTooLong(t *testing.T) {
	eachLayout(t, withPlans, func(t *testing.T, tb *table) {
		for _, pending := range tb.wait(6 * day).expectHealthy().Pending {
			equal(t, pending.Action, pending.Verdict, report.VerdictScheduled)
		}
		r := tb.expect(tb.wait(2*day).full(), report.StatusDegraded, "service-stalled warning")
		equal(t, "stalled plans", r.Findings[0].Count, 2)
		equal(t, "abandoned", *r.AbandonedInflightsCount, 0)
	})
}

func TestAnOverwriteIsAWriteUnlessItsPlanIsUnreadable(t *testing.T) {
	tb := load(t, "long-cow-v6")
	instant := tb.begin("replacecommit.requested", "replacecommit.inflight")
	tb.expect(tb.wait(day).full(), report.StatusAbandonedWrite, abandoned)
	tb.put(hudi.MetaDir+instant+".replacecommit.requested", []byte("Obj\x01 torn"))
	r := tb.expect(tb.wait(day).full(), report.StatusDamaged, "corrupt-instant critical", "undecided-write info")
	equal(t, "safe", r.Pending[0].RollbackSafe, false)
}

func TestAPendingSavepointNeverMakesItsCommitLookDead(t *testing.T) {
	tb := load(t, "long-cow-v9")
	tb.put(tb.props.TimelineDir()+tb.lastCommit().Time+".savepoint.inflight", nil)
	r := tb.expect(tb.wait(day).full(), report.StatusDegraded, "service-stalled warning")
	tb.says(r.Findings[0], "Never roll back")
	equal(t, "live files", r.Storage.Live.Files, 2)
}

func TestNoRollbackIsSafe(t *testing.T) {
	for name, change := range map[string]func(*table, string){
		"during a restore":       func(tb *table, _ string) { tb.begin("restore.inflight") },
		"past an unknown action": func(tb *table, _ string) { tb.begin("teleport.requested") },
		"of a savepointed write": func(tb *table, instant string) { tb.put(hudi.MetaDir+instant+".savepoint.inflight", nil) },
		"of another format's files": func(tb *table, _ string) {
			tb.put(hudi.MetaDir+tb.tick()+".replacecommit", []byte(`{"extraMetadata": {"XTABLE_METADATA": "{}"}}`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			tb := load(t, "restored-v6")
			instant := tb.beginWrite()
			change(tb, instant)
			r := tb.wait(day).full()
			equal(t, "verdict", r.Pending[0].Verdict, report.VerdictAbandoned)
			equal(t, "safe", r.Pending[0].RollbackSafe, false)
		})
	}
}

func TestAWriteThatOnceCompletedIsNeverSafeToRollBack(t *testing.T) {
	unsafe := func(tb *table, proof string) {
		tb.t.Helper()
		r := tb.wait(day).full()
		if p := r.Pending[0]; p.RollbackSafe || !p.OnceCompleted || !strings.Contains(p.Reason, proof) || r.Storage.Failed.Files > 0 {
			tb.t.Errorf("got %+v, with %d failed files", p, r.Storage.Failed.Files)
		}
		equal(tb.t, "writable", r.Writable, report.AnswerNo)
		equal(tb.t, "action", r.RemediationAction, report.ActionInvestigate)
		tb.previous = &r
		tb.says(tb.quick().Findings[0], "Do not roll it back")
	}
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		commits := tb.timeline().Commits()
		tb.Delete(commits[len(commits)-2].CompletedFile.Key)
		unsafe(tb, "which built on it")

		tb.previous, tb.settings.Writer = nil, config.WriterFlink
		equal(t, "once completed, under Flink", tb.full().Pending[0].OnceCompleted, true)
		tb.says(tb.full().Findings[0], "although it once completed", "Do not roll it back")
	})
	eachLayout(t, copyOnWrite, func(t *testing.T, tb *table) {
		tb.withoutMetadata().upsert("only-copy-0")
		commit := tb.lastCommit()
		tb.commitNothing(2).pruneUpTo(commit.Time)
		tb.put(commit.InflightFile.Key, nil)
		equal(t, "safe where archival stopped at it", tb.wait(day).full().Pending[0].RollbackSafe, true)
		tb.remove("^" + tb.props.ArchiveDir())
		tb.archive(archivetest.Instant{Time: tb.lastCommit().Time, Action: timeline.ActionCommit})
		equal(t, "safe where the archive has a gap", tb.full().Pending[0].RollbackSafe, false)
		tb.remove("^" + tb.props.ArchiveDir())
		tb.archive(archivetest.Instant{Time: commit.Time, Action: timeline.ActionCommit})
		unsafe(tb, "the archive")
	})
}

func TestARestoreMakesCommitsPendingWithoutAbandoningThem(t *testing.T) {
	tb := load(t, "restored-v9").wait(day)
	tb.begin("restore.inflight")
	tb.crash()
	r := tb.full()
	tb.expectUnknown(r, report.FailureRestoring, "is running")
	tb.expectUnknown(tb.quick(), report.FailureRestoring, "is running")
	equal(t, "metadata table", *r.MetadataTableStatus, report.MetadataUnverified)

	r = tb.wait(day).full()
	equal(t, "readable when the restore has stopped", r.Readable, report.AnswerNo)
}

func TestMergeKeepsAFullAuditsWordOnlyWhileNothingStirs(t *testing.T) {
	tb := load(t, "long-cow-v6")
	instant := tb.beginWrite()
	full := tb.wait(day).full()
	quick := tb.wait(time.Minute).quick()
	equal(t, "safe", verdict.Merge(&quick, &full).Pending[0].RollbackSafe, true)

	tb.put(hudi.HeartbeatDir+instant, nil)
	quick = tb.wait(day).quick()
	equal(t, "safe after a later heartbeat", verdict.Merge(&quick, &full).Pending[0].RollbackSafe, false)
}

func TestAFormatPlugInOwnsItsTablesRollbacks(t *testing.T) {
	for format, safe := range map[string]bool{"native": true, "ICEBERG": false} {
		tb := load(t, "long-cow-v9")
		tb.setProperty("hoodie.table.format", format)
		tb.expectHealthy()
		tb.beginWrite()
		r := tb.wait(day).full()
		equal(t, format+" is Hudi's own", r.Identity.Owner == report.OwnerHudi, safe)
		equal(t, format+" may be rolled back", r.Pending[0].RollbackSafe, safe)
		equal(t, format+" is told to repair", strings.Contains(r.Findings[0].Remedy, "hudi-sentinel repair"), safe)
	}
}
