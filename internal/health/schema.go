package health

import (
	"cmp"
	"fmt"
	"slices"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// maxEntryChanges keeps an entry of the history near one write unit.
const maxEntryChanges = 4

// isRecentChange is true of the finding that ends after a day. Unreadable files cannot be accepted.
func isRecentChange(f report.Finding) bool {
	return f.Code == report.CodeSchemaChanged && len(f.Hurts) == 0 && len(f.Instants) > 0
}

// acceptSchema ends the finding about recent changes, and returns it.
func (s *State) acceptSchema(code string) []report.Finding {
	at := slices.IndexFunc(s.Merged.Findings, isRecentChange)
	if at < 0 || code != "" && code != report.CodeSchemaChanged || s.Merged.Findings[at].Severity == report.SeverityInfo {
		return nil
	}
	s.SchemaAccepted = max(s.SchemaAccepted, slices.Max(s.Merged.Findings[at].Instants))
	return []report.Finding{s.Merged.Findings[at]}
}

// withoutAccepted drops that finding from an audit that began before the acceptance, and tells the next audit of it.
func (s *State) withoutAccepted(r *report.Report) {
	if s.SchemaAccepted == "" || r.Schema == nil {
		return
	}
	r.Schema = new(*r.Schema)
	r.Schema.Accepted = s.SchemaAccepted
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool {
		return isRecentChange(f) && slices.Max(f.Instants) <= s.SchemaAccepted
	})
	verdict.Conclude(r)
}

// newSchemaChanges words, worst first, the changes of the commits that came between two verdicts.
func newSchemaChanges(before, after *report.Schema) (lines []string) {
	if after == nil {
		return nil
	}
	changes := slices.DeleteFunc(slices.Clone(after.Changes), func(c report.SchemaChange) bool { return before != nil && c.Instant <= before.Instant })
	slices.SortStableFunc(changes, func(a, b report.SchemaChange) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	for _, change := range first(changes, maxEntryChanges) {
		lines = append(lines, clip(fmt.Sprintf("commit %s %s", change.Instant, change), maxEntrySummary/2))
	}
	if more := len(changes) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("%d more", more))
	}
	return lines
}

// schema keeps what the next audit needs to carry on, even where it has no room for the columns.
func (c cut) schema(whole *report.Schema) *report.Schema {
	if whole == nil {
		return nil
	}
	s := *whole
	s.Instant, s.Accepted = c.line(s.Instant), c.line(s.Accepted)
	if c.samples <= 1 {
		s.Columns = map[string]string{}
	}
	s.Changes = mapped(report.WorstChanges(s.Changes, c.instants/2), func(change report.SchemaChange) report.SchemaChange {
		change.Column, change.Was, change.From, change.To = c.line(change.Column), c.line(change.Was), c.line(change.From), c.line(change.To)
		return change
	})
	return &s
}
