package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hudi-sentinel/internal/fixture/fixturetest"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage/folder"
)

// rightVerdict is what a full audit must say of a table, long after its last write. The verdicts are model-labelled.
type rightVerdict struct {
	status report.Status
	// findings are all but the info ones, each as "code severity", in any order.
	findings []string
	// hurt are those for whom the answer is no.
	hurt []report.Party
	// says must be in some finding, and never in none.
	says, never []string
}

var (
	sound      = rightVerdict{status: report.StatusHealthy}
	deadWriter = rightVerdict{status: report.StatusAbandonedWrite, findings: []string{abandoned}, says: []string{"never committed", "hudi-sentinel repair"}}

	undecided, stalled = "undecided-write warning", "service-stalled warning"
	readersOnly        = []report.Party{report.Readers}
	writersOnly        = []report.Party{report.Writers}
	bothParties        = []report.Party{report.Readers, report.Writers}
)

var rightVerdicts = map[string]rightVerdict{
	"writers/all-indexes-v9":         sound,
	"writers/downgraded-v5":          sound,
	"writers/evolved-bucketed-v9":    sound,
	"writers/flink-cow-rebuilt-v9":   sound,
	"writers/flink-idle-killed-v6":   sound,
	"writers/flink-mor-killed-v6":    sound,
	"writers/odd-partition-names-v9": sound,
	"writers/partition-dropped-v9":   sound,
	"writers/streaming-mor-v9":       sound,
	"cases/copied-table":             sound,

	"writers/capped-clean-v9":           {status: report.StatusHealthy, says: []string{"of its size, that it no longer needs", "retention is 1 commits"}},
	"writers/rolled-back-by-listing-v6": {status: report.StatusHealthy, says: []string{"a name that Hudi ignores"}},

	"writers/failed-alter-v9":               deadWriter,
	"writers/first-write-failed-v9":         deadWriter,
	"writers/killed-before-first-marker-v6": deadWriter,
	"writers/killed-mor-served-markers-v6":  deadWriter,
	"writers/streamer-killed-v6":            deadWriter,
	"cases/record-index-build-died": {
		status: report.StatusAbandonedWrite, findings: []string{abandoned}, says: []string{"record_index", "each retry"}, never: []string{"roll it back"},
	},

	"writers/flink-append-killed-v9": {status: report.StatusDegraded, findings: []string{undecided}},
	"writers/flink-bucket-killed-v6": {status: report.StatusDegraded, findings: []string{stalled}},
	"writers/flink-bucket-killed-v9": {status: report.StatusDegraded, findings: []string{undecided, stalled}},
	"writers/flink-cow-killed-v9":    {status: report.StatusDegraded, findings: []string{undecided, stalled}},
	"writers/flink-mor-killed-v9": {
		status: report.StatusDegraded, findings: []string{undecided, stalled}, says: []string{"HoodieFlinkCompactor"}, never: []string{"HoodieCompactor"},
	},
	"cases/copied-with-pending-clean": {
		status: report.StatusDegraded, findings: []string{stalled}, says: []string{"s3://old-lake/ticks,", "Do not resume it"}, never: []string{"Run the cleaner"},
	},
	"cases/empty-rollback-plan": {
		status: report.StatusDegraded, findings: []string{undecided, "rollback-stalled warning", "corrupt-instant warning"},
		says: []string{"0.10.0 fails"}, never: []string{"works round", "Hudi drops", "hudi-sentinel repair"},
	},

	"cases/restore-stopped": {status: report.StatusDamaged, findings: []string{"rollback-stalled critical"}, hurt: bothParties},
	"cases/log-double-magic": {
		status: report.StatusDamaged, findings: []string{"corrupt-file critical", stalled}, hurt: bothParties, says: []string{"is torn", "which is corrupt"}, never: []string{"Run that plan"},
	},
	"cases/key-encoding-changed": {status: report.StatusDamaged, findings: []string{"layout-mismatch critical"}, says: []string{"two forms"}},
	"cases/stale-lock":           {status: report.StatusDamaged, findings: []string{"stale-lock critical"}, hurt: writersOnly},
	"cases/bucket-mixed-ids":     {status: report.StatusDamaged, findings: []string{"layout-mismatch critical"}, hurt: writersOnly},
	"writers/killed-holding-lock-v6": {
		status: report.StatusAbandonedWrite, findings: []string{abandoned, "stale-lock critical", "storage-bloat warning"}, hurt: writersOnly,
	},
	"cases/future-commit": {status: report.StatusDamaged, findings: []string{"clock-skew critical", abandoned}, hurt: writersOnly, says: []string{"days ahead"}},
	"cases/lost-update":   {status: report.StatusDamaged, findings: []string{"rows-lost critical"}, hurt: readersOnly, says: []string{"lost 10 rows", "still exist"}},
	"cases/compaction-write-errors": {
		status: report.StatusDamaged, findings: []string{"rows-lost critical", "write-errors critical", "corrupt-file critical"}, hurt: bothParties, says: []string{"lost 47 rows"},
	},
	"cases/lost-commit-among-orphans": {
		status: report.StatusDamaged, findings: []string{"missing-file critical", "orphan-files warning"}, hurt: readersOnly, never: []string{"hudi-sentinel sweep"},
	},
	"cases/four-byte-parquet-archived": {
		status: report.StatusDamaged, findings: []string{"orphan-files critical"}, hurt: readersOnly, says: []string{"too short to hold a row", "move that file"},
	},
	"writers/rolled-back-phantom-log-v6": {
		status: report.StatusDamaged, findings: []string{"metadata-drift critical"}, hurt: readersOnly,
		says: []string{"listed by a rollback", "Nothing was lost", "rebuild-metadata"}, never: []string{"put them back"},
	},
	"writers/phantom-log-broke-compaction-v6": {
		status: report.StatusDamaged, findings: []string{"missing-file critical", "metadata-drift critical", stalled}, hurt: bothParties,
		says: []string{"Nothing was lost", "empty file"}, never: []string{"Put the files back", "rebuild-metadata"},
	},
	"writers/flink-cow-recommitted-v9": {
		status: report.StatusDamaged, findings: []string{"metadata-drift critical", undecided}, hurt: readersOnly, says: []string{"later flush"},
	},
}

func TestRealWritersAndReportedCasesGetTheirRightVerdicts(t *testing.T) {
	for name, want := range rightVerdicts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tb := copyOf(t, folder.New(fixturetest.Packed(t, name, time.Time{})), name)
			r := tb.wait(8 * time.Hour).full()
			var findings []string
			for _, f := range r.Findings {
				if f.Severity != report.SeverityInfo {
					findings = append(findings, f.Code+" "+string(f.Severity))
				}
			}
			if r.Status != want.status || !slices.Equal(slices.Sorted(slices.Values(findings)), slices.Sorted(slices.Values(want.findings))) {
				t.Fatalf("got %s %q, want %s %q\n%+v", r.Status, findings, want.status, want.findings, r.Findings)
			}
			for party, answer := range map[report.Party]report.Answer{report.Readers: r.Readable, report.Writers: r.Writable} {
				equal(t, "the answer for "+string(party), answer, map[bool]report.Answer{true: report.AnswerNo, false: report.AnswerYes}[slices.Contains(want.hurt, party)])
			}
			for _, p := range r.Pending {
				equal(t, "a rollback of the "+string(p.Verdict)+" "+p.Instant+" is safe", p.RollbackSafe, p.Verdict == report.VerdictAbandoned)
			}
			for _, phrase := range want.says {
				equal(t, "some finding says "+phrase, strings.Contains(fmt.Sprint(r.Findings), phrase), true)
			}
			tb.neverAdvises(r, want.never...)
		})
	}
}
