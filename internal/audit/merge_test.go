package audit_test

import (
	"testing"
	"time"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/storage/storagetest"
	"hudi-sentinel/internal/verdict"
)

func (tb *table) denied(depth report.Depth) report.Report {
	request := tb.request(depth)
	request.Store = storagetest.Failing(tb.Memory, "", storage.ErrAccessDenied)
	return audit.Run(tb.t.Context(), request)
}

func TestANewerTimelineAuditKeepsWhatOnlyAFullOneSees(t *testing.T) {
	tb := load(t, "cleaner-behind")
	full, quick := tb.full(), tb.wait(time.Minute).quick()
	equal(t, "readable by the timeline alone", quick.Readable, report.AnswerUnknown)
	r := tb.expect(verdict.Merge(&quick, &full), report.StatusCleanOverdue, "clean-overdue warning", "storage-bloat warning <clean-overdue")
	equal(t, "uncleaned files", *r.UncleanedFilesCount, 32)
	equal(t, "metadata table", *r.MetadataTableStatus, report.MetadataHealthy)
	equal(t, "readable", r.Readable, report.AnswerYes)
	equal(t, "time", r.AuditTimestamp, quick.AuditTimestamp)
}

func TestAFailureClearsOnlyAtItsOwnOrAGreaterDepth(t *testing.T) {
	tb := load(t, "sound")
	failedFull, failedQuick := tb.denied(report.DepthFull), tb.denied(report.DepthTimeline)
	full, quick := tb.wait(time.Minute).full(), tb.quick()
	tb.expect(verdict.Merge(&quick, &failedFull), report.StatusUnknown)
	tb.expect(verdict.Merge(&failedQuick, &full), report.StatusHealthy)
	failedQuick = tb.wait(time.Minute).denied(report.DepthTimeline)
	tb.expect(verdict.Merge(&failedQuick, &full), report.StatusUnknown)
}

func TestEffectsGoWithTheirCause(t *testing.T) {
	tb := load(t, "bucketed-v6").withoutMetadata()
	instant := tb.beginWrite()
	key := tb.writeBase("new-0", instant)
	tb.commitNothing(1).pruneUpTo(instant)
	full, quick := tb.wait(day).full(), tb.wait(time.Minute).quick()
	tb.expect(verdict.Merge(&quick, &full), report.StatusAbandonedWrite, abandoned, "orphan-files critical <abandoned-write")
	tb.remove(`^\.hoodie/` + instant)
	tb.expect(verdict.Merge(new(tb.quick()), &full), report.StatusDamaged, "orphan-files critical")
	tb.Delete(key)
	tb.rollBack(instant)
	tb.expect(verdict.Merge(new(tb.quick()), &full), report.StatusHealthy)
}

func TestEffectsEndWhenTheirCauseCommits(t *testing.T) {
	for _, commitsSince := range []int{2, 200} {
		tb := load(t, "long-cow-v6").withoutMetadata()
		tb.settings.RetainCommits = 1000
		last, write := tb.lastCommit().Time, tb.beginWrite()
		key := tb.writeBase("new-0", write)
		tb.commitNothing(commitsSince).pruneUpTo(last)
		full := tb.wait(5 * time.Hour).full()
		equal(t, "readable before", full.Readable, report.AnswerNo)
		tb.wait(time.Minute).finish(write, key)
		equal(t, "status", verdict.Merge(new(tb.wait(time.Minute).quick()), &full).Status, report.StatusHealthy)
	}
}

func TestDriftOutlastsTheLagThatCausedIt(t *testing.T) {
	tb := load(t, "long-cow-v6")
	sound := tb.full()
	tb.upsert("unlisted-0")
	tb.remove(`^\.hoodie/metadata/.*` + tb.lastCommit().Time)
	equal(t, "readable while it lags", verdict.Merge(new(tb.quick()), &sound).Readable, report.AnswerNo)
	full := tb.full()
	tb.expect(verdict.Merge(new(tb.commitNothing(1).quick()), &full), report.StatusDamaged, "metadata-drift critical")
}

func TestOtherDamageOutranksAnAbandonedWrite(t *testing.T) {
	tb := load(t, "long-cow-v6").withoutMetadata()
	tb.Delete(tb.liveBase())
	tb.beginWrite()
	r := tb.expect(tb.wait(day).full(), report.StatusDamaged, "missing-file critical", abandoned)
	equal(t, "action", r.RemediationAction, report.ActionInvestigate)
}

func TestAnOldCorruptCommitIsReportedOnceUntilAFullAuditClearsIt(t *testing.T) {
	tb := load(t, "long-cow-v6")
	tb.put(tb.timeline().Commits()[0].CompletedFile.Key, []byte("{"))
	full := tb.full()
	tb.expect(verdict.Merge(new(tb.wait(time.Minute).quick()), &full), report.StatusDamaged, "corrupt-instant critical")
	tb.previous = &full
	tb.expect(verdict.Merge(new(tb.quick()), &full), report.StatusDamaged, "corrupt-instant critical")
}
