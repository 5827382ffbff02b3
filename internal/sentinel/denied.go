package sentinel

import (
	"context"
	"errors"
	"slices"
	"strings"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// One revoked permission shows in the config, in discovery and in every table.
// It is announced once, by the tables, whose gates it shuts.

// Denied reports whether an audit failed for want of a permission.
func Denied(r report.Report) bool {
	return r.Failure != nil && r.Failure.Kind == report.FailureAccessDenied
}

// faultsOf returns a round's faults, without the denials that its known tables meet too.
func (s *Service) faultsOf(ctx context.Context, cfg *config.Config, problems []fleet.Problem, known []storage.Location, complete bool) []fault {
	own := slices.DeleteFunc(slices.Clone(problems), func(p fleet.Problem) bool {
		return errors.Is(p, storage.ErrAccessDenied) && s.allDenied(ctx, cfg, within(known, p.Place))
	})
	faults := []fault{missedPlaces(own, complete && len(own) == len(problems))}
	if !errors.Is(cfg.Mistake(), storage.ErrAccessDenied) || !s.allDenied(ctx, cfg, known) {
		faults = slices.Insert(faults, 0, brokenConfig(cfg, cfg.Mistake()))
	}
	return faults
}

func within(tables []storage.Location, place string) []storage.Location {
	return slices.DeleteFunc(slices.Clone(tables), func(table storage.Location) bool {
		return !strings.HasPrefix(table.String()+"/", strings.TrimSuffix(place, "/")+"/")
	})
}

// allDenied tries the first, the middle and the last of some tables. A denied audit costs one request.
func (s *Service) allDenied(ctx context.Context, cfg *config.Config, tables []storage.Location) bool {
	if len(tables) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	for _, i := range slices.Compact([]int{0, len(tables) / 2, len(tables) - 1}) {
		if !Denied(s.Audit(ctx, Job{Settings: cfg.For(tables[i]), Depth: report.DepthTimeline})) {
			return false
		}
	}
	return true
}

// Witnesses returns the neighbours of tables that were just denied for the first time. A busy
// table fails twice, and alerts, long before the schedule shows that the others fail too.
func (s *Service) Witnesses(ctx context.Context, cfg *config.Config, denied []storage.Location) (witnesses []storage.Location) {
	const eachSide = 2
	failures := func(table storage.Location) int {
		state, _ := s.Store.LoadAt(ctx, table, cfg.For(table).EndpointURL) // in doubt, none
		return state.Failures()
	}
	denied = slices.DeleteFunc(slices.Clone(denied), func(table storage.Location) bool { return failures(table) != 1 })
	if len(denied) == 0 {
		return nil
	}
	known, _, _ := s.known(ctx, cfg) // without witnesses, the table alerts by itself
	slices.SortFunc(known.Tables, func(a, b storage.Location) int { return strings.Compare(a.String(), b.String()) })
	for i, table := range known.Tables {
		if slices.Contains(denied, table) {
			witnesses = append(witnesses, known.Tables[max(0, i-eachSide):min(len(known.Tables), i+eachSide+1)]...)
		}
	}
	return slices.DeleteFunc(without(witnesses, denied), func(table storage.Location) bool { return failures(table) > 0 })
}
