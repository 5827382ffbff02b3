package render

import (
	"cmp"
	"slices"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// Unfinished gives a subject to a failure's message, which is an error's own words.
const Unfinished = "The audit could not finish: "

// Headline says in one sentence why a report has its status.
func Headline(r report.Report) string {
	lead, found := leadingCause(r)
	switch {
	case found:
		return lead.Summary
	case r.Failure != nil:
		return Unfinished + r.Failure.Message
	case r.Status != report.StatusHealthy:
		return "The report gives no cause."
	case r.Storage == nil && r.Depth == report.DepthTimeline:
		return "Nothing is wrong on the timeline. Data files were not listed."
	default:
		return "Nothing is wrong."
	}
}

// NextStep says what to do first about a report.
func NextStep(r report.Report) string {
	lead, found := leadingCause(r)
	switch {
	case found:
		return lead.Remedy
	case r.Failure != nil:
		return r.Failure.Remedy
	case r.Status != report.StatusHealthy:
		return "Audit the table again."
	}
	if len(r.Findings) > 0 {
		if best := slices.MaxFunc(r.Findings, func(a, b report.Finding) int { return cmp.Compare(a.Worth, b.Worth) }); best.Worth > 0 {
			return "Nothing is urgent. The advice worth most is that of " + best.Code + "."
		}
	}
	return "Nothing to do."
}

// leadingCause is the finding that decides the status. A failed audit outranks
// all but critical findings.
func leadingCause(r report.Report) (report.Finding, bool) {
	if r.Failure != nil && !slices.ContainsFunc(r.Findings, verdict.Grave) {
		return report.Finding{}, false
	}
	if incidents := verdict.Incidents(r.Findings); len(incidents) > 0 && incidents[0].Severity() != report.SeverityInfo {
		return incidents[0].Cause, true
	}
	return report.Finding{}, false
}
