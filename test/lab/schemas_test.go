package lab

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"hudi-sentinel/internal/audit"
	"hudi-sentinel/internal/report"
)

type queries struct {
	At                  float64  // in epoch seconds
	Columns, Unreadable []string // as Spark has them
}

func TestCriticalColumnsAreThoseThatSparkFailsOn(t *testing.T) {
	eachSnapshot(t, "schemas", func(t *testing.T, dir string, want queries) {
		r := audit.Run(t.Context(), request(dir, time.Unix(int64(want.At), 0)))
		expectNoAlarm(t, r, report.CodeSchemaChanged)
		got := queries{At: want.At}
		for path := range r.Schema.Columns {
			if !strings.Contains(path, ".") {
				got.Columns = append(got.Columns, path)
			}
		}
		for _, change := range r.Schema.Changes {
			outer, _, _ := strings.Cut(change.Column, ".")
			if change.Severity == report.SeverityCritical && !slices.Contains(got.Unreadable, outer) {
				got.Unreadable = append(got.Unreadable, outer)
			}
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
			t.Errorf("(-Spark +audit):\n%s", diff)
		}
		if (r.Readable == report.AnswerYes) != (len(want.Unreadable) == 0) {
			t.Errorf("readable is %s", r.Readable)
		}
	})
}
