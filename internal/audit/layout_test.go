package audit_test

import (
	"path"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
)

func TestLogsInACopyOnWriteTableHideRows(t *testing.T) {
	eachLayout(t, mergeOnRead, func(_ *testing.T, tb *table) {
		log := tb.filesOf("live", `\.log\.`)[0]
		tb.setProperty("hoodie.table.type", hudi.CopyOnWrite)
		r := tb.expect(tb.full(), report.StatusDamaged, "layout-mismatch critical")
		tb.says(r.Findings[0], log)
		tb.expectAnswers(r, report.AnswerNo, report.AnswerNo)
	})
	tb := load(t, "long-cow-v6")
	base, _ := hudi.ParseDataFile(path.Base(tb.liveBase()))
	tb.put(path.Dir(tb.liveBase())+"/."+base.FileID+"_"+base.Instant+".log.1_0-1-1.cdc", []byte("changes"))
	tb.expectHealthy()
}

func TestARandomIDAmongBucketsStopsTheWriter(t *testing.T) {
	const bucket, random = "00000007-aaaa-4aaa-8aaa-aaaaaaaaaaaa-0", "e51abd81-f1d6-4ed6-97f5-e837d70820fe-0"
	eachLayout(t, []string{"bucketed-v6", "bucketed-v9"}, func(_ *testing.T, tb *table) {
		tb.withoutMetadata().upsert(bucket)
		key := tb.upsert(random)
		r := tb.expect(tb.full(), report.StatusDamaged, "layout-mismatch critical")
		tb.says(r.Findings[0], key)
		tb.expectAnswers(r, report.AnswerYes, report.AnswerNo)

		tb.upsert(bucket) // which only a writer with another index can do
		tb.expect(tb.full(), report.StatusHealthy, "layout-mismatch info")
	})
	tb := load(t, "rolled-back-v6").withoutMetadata()
	tb.upsert("00041972-aaaa-4aaa-8aaa-aaaaaaaaaaaa-0") // a random id that looks like a bucket's
	tb.upsert(random)
	tb.expectHealthy()
}

func TestALockThatOutlivedItsHolderStopsWriters(t *testing.T) {
	tb := load(t, "rolled-back-v6")
	holder := tb.beginWrite()
	tb.wait(time.Second).put(hudi.LockKey, []byte("{}"))
	tb.expectHealthy()
	tb.expect(tb.wait(day).quick(), report.StatusAbandonedWrite, abandoned, "stale-lock critical <abandoned-write")
	tb.put(hudi.HeartbeatDir+holder, nil)
	tb.expectHealthy()

	tb.finish(holder) // it died between its commit and the lock's release
	tb.expectAnswers(tb.expect(tb.wait(day).full(), report.StatusDamaged, "stale-lock critical"), report.AnswerYes, report.AnswerNo)
	tb.expectAnswers(tb.expect(tb.commitNothing(1).full(), report.StatusHealthy, "stale-lock info"), report.AnswerYes, report.AnswerYes)
}

func TestACommitFromTheFutureIsTheCauseOfWhatFollows(t *testing.T) {
	commitAhead := func(by time.Duration) (*table, string) {
		tb := load(t, "rolled-back-v6").withoutMetadata()
		instant := instantAt(tb.wait(time.Hour).now.Add(by))
		tb.finish(instant)
		return tb, instant
	}
	tb, _ := commitAhead(14 * time.Hour) // as a writer in Kiribati names it
	tb.expectHealthy()

	tb, future := commitAhead(10*day + time.Hour)
	tb.says(tb.expect(tb.quick(), report.StatusDegraded, "clock-skew warning").Findings[0], future, "10 days ahead")
	tb.beginWrite()
	tb.expect(tb.wait(day).quick(), report.StatusDamaged, "clock-skew critical", abandoned+" <clock-skew")
	tb.expect(tb.wait(10*day).quick(), report.StatusAbandonedWrite, abandoned)
}

func TestRowsLostBehindACommitFromTheFutureAreBlamedOnTheClock(t *testing.T) {
	tb := load(t, "long-cow-v6").withoutContents().withoutMetadata()
	write := func(instant, previous string, rows int64) string {
		key := "lima/new-0_0-1-1_" + instant + ".parquet"
		tb.put(key, make([]byte, 4000))
		stat := timeline.WriteStat{FileID: "new-0", Path: key, Previous: previous, Size: 4000, Writes: rows}
		tb.complete(archivetest.Instant{Time: instant, Action: timeline.ActionCommit, Commit: timeline.Commit{Stats: map[string][]timeline.WriteStat{"lima": {stat}}}})
		return instant
	}
	first := write(tb.tick(), "null", 10)
	write(instantAt(tb.wait(time.Hour).now.Add(10*day)), first, 10)
	write(tb.tick(), first, 5)
	tb.expect(tb.full(), report.StatusDamaged, "clock-skew critical", "rows-lost critical <clock-skew")
}

func TestDataWithoutItsHoodieFolderIsDamage(t *testing.T) {
	eachLayout(t, []string{"sound", "long-mor-v6"}, func(t *testing.T, tb *table) {
		auditOf := func(store storage.Store) report.Report {
			request := tb.request(report.DepthTimeline)
			request.Store = store
			return audit.Run(t.Context(), request)
		}
		base := tb.liveBase()
		for _, inside := range []string{path.Dir(base), hudi.MetaDir, hudi.MetadataTableDir + "files", "empty"} {
			tb.expectUnknown(auditOf(storage.Sub(tb.Memory, inside)), report.FailureNoTable, ".hoodie")
		}

		tb.remove(`^\.hoodie/`)
		counter := storagetest.Count(tb.Memory)
		for _, r := range []report.Report{auditOf(counter), tb.full()} {
			tb.says(tb.expect(r, report.StatusDamaged, "properties-damaged critical").Findings[0], ".hoodie folder is gone")
			tb.expectAnswers(r, report.AnswerNo, report.AnswerNo)
		}
		equal(t, "at most five requests", len(counter.Calls()) <= 5, true)
		tb.put(".hoodie/.temp/leftover", nil)
		tb.expect(tb.quick(), report.StatusDamaged, "properties-damaged critical")

		above, plain := storagetest.NewMemory(), storagetest.NewMemory()
		for _, key := range tb.keys(`^[^.]`) {
			above.Put("orders/"+key, tb.read(key), tb.now)
			if strings.HasSuffix(key, ".parquet") {
				plain.Put(key, tb.read(key), tb.now)
			}
		}
		tb.expectUnknown(auditOf(above), report.FailureNoTable, ".hoodie")
		tb.expectUnknown(auditOf(plain), report.FailureNoTable, ".hoodie")
	})
}
