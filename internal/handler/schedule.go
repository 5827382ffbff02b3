package handler

import (
	"context"
	"errors"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

// Scheduled is the answer to the schedule, for a person who invokes it.
type Scheduled struct {
	Schedule report.Depth `json:"schedule"`
	Tables   int          `json:"tables"`
	Problems []string     `json:"problems"`
	// Notes say what the config has wrong or leaves out, and what could not be checked.
	Notes []string `json:"notes"`
}

// schedule queues an audit of every table. It audits none itself, so no table
// delays another.
func (h *Handler) schedule(ctx context.Context, depth report.Depth) (Scheduled, error) {
	round := sentinel.Round{RequestID: requestID(ctx), Quick: depth != report.DepthFull}
	h.kept.Store(nil) // two functions may have kept two configs in the wrong order
	cfg, err := h.config(ctx)
	if err != nil {
		return Scheduled{}, errors.Join(err, h.service.AnnounceBrokenConfig(ctx, round, err))
	}
	// With the time in it, one audit answers all that a backlog holds for a table.
	asked := h.deps.Now()
	var sendErr error
	round.Take = func(tables []storage.Location) {
		bodies := make([]string, len(tables))
		for i, table := range tables {
			bodies[i] = trigger.Encode(table, depth, asked)
		}
		sendErr = errors.Join(sendErr, h.deps.Send(ctx, bodies))
	}
	notes := []string{}
	round.Note = func(note string) { notes = append(notes, note) }
	roster, err := h.service.Roster(ctx, cfg, round)
	if err == nil { // else the roster may lack tables, and the round is repeated
		// A digest that fails waits for the next round. Failing this one would repeat every audit.
		if err := h.service.SendDigests(ctx, round, settingsOf(cfg, roster)); err != nil {
			round.Note(err.Error())
		}
	}
	result := Scheduled{depth, len(roster.Tables), sentinel.ProblemLines(roster.Problems), notes}
	if cfg.Mistake() != nil {
		result.Notes = append(result.Notes, cfg.Mistake().Error(), cfg.Meanwhile())
	}
	if unsearched := cfg.Unsearched(h.deps.Deployment.Scope); unsearched != "" {
		result.Notes = append(result.Notes, unsearched, config.SearchAgain)
	}
	h.log.InfoContext(ctx, "schedule", "request_id", round.RequestID, "depth", depth, "tables", result.Tables, "problems", result.Problems, "notes", result.Notes)
	if err := errors.Join(err, sendErr); err != nil {
		return result, err
	}
	return result, render.ScheduleEMF(h.deps.Output, h.deps.Deployment.StackName, result.Tables, h.deps.Now())
}

func settingsOf(cfg *config.Config, roster fleet.Found) []config.Settings {
	cfg = cfg.WithCatalog(roster.Entries)
	tables := make([]config.Settings, len(roster.Tables))
	for i, table := range roster.Tables {
		tables[i] = cfg.For(table)
	}
	return tables
}
