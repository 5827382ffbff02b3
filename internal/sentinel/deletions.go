package sentinel

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/hudi/removal"
	"hudi-sentinel/internal/storage"
)

// rootsLifetime is how long a new table's deletions may pass unnoticed. Its first full audit covers them.
const rootsLifetime = 5 * time.Minute

// roots remembers where the known tables are, since a data file's key does not say.
type roots struct {
	mu     sync.Mutex
	read   time.Time
	tables map[storage.Location]bool
}

// KnownTables returns the set of tables that are listed or have a record, as of a few minutes ago.
func (s *Service) KnownTables(ctx context.Context, cfg *config.Config) (map[storage.Location]bool, error) {
	s.roots.mu.Lock()
	defer s.roots.mu.Unlock()
	if now := s.now(); len(s.roots.tables) == 0 || now.Sub(s.roots.read) >= rootsLifetime {
		known, _, err := s.known(ctx, cfg)
		if err != nil {
			return nil, err
		}
		s.roots.read, s.roots.tables = now, map[storage.Location]bool{}
		for _, table := range known.Tables {
			s.roots.tables[table] = true
		}
	}
	return s.roots.tables, nil
}

// ReviewDeletions stores one of a table's deletions if Hudi did not make it, and reports
// whether the table is then due a timeline audit, which will ask for the full one.
func (s *Service) ReviewDeletions(ctx context.Context, settings config.Settings, deletions []health.Deletion) (due bool, err error) {
	at := slices.IndexFunc(deletions, func(d health.Deletion) bool { return d.Lifecycle })
	if at < 0 {
		if at = s.findUnexplained(ctx, settings, deletions); at < 0 {
			return false, nil
		}
	}
	// Only an audit that began after the last of them has seen them all.
	deletion := deletions[at]
	for _, other := range deletions {
		if !deletion.At.IsZero() && (other.At.IsZero() || other.At.After(deletion.At)) {
			deletion.At = other.At
		}
	}
	ctx, cancel := bookkeeping(ctx)
	defer cancel()
	state, err := s.Store.LoadAt(ctx, settings.Location, settings.EndpointURL)
	if err != nil {
		return false, err
	}
	now := s.now().UTC()
	_, err = s.Store.Update(ctx, state.Location, now, func(state *health.State) (bool, error) {
		due = state.Retired == nil && state.NoteDeletion(deletion, s.Schedule, now)
		return state.Retired == nil, nil
	})
	if errors.Is(err, health.ErrNoRecord) {
		return true, nil // its first audit asks for a full one anyway
	}
	return due, err
}

// findUnexplained returns the first deletion if it cannot tell: the audit will say what is wrong.
func (s *Service) findUnexplained(ctx context.Context, settings config.Settings, deletions []health.Deletion) (at int) {
	keys := make([]string, len(deletions))
	for i, deletion := range deletions {
		keys[i] = deletion.Key
	}
	first := slices.MinFunc(deletions, func(a, b health.Deletion) int { return a.At.Compare(b.At) })
	_ = s.survive(ctx, Job{Settings: settings}, func() {
		store, err := s.Open(ctx, settings)
		if err != nil {
			return
		}
		if key, err := removal.Unexplained(ctx, store, s.Cache.For(settings.EndpointURL+" "+settings.Location.String()), keys, first.At); err == nil {
			at = slices.Index(keys, key)
		}
	})
	return at
}

// deletionAwaits reports whether files were deleted that no full audit has looked for. While
// deletions go on, the wait between those audits doubles.
func (f followUp) deletionAwaits() bool {
	const maxDoublings = 10
	deletion, last := f.state.Deletion, f.state.Full.Started()
	if deletion.Heard.IsZero() || last.After(deletion.Heard) || health.FromTheFuture(deletion.Heard, f.now) {
		return false
	}
	return deletion.Rounds == 0 || f.now.Sub(last) >= min(f.schedule.TimelineInterval<<min(deletion.Rounds-1, maxDoublings), f.schedule.FullInterval)/2
}
