package health_test

import (
	"strings"
	"testing"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/health/healthtest"
	"hudi-sentinel/internal/report"
)

func TestGate(t *testing.T) {
	dead := healthtest.Finding(report.CodeAbandonedWrite, report.SeverityCritical)
	missing := healthtest.Finding(report.CodeMissingFile, report.SeverityCritical)
	missing.Hurts = []report.Party{report.Readers}
	fresh := ok(full, 0, dead)
	fresh.Report.Fresh = report.AnswerYes
	unfinished := ok(full, 0)
	unfinished.Report.Failure = &report.Failure{Kind: report.FailureTimeLimit}
	require := func(questions ...health.Question) health.Requirements { return health.Requirements{Answers: questions} }

	for name, c := range map[string]struct {
		audit health.Audit
		need  health.Requirements
		now   int
		shut  string
	}{
		"healthy":                  {audit: ok(full, 0), now: 44},
		"a warning":                {audit: ok(full, 0, healthtest.Finding(report.CodeStorageBloat, report.SeverityWarning))},
		"expired":                  {audit: ok(full, 0), now: 45, shut: "expired at 2026-03-07T12:45:00Z"},
		"expired and readable":     {audit: ok(full, 0), need: require(health.Readable), now: 45, shut: "expired"},
		"dated tomorrow":           {audit: ok(full, 24*60), shut: "clock"},
		"critical":                 {audit: ok(full, 0, dead), shut: "CRITICAL_INFLIGHT_CORRUPTION (abandoned-write)"},
		"critical, not to readers": {audit: fresh, need: require(health.Readable, health.Fresh)},
		"unreadable":               {audit: ok(full, 0, missing), need: require(health.Readable), shut: "not readable (missing-file)"},
		"unreadable, writable":     {audit: ok(full, 0, missing), need: require(health.Writable)},
		"never listed":             {audit: ok(timeline, 0), need: require(health.Readable), shut: "no full audit has finished"},
		"freshness is not set up":  {audit: ok(full, 0), need: require(health.Fresh), shut: "max_staleness_hours"},
		"failed":                   {audit: failed(full, 0), shut: "unreadable"},
		"failed with a yes":        {audit: unfinished, need: require(health.Writable), shut: "time-limit"},
		"audited after":            {audit: ok(full, 1), need: health.Requirements{AuditedAfter: minute(0)}, now: 2},
		"audited, but not in full": {audit: ok(timeline, 1), need: health.Requirements{AuditedAfter: minute(0), Full: true}, now: 2, shut: "no full audit has finished"},
		"audited in full":          {audit: ok(full, 1), need: health.Requirements{AuditedAfter: minute(0), Full: true}, now: 2},
		"two conditions fail":      {audit: ok(full, 0, dead), need: health.Requirements{AuditedAfter: minute(1)}, now: 2, shut: "; no audit has finished"},
		"audited just then":        {audit: ok(full, 1), need: health.Requirements{AuditedAfter: minute(1)}, now: 2, shut: "started after"},
	} {
		err := health.Gate(stateAfter(c.audit).Record(), c.need, minute(c.now))
		if (err == nil) != (c.shut == "") || err != nil && !strings.Contains(err.Error(), c.shut) {
			t.Errorf("%s: got %v, want %q", name, err, c.shut)
		}
	}
	overtaken := stateAfter(ok(full, 0), ok(timeline, 2)).Record()
	if err := health.Gate(overtaken, health.Requirements{AuditedAfter: minute(1), Full: true}, minute(3)); err == nil || !strings.Contains(err.Error(), "the last full one at 2026-03-07T12:00:00Z") {
		t.Errorf("a timeline audit stands in for a full one: %v", err)
	}
	if health.Gate(health.Record{}, health.Requirements{}, minute(0)) == nil {
		t.Error("an empty record opens the gate")
	}
}
