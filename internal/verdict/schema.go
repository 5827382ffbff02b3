package verdict

import (
	"cmp"
	"slices"

	"hudi-sentinel/internal/report"
)

// mergeSchema gives a newer timeline audit's schema the full audit's word on which changes left
// files unreadable. On a busy table every full audit is overtaken, so the timeline's may predate that word.
func mergeSchema(timeline, full *report.Schema) *report.Schema {
	if timeline == nil || full == nil {
		return cmp.Or(timeline, full)
	}
	critical := func(c report.SchemaChange) bool { return c.Severity == report.SeverityCritical }
	merged := *timeline
	merged.Changes = nil
	for _, change := range timeline.Changes {
		switch at := slices.IndexFunc(full.Changes, change.Same); {
		case at >= 0:
			merged.Changes = append(merged.Changes, full.Changes[at])
		case change.Instant > full.Instant || !critical(change) && !change.Unverified:
			merged.Changes = append(merged.Changes, change)
		}
	}
	for _, change := range full.Changes {
		if critical(change) && !slices.ContainsFunc(merged.Changes, change.Same) {
			merged.Changes = append(merged.Changes, change)
		}
	}
	merged.Changes = report.WorstChanges(merged.Changes, report.MaxSchemaChanges)
	return &merged
}
