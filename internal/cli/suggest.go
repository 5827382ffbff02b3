package cli

import (
	"context"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// Bounds on the search behind a hint.
const (
	suggestTime   = 5 * time.Second
	suggestDepth  = 4
	suggestTables = 10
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
	if r.Failure == nil || r.Failure.Kind != report.FailureNoTable {
		return
	}
	if remedy, below := a.nearMiss(ctx, cfg, place); remedy != "" {
		r.Failure = &report.Failure{Kind: r.Failure.Kind, Message: r.Failure.Message, Remedy: remedy}
		for _, table := range below[:min(len(below), suggestTables)] {
			r.Notes = append(r.Notes, "A table below it: "+table.String())
		}
	}
}

// nearMiss says what to do about a place above or inside tables, or else nothing.
func (a *app) nearMiss(ctx context.Context, cfg *config.Config, place storage.Location) (remedy string, below []storage.Location) {
	ctx, cancel := context.WithTimeout(ctx, suggestTime)
	defer cancel()
	if below = a.tablesBelow(ctx, cfg, place); len(below) > 0 {
		folder := render.QuoteLocation(place.String())
		return "This folder holds tables. Audit one with `" + a.auditCommand("", below[0].String()) +
			"`, list them with `hudi-sentinel discover " + folder +
			"`, or audit them all with `HUDI_SENTINEL_DISCOVER=" + folder + " hudi-sentinel audit" + a.carried + "`.", below
	}
	if above, ok := a.tableAbove(ctx, cfg, place); ok {
		return "This folder is inside a table. Audit that with `" + a.auditCommand("", above.String()) + "`.", nil
	}
	return "", nil
}

// isSlip reports whether a typed location is best left without a record, which
// would read UNKNOWN until someone retired it. In DynamoDB that is any place with
// no table, since a stack's schedule would take up the record and alert.
func (a *app) isSlip(ctx context.Context, records *health.Store, cfg *config.Config, place storage.Location) bool {
	if cfg.Lists(place) {
		return false
	}
	if state, err := records.LoadAt(ctx, place, cfg.For(place).EndpointURL); err != nil || state.Exists() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*suggestTime)
	defer cancel()
	if found, err := a.holdsTable(ctx, cfg, place); found || err != nil {
		return false
	}
	if a.target.remote() {
		return true
	}
	remedy, _ := a.nearMiss(ctx, cfg, place)
	return remedy != ""
}

func (a *app) holdsTable(ctx context.Context, cfg *config.Config, place storage.Location) (bool, error) {
	store, err := a.drivers.read.Open(ctx, cfg.For(place))
	if err != nil {
		return false, err
	}
	return fleet.HasTimeline(ctx, store)
}

func (a *app) tablesBelow(ctx context.Context, cfg *config.Config, place storage.Location) []storage.Location {
	store, err := a.drivers.read.Open(ctx, cfg.For(place))
	if err != nil {
		return nil
	}
	return fleet.Discover(ctx, store, config.Discovery{Root: place, MaxDepth: suggestDepth}).Tables
}

func (a *app) tableAbove(ctx context.Context, cfg *config.Config, place storage.Location) (storage.Location, bool) {
	for range suggestDepth {
		if place.Parent() == place {
			break
		}
		place = place.Parent()
		if found, _ := a.holdsTable(ctx, cfg, place); found { // an unreadable parent is no hint
			return place, true
		}
	}
	return storage.Location{}, false
}
