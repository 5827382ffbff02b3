package cli

import (
	"context"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// didYouMean ends a message with the known word that is nearest to a misspelt one.
func didYouMean(typed string, known []string) string {
	if nearest := config.Nearest(typed, known); nearest != "" && nearest != typed {
		return "; did you mean " + nearest + "?"
	}
	return ""
}

// suggestTables adds to the report of a place with no table the tables that were
// perhaps meant: those below it, or the one that it is inside.
func (a *app) suggestTables(ctx context.Context, cfg *config.Config, place storage.Location, r *report.Report) {
	const mostShown = 10
	if r.Failure == nil || r.Failure.Kind != report.FailureNoTable {
		return
	}
	failure := *r.Failure
	below, above := a.reader().Nearby(ctx, cfg, place)
	if len(below) > 0 {
		folder := render.QuoteLocation(place.String())
		failure.Remedy = "This folder holds tables. Audit one with `" + a.auditCommand("", below[0].String()) +
			"`, list them with `hudi-sentinel discover " + folder +
			"`, or audit them all with `HUDI_SENTINEL_DISCOVER=" + folder + " hudi-sentinel audit" + a.carried + "`."
	} else if above != nil {
		failure.Remedy = "This folder is inside a table. Audit that with `" + a.auditCommand("", above.String()) + "`."
	}
	r.Failure = &failure
	for _, table := range below[:min(len(below), mostShown)] {
		r.Notes = append(r.Notes, "A table below it: "+table.String())
	}
}
