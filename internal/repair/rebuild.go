package repair

import (
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// rebuild deletes the metadata table and builds the same indexes again.
type rebuild struct{}

func (rebuild) operation() Operation                    { return RebuildMetadata }
func (rebuild) noun() string                            { return "metadata rebuild" }
func (rebuild) targets() targets                        { return nil }
func (rebuild) leastContentsMB() float64                { return 0 }
func (rebuild) sequel() Sequel                          { return Sequel{Pages: true} }
func (rebuild) harm(*view, Clearance) string            { return "" }
func (rebuild) optIn(config.Settings) (string, bool)    { return "", false }
func (rebuild) due(report.Report, config.Settings) bool { return false }

func (rebuild) flags(config.Settings) (map[string]string, []string) { return nil, nil }

func (rebuild) approval(Clearance, config.Settings) string {
	return "Rebuilding a metadata table always needs approval."
}

func (rebuild) propose(plan *Plan, r report.Report, _ config.Settings) {
	plan.Reason = summarize(r, "A person asked for a new metadata table.", report.CodeMetadataDrift, report.CodeMetadataLag)
}

func (rebuild) guard(c *Clearance, v *view, _ Plan) *Refusal {
	r := v.report
	if len(r.Identity.MetadataIndexes) == 0 {
		return Refuse(RuleNotSafe, "The table declares no metadata table. A writer that enables one builds it.")
	}
	if len(v.data.Commits()) == 0 && r.Status == report.StatusDamaged {
		return Refuse(RuleDamaged, "The timeline has lost its commits, and the metadata table may be their only record. Put the timeline back first.")
	}
	if against := verdict.AgainstRebuild(r); against != nil {
		return (*Refusal)(against)
	}
	c.Evidence = []string{
		summarize(r, "The audit found no fault in the metadata table.", report.CodeMetadataDrift, report.CodeMetadataLag),
		"The job deletes the metadata table and builds these indexes again: " + strings.Join(r.Identity.MetadataIndexes, ", ") + ". Stop the writers first.",
	}
	return nil
}

func (rebuild) verify(v *view, c Clearance) (done, undone string) {
	old := slices.ContainsFunc(v.metadata.Instants, func(i timeline.Instant) bool { return !i.Modified().After(c.Before.MetadataWritten) })
	switch status := v.report.MetadataTableStatus; {
	case old:
		return "", "The old metadata table is still there."
	case status == nil || *status != report.MetadataHealthy:
		return "", "The new metadata table could not be shown to agree with storage."
	}
	return "The metadata table is new, has the same indexes, and agrees with storage.", ""
}
