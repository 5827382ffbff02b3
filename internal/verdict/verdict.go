// Package verdict turns findings into a status, answers and incidents. It is
// pure, and knows nothing of Hudi's files.
package verdict

import (
	"slices"

	"hudi-sentinel/internal/report"
)

// Conclude derives a report's status, severity, action and answers from its
// findings and failure, and puts the findings in order. An answer is no only
// for a finding that hurts someone, and such a finding is always critical.
func Conclude(r *report.Report) {
	r.Findings = ordered(r.Findings, r.SeverityOverrides)
	r.Status, r.Severity, r.RemediationAction = status(r)
	skipped := r.Depth == report.DepthFull && r.MetadataTableStatus != nil && *r.MetadataTableStatus == report.MetadataUnverified
	r.Readable = answer(r, report.Readers, r.Storage != nil && !skipped && !restoring(r.Pending))
	r.Writable = answer(r, report.Writers, !restoring(r.Pending))
	if r.Failure != nil && r.Fresh != report.AnswerNo {
		r.Fresh = report.AnswerUnknown
	}
}

func status(r *report.Report) (report.Status, report.Severity, report.Action) {
	var damaged, abandoned, raised, uncleaned, degraded bool
	for _, incident := range Incidents(r.Findings) {
		grave := incident.isGrave()
		damaged, abandoned = damaged || grave && incident.isDamage(), abandoned || grave
		raised = raised || incident.Severity() == report.SeverityCritical
		for _, finding := range incident.Findings() {
			if finding.Severity != report.SeverityInfo {
				degraded = true
				// No cleaner removes orphans.
				bloated := finding.Code == report.CodeStorageBloat && finding.CausedBy != report.CodeOrphanFiles
				uncleaned = uncleaned || (bloated || finding.Code == report.CodeCleanOverdue) && OwnSeverity(finding) == report.SeverityWarning
			}
		}
	}
	switch {
	case damaged:
		return report.StatusDamaged, report.SeverityCritical, report.ActionInvestigate
	case abandoned && slices.ContainsFunc(r.Pending, func(p report.Pending) bool { return p.OnceCompleted }):
		return report.StatusAbandonedWrite, report.SeverityCritical, report.ActionInvestigate
	case abandoned:
		return report.StatusAbandonedWrite, report.SeverityCritical, report.ActionRollback
	case r.Failure != nil:
		return report.StatusUnknown, report.SeverityUnknown, report.ActionInvestigate
	case raised:
		return report.StatusRaised, report.SeverityCritical, report.ActionInvestigate
	case uncleaned:
		return report.StatusCleanOverdue, report.SeverityWarning, report.ActionClean
	case degraded:
		return report.StatusDegraded, report.SeverityWarning, report.ActionInvestigate
	default:
		return report.StatusHealthy, report.SeverityOK, report.ActionNone
	}
}

// answer is yes only if the audit looked at everything that could make it no.
func answer(r *report.Report, party report.Party, looked bool) report.Answer {
	for _, finding := range r.Findings {
		if slices.Contains(finding.Hurts, party) {
			return report.AnswerNo
		}
	}
	if r.Failure != nil || !looked {
		return report.AnswerUnknown
	}
	return report.AnswerYes
}

func restoring(pending []report.Pending) bool {
	return slices.ContainsFunc(pending, func(p report.Pending) bool { return p.Action == "restore" })
}

// ordered lists the incidents' findings. It grades each, and
// drops a cause that is not among them.
func ordered(findings []report.Finding, overrides map[string]report.Severity) []report.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		regrade(&findings[i], overrides)
		if worstOf(findings, findings[i].CausedBy) < 0 {
			findings[i].CausedBy = ""
		}
	}
	sorted := []report.Finding{}
	for _, incident := range Incidents(findings) {
		sorted = append(sorted, incident.Findings()...)
	}
	return sorted
}
