package handler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

const (
	// quickSearchFolders bounds the timeline schedule's search, which runs often.
	quickSearchFolders = 200
	searchTimeout      = 10 * time.Minute
)

// Scheduled is the answer to the schedule, for a person who invokes it.
type Scheduled struct {
	Schedule report.Depth `json:"schedule"`
	Tables   int          `json:"tables"`
	Problems []string     `json:"problems"`
}

// schedule queues an audit of every table. It audits none itself, so no table
// delays another. Tables that are already known do not wait for the search.
func (h *Handler) schedule(ctx context.Context, depth report.Depth) (Scheduled, error) {
	cfg, err := h.deps.Config(ctx)
	if err != nil {
		return Scheduled{}, errors.Join(err, h.announce(ctx, brokenConfig(err)))
	}
	out := fanOut{send: h.deps.Send, depth: depth, asked: h.deps.Now(), queued: map[storage.Location]bool{}}
	known, storeErr := h.known(ctx, cfg)
	out.queue(ctx, known.Tables)
	found := h.search(ctx, cfg, depth, known.Tables)
	out.queue(ctx, found.Tables)

	problems := slices.Concat(found.Problems, known.Problems)
	result := Scheduled{depth, len(out.queued), []string{}}
	for _, problem := range problems {
		result.Problems = append(result.Problems, problem.Error())
	}
	result.Problems = sample(result.Problems)
	complete := depth == report.DepthFull && storeErr == nil
	err = errors.Join(storeErr, out.err, h.announce(ctx, brokenConfig(nil), missedPlaces(problems, complete)),
		h.pipeline.AnnounceRetired(ctx, requestID(ctx)))
	h.log.InfoContext(ctx, "schedule", "request_id", requestID(ctx), "depth", depth, "tables", result.Tables, "problems", result.Problems)
	if err != nil {
		return result, err
	}
	return result, render.ScheduleEMF(h.deps.Output, h.deps.Deployment.StackName, result.Tables, h.deps.Now())
}

// known returns the tables that are listed or have a record. Those with only a
// record are the ones that events made known, and the ones that have disappeared.
func (h *Handler) known(ctx context.Context, cfg *config.Config) (fleet.Found, error) {
	var known fleet.Found
	for _, listed := range cfg.Tables() {
		if h.scope.Check(listed.Location) == nil { // the search reports the others
			known.Tables = append(known.Tables, listed.Location)
		}
	}
	stored, err := h.store.Tables(ctx)
	for _, record := range stored {
		table, err := health.LocationOf(record.Location)
		// A folder's record comes from the command line, which keeps it current itself.
		if err != nil || table.IsLocal() || cfg.Lists(table) || cfg.Excluded(table) {
			continue
		}
		if err := h.scope.Check(table); err != nil {
			known.Problems = append(known.Problems, fleet.Problem{Place: record.Location, Err: fmt.Errorf("it has a record, and is %w", err)})
			continue
		}
		known.Tables = append(known.Tables, table)
	}
	return known, err
}

// search discovers tables, and stops in time to queue what it has found. Only
// the full schedule searches everything and takes nothing on trust.
func (h *Handler) search(ctx context.Context, cfg *config.Config, depth report.Depth, known []storage.Location) fleet.Found {
	ctx, cancel := context.WithTimeout(ctx, min(searchTimeout, 3*share(ctx, 4, searchTimeout)))
	defer cancel()
	finder := fleet.Finder{Open: h.open, Catalog: h.deps.Catalog, Allow: h.scope.Check}
	if depth == report.DepthFull {
		return finder.Find(ctx, cfg)
	}
	finder.Known, finder.MaxFolders = known, quickSearchFolders
	found := finder.Find(ctx, cfg)
	found.Problems = slices.DeleteFunc(found.Problems, func(p fleet.Problem) bool {
		return errors.Is(p, fleet.ErrTooManyFolders) || errors.Is(p, fleet.ErrTooManyFiles)
	})
	return found
}

// fanOut queues each table once.
type fanOut struct {
	send   func(context.Context, []string) error
	depth  report.Depth
	asked  time.Time
	queued map[storage.Location]bool
	err    error
}

func (f *fanOut) queue(ctx context.Context, tables []storage.Location) {
	var bodies []string
	for _, table := range tables {
		if !f.queued[table] {
			f.queued[table] = true
			// With the time in it, one audit answers all that a backlog holds for the table.
			bodies = append(bodies, trigger.Encode(table, f.depth, f.asked))
		}
	}
	if len(bodies) > 0 {
		f.err = errors.Join(f.err, f.send(ctx, bodies))
	}
}
