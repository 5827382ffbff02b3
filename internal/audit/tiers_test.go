package audit_test

import (
	"strings"
	"testing"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

func (tb *table) moveTo(tier storage.Tier, keys ...string) {
	for _, key := range keys {
		tb.SetTier(key, tier)
	}
}

func (tb *table) expectAnswers(r report.Report, readable, writable report.Answer) {
	tb.t.Helper()
	equal(tb.t, "readable and writable", [2]report.Answer{r.Readable, r.Writable}, [2]report.Answer{readable, writable})
}

func TestALiveFileInAnArchiveClassCannotBeRead(t *testing.T) {
	eachLayout(t, everyKind, func(t *testing.T, tb *table) {
		live, older := tb.filesOf("live", ""), tb.filesOf("retained", "")
		tb.moveTo(storage.TierCostly, tb.keys("")...)
		tb.expectHealthy()
		tb.moveTo(storage.TierArchived, older...)
		tb.expectAnswers(tb.expect(tb.full(), report.StatusHealthy, "archived-file info"), report.AnswerYes, report.AnswerYes)

		tb.moveTo(storage.TierArchived, live...)
		r := tb.expect(tb.full(), report.StatusDamaged, "archived-file critical")
		tb.expectAnswers(r, report.AnswerNo, report.AnswerNo)
		equal(t, "files", r.Findings[0].Count, len(live))
		equal(t, "depth", r.Findings[0].Depth, report.DepthFull)

		tb.moveTo(storage.TierRestored, tb.keys("")...)
		equal(t, "a note on restored copies", strings.Contains(strings.Join(tb.expectHealthy().Notes, ""), "restored copies expire"), true)
	})
}

func TestBookkeepingInAnArchiveClassCannotBeRead(t *testing.T) {
	eachLayout(t, copyOnWrite, func(_ *testing.T, tb *table) {
		for _, key := range []string{hudi.PropertiesKey, tb.lastCommit().File().Key, tb.timeline().Commits()[0].File().Key} {
			tb.moveTo(storage.TierArchived, key)
			tb.says(tb.expect(tb.quick(), report.StatusDamaged, "archived-file critical").Findings[0], key)
			tb.expect(tb.full(), report.StatusDamaged, "archived-file critical")
			tb.moveTo(storage.TierStandard, key)
		}
		for _, pattern := range []string{`metadata/files/.*hfile$`, `metadata/\.hoodie/hoodie.properties$`, `metadata/\.hoodie/.*\.commit$`} {
			keys := tb.keys(pattern)
			tb.moveTo(storage.TierArchived, keys...)
			tb.says(tb.expect(tb.full(), report.StatusDamaged, "archived-file critical").Findings[0], keys[len(keys)-1])
			tb.moveTo(storage.TierStandard, keys...)
		}
		tb.moveTo(storage.TierArchived, tb.keys(`^`+tb.props.ArchiveDir())...)
		tb.expectHealthy()
	})
}
