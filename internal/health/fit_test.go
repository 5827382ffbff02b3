package health_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

func TestFitLeavesAnOrdinaryReportAlone(t *testing.T) {
	r := ok(full, 0, healthtest.Finding(report.CodeAbandonedWrite, report.SeverityCritical, "1")).Report
	if diff := cmp.Diff(r, health.Fit(r, health.MaxReportBytes)); diff != "" {
		t.Error(diff)
	}
}

func TestFitMeetsItsLimitWithoutTouchingTheOriginal(t *testing.T) {
	whole := healthtest.Huge(orders, full, minute(0)).Report
	for _, limit := range []int{health.MaxReportBytes, 6 << 10} {
		data, err := json.Marshal(health.Fit(whole, limit))
		if err != nil || len(data) > limit {
			t.Errorf("%d bytes for a limit of %d: %v", len(data), limit, err)
		}
	}
	if !cmp.Equal(whole, healthtest.Huge(orders, full, minute(0)).Report) {
		t.Error("Fit changed its argument")
	}
}

func TestAFloodOfOneSortHidesNoOther(t *testing.T) {
	r := ok(full, 0).Report
	for i := range 5000 {
		r.Findings = append(r.Findings, healthtest.Finding(report.CodeAbandonedWrite, report.SeverityCritical, fmt.Sprint(i)))
		r.Pending = append(r.Pending, report.Pending{Instant: fmt.Sprint(i), Verdict: report.VerdictAbandoned})
	}
	r.Findings = append(r.Findings, healthtest.Finding(report.CodeMissingFile, report.SeverityCritical))
	r.Pending = append(r.Pending, report.Pending{Instant: "alive", Verdict: report.VerdictActive})

	fitted := health.Fit(r, health.MaxReportBytes)
	verdict.Conclude(&fitted)
	if fitted.Status != report.StatusDamaged || !slices.ContainsFunc(fitted.Pending, func(p report.Pending) bool { return p.Instant == "alive" }) {
		t.Errorf("%s with %d pending", fitted.Status, len(fitted.Pending))
	}
	want := "Shortened to fit the store: it keeps 60 of 5001 findings, 50 of 5001 pending instants, 20 of each sample and 2000 bytes of each text. `hudi-sentinel audit` shows everything."
	if !slices.Equal(fitted.Notes, []string{want}) {
		t.Errorf("notes: %q", fitted.Notes)
	}
}
