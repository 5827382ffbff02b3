package audit_test

import (
	"testing"
	"time"

	"hudi-sentinel/internal/hudi/archive/archivetest"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

func TestARestoreLivesAsLongAsItsRollbacksDo(t *testing.T) {
	tb := load(t, "restored-v6")
	restore := tb.begin("restore.inflight")
	tb.wait(day).begin("rollback.inflight")
	tb.expectUnknown(tb.quick(), report.FailureRestoring, restore)
	tb.expectAnswers(tb.expect(tb.wait(day).quick(), report.StatusDamaged, "rollback-stalled critical"), report.AnswerNo, report.AnswerNo)
}

func TestALagThatHidesNoRowsDoesNotPage(t *testing.T) {
	tb := load(t, "long-cow-v6").commitNothing(1)
	tb.remove(`^\.hoodie/metadata/.*` + tb.lastCommit().Time)
	tb.expectAnswers(tb.expect(tb.full(), report.StatusDegraded, "metadata-lag warning"), report.AnswerYes, report.AnswerYes)
}

func TestAMetadataTableBuiltInAnotherTimeZoneDoesNotLag(t *testing.T) {
	tb := load(t, "long-cow-v9")
	tb.remove(`^` + tb.props.MetadataTimelineDir())
	initialisation := archivetest.Instant{Time: "00000000000000000", Action: timeline.ActionDeltaCommit}
	tb.put(tb.props.MetadataTimelineDir()+initialisation.Time+"_"+instantAt(tb.now.Add(-9*time.Hour))+".deltacommit", initialisation.Content())
	tb.expect(tb.quick(), report.StatusHealthy)

	tb.upsert("new-0")
	tb.remove(`^\.hoodie/metadata/.*` + tb.lastCommit().Time)
	tb.expect(tb.quick(), report.StatusDamaged, "metadata-lag critical")
}
