package session

import (
	"context"
	"slices"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// SuggestTables adds to the report of a place with no table the tables that were
// perhaps meant: those below it, or the one that it is inside.
func (s *Session) SuggestTables(ctx context.Context, cfg *config.Config, place storage.Location, r *report.Report) {
	const mostShown = 10
	if r.Failure == nil || r.Failure.Kind != report.FailureNoTable {
		return
	}
	failure := *r.Failure
	below, above := s.Reader().Nearby(ctx, cfg, place)
	if slices.Contains(below, place) {
		below, failure.Remedy = nil, "This folder has a `.hoodie` with no hoodie.properties. If a writer is creating the table, audit it again in a minute."
	} else if len(below) > 0 {
		folder := render.QuoteLocation(place.String())
		failure.Remedy = "This folder holds tables. Audit one with `" + s.auditCommand("", below[0].String()) +
			"`, list them with `hudi-sentinel discover " + folder +
			"`, or audit them all with `HUDI_SENTINEL_DISCOVER=" + folder + " hudi-sentinel audit" + s.Carried + "`."
	} else if above != nil {
		failure.Remedy = "This folder is inside a table. Audit that with `" + s.auditCommand("", above.String()) + "`."
	}
	r.Failure = &failure
	for _, table := range below[:min(len(below), mostShown)] {
		r.Notes = append(r.Notes, "A table below it: "+table.String())
	}
}

// auditCommand is a showCommand that audits the table.
func (s *Session) auditCommand(_, location string) string {
	return "hudi-sentinel audit " + render.QuoteLocation(location) + s.Carried
}

// StatusCommand is a showCommand that shows the table's record.
func (s *Session) StatusCommand(name, _ string) string {
	return "hudi-sentinel status " + render.ShellQuote(name) + s.StoreFlags()
}
