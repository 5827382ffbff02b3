package check

import (
	"testing"

	"hudi-sentinel/internal/report"
)

func TestAMissingFileOfTheArchiveHoldsNoRepairBack(t *testing.T) {
	for severity, want := range map[report.Severity]bool{report.SeverityWarning: false, report.SeverityCritical: true} {
		f := Facts{standing: report.Report{Findings: []report.Finding{{Code: report.CodeMissingFile, Severity: severity}}}}
		if f.lacksData() != want {
			t.Errorf("a missing file that is %s: lacksData is %v", severity, !want)
		}
	}
}
