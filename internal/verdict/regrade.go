package verdict

import (
	"cmp"

	"hudi-sentinel/internal/report"
)

// regrade gives a finding the severity that the user set for its code, or else its check's own.
// One that hurts someone is critical whatever was set.
func regrade(f *report.Finding, overrides map[string]report.Severity) {
	own := OwnSeverity(*f)
	f.Severity, f.DefaultSeverity = cmp.Or(overrides[f.Code], own), ""
	if len(f.Hurts) > 0 {
		f.Severity = report.SeverityCritical
	} else if f.Severity != own {
		f.DefaultSeverity = own
	}
}

// OwnSeverity is the severity that a finding's check gave it.
func OwnSeverity(f report.Finding) report.Severity { return cmp.Or(f.DefaultSeverity, f.Severity) }

// Grave reports whether a finding is critical, and would be without the setting severity.
func Grave(f report.Finding) bool {
	return f.Severity == report.SeverityCritical && OwnSeverity(f) == report.SeverityCritical
}

// AsFound returns the report as it reads without the setting severity. Repairs go by it.
func AsFound(r report.Report) report.Report {
	if len(r.SeverityOverrides) > 0 {
		r.SeverityOverrides = nil
		Conclude(&r)
	}
	return r
}
