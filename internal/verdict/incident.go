package verdict

import (
	"cmp"
	"slices"

	"hudi-sentinel/internal/report"
)

// Incident is a cause with the findings that follow from it, worst first.
type Incident struct {
	Cause   report.Finding
	Effects []report.Finding
}

// Findings returns the cause and then its effects.
func (i Incident) Findings() []report.Finding {
	return append([]report.Finding{i.Cause}, i.Effects...)
}

// Severity is the worst of the cause and its effects.
func (i Incident) Severity() report.Severity {
	return slices.MinFunc(i.Findings(), worstFirst).Severity
}

func (i Incident) isGrave() bool { return slices.ContainsFunc(i.Findings(), Grave) }

// isDamage is false for all that an abandoned write explains, which a rollback mends.
func (i Incident) isDamage() bool { return i.Cause.Code != report.CodeAbandonedWrite }

// Incidents groups findings under their root causes, worst first. Every finding
// appears once: one whose cause is not among them stands alone.
func Incidents(findings []report.Finding) []Incident {
	var incidents []Incident
	for root, cause := range findings {
		if rootOf(findings, root) != root {
			continue
		}
		incident := Incident{Cause: cause}
		for i, effect := range findings {
			if i != root && effect.CausedBy != "" && rootOf(findings, i) == root {
				incident.Effects = append(incident.Effects, effect)
			}
		}
		slices.SortStableFunc(incident.Effects, worstFirst)
		incidents = append(incidents, incident)
	}
	// Damage leads over an abandoned write, and both over what was raised, as in the status.
	weight := func(i Incident) int {
		switch rank := 3 * i.Severity().Rank(); {
		case i.Severity() == report.SeverityCritical && !i.isGrave():
			return rank
		case i.isDamage():
			return rank + 2
		default:
			return rank + 1
		}
	}
	slices.SortStableFunc(incidents, func(a, b Incident) int { return cmp.Compare(weight(b), weight(a)) })
	return incidents
}

func worstFirst(a, b report.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) }

// rootOf follows caused_by to its end. Findings that blame each other are each their own root.
func rootOf(findings []report.Finding, start int) int {
	at := start
	for range findings {
		cause := worstOf(findings, findings[at].CausedBy)
		if cause < 0 {
			return at
		}
		at = cause
	}
	return start
}

// worstOf returns the position of a code's worst finding, or -1. Among equals it
// prefers one with no cause, and then the first.
func worstOf(findings []report.Finding, code string) int {
	worst := -1
	for i, finding := range findings {
		if finding.Code == code && (worst < 0 || cmp.Or(worstFirst(finding, findings[worst]), cmp.Compare(finding.CausedBy, findings[worst].CausedBy)) < 0) {
			worst = i
		}
	}
	return worst
}
