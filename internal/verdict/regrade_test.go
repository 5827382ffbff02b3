package verdict_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

func TestTheSettingSeverity(t *testing.T) {
	const info, warning, critical = report.SeverityInfo, report.SeverityWarning, report.SeverityCritical
	type all = []report.Finding
	var (
		stale, dead = finding(report.CodeStaleTable, warning, ""), finding(report.CodeAbandonedWrite, critical, "")
		lateFeed    = finding(report.CodeStaleTable, warning, report.CodeAbandonedWrite)
		unreadable  = report.Finding{Code: report.CodeMissingFile, Severity: critical, Hurts: []report.Party{report.Readers}}
	)
	for name, c := range map[string]struct {
		findings all // the first one's code is set
		to       report.Severity
		failed   bool
		want     report.Status
		lead     string
	}{
		"a dead feed pages":              {findings: all{stale}, to: critical, want: report.StatusRaised},
		"and is no damage":               {findings: all{stale, dead}, to: critical, want: report.StatusAbandonedWrite, lead: dead.Code},
		"nor is it as an effect":         {findings: all{lateFeed, dead}, to: critical, want: report.StatusAbandonedWrite, lead: dead.Code},
		"it hides no failure":            {findings: all{stale}, to: critical, failed: true, want: report.StatusUnknown},
		"a warning is lowered":           {findings: all{stale}, to: info, want: report.StatusHealthy},
		"which hides no failure either":  {findings: all{stale}, to: info, failed: true, want: report.StatusUnknown},
		"a dead write is lowered":        {findings: all{dead}, to: warning, want: report.StatusDegraded},
		"an unreadable table is not":     {findings: all{unreadable}, to: info, want: report.StatusDamaged},
		"raised info calls for no clean": {findings: all{finding(report.CodeStorageBloat, info, "")}, to: warning, want: report.StatusDegraded},
	} {
		t.Run(name, func(t *testing.T) {
			plain := report.Report{Findings: c.findings}
			if c.failed {
				plain.Failure = &report.Failure{Kind: report.FailureTimeLimit}
			}
			set := plain
			set.SeverityOverrides = map[string]report.Severity{c.findings[0].Code: c.to}
			verdict.Conclude(&plain)
			verdict.Conclude(&set)
			verdict.Conclude(&set)
			if set.Status != c.want || set.Readable != plain.Readable || c.lead != "" && set.Findings[0].Code != c.lead {
				t.Errorf("%s, readable %s: %+v", set.Status, set.Readable, set.Findings)
			}
			if diff := cmp.Diff(plain, verdict.AsFound(set)); diff != "" {
				t.Errorf("repairs would see another report:\n%s", diff)
			}
		})
	}
}
