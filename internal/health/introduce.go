package health

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hudi-sentinel/internal/kv"
)

// introducedFor is how long a claim waits for its table's first audit, which may never come.
const introducedFor = 24 * time.Hour

// Introduce claims the names of tables that appear together, by location, before any of them
// is audited. Otherwise the first to be audited would take a name that they share. With an
// error it returns the tables that share a name and must not be audited yet.
func (s *Store) Introduce(ctx context.Context, tables map[string]Naming, now time.Time) (unsafe []string, err error) {
	in := introduction{store: s, now: now, tables: tables, owners: map[string]string{}}
	best, next := map[string][]claim{}, map[string][]claim{}
	ask := func(wanted map[string][]claim, location string, w wish) {
		if w.isFor(location) && !slices.ContainsFunc(wanted[w.name], func(c claim) bool { return c.Location == location }) {
			wanted[w.name] = append(wanted[w.name], claim{Location: location, Basis: w.basis, Since: tables[location].Since, Lapses: now.Add(introducedFor).UTC()})
		}
	}
	locations := slices.Sorted(maps.Keys(tables))
	for _, location := range locations {
		ask(best, location, tables[location].own())
		if longer := tables[location].longer(location); len(longer) > 1 {
			ask(best, location, longer[0])
		}
	}
	// A table of the first release was there before the others, under the longer name too.
	isElder := func(c claim) bool { return tables[c.Location].Elder }
	for name, claims := range best {
		if slices.ContainsFunc(claims, isElder) {
			best[name] = slices.DeleteFunc(claims, func(c claim) bool { return !isElder(c) && c.Basis == byTable && name != tables[c.Location].own().name })
		}
	}
	in.claim(ctx, best)
	for _, location := range locations {
		if longer := tables[location].longer(location); len(longer) > 1 && in.owners[longer[0].name] != location && longer[1].name != longer[0].name {
			ask(next, location, longer[1])
		}
	}
	// One that was alone in wanting such a name may have left no claim on it yet.
	for name := range next {
		next[name] = slices.Concat(next[name], best[name])
	}
	in.claim(ctx, next)
	return in.unsafe, in.err
}

type introduction struct {
	store  *Store
	now    time.Time
	tables map[string]Naming

	mu     sync.Mutex
	owners map[string]string
	unsafe []string
	err    error
}

func (in *introduction) claim(ctx context.Context, wanted map[string][]claim) {
	const namesAtOnce = 16
	var group errgroup.Group
	group.SetLimit(namesAtOnce)
	for name, claims := range wanted {
		group.Go(func() error {
			owner, err := in.claimTogether(ctx, name, claims)
			in.mu.Lock()
			defer in.mu.Unlock()
			// A table that is alone loses little if its claim waits for its audit.
			if in.owners[name] = owner; err != nil && len(claims) > 1 {
				in.unsafe = append(in.unsafe, mapped(claims, func(c claim) string { return c.Location })...)
				in.err = fmt.Errorf("%d new tables are named %s, and wait until that can be stored: %w", len(claims), name, err)
			}
			return nil
		})
	}
	_ = group.Wait() // each name keeps its own error
}

// claimTogether adds claims on one name in one write, and returns whose the name is.
func (in *introduction) claimTogether(ctx context.Context, name string, claims []claim) (string, error) {
	s, now := in.store, in.now
	for attempt := 1; ; attempt++ {
		item, err := s.loadName(ctx, name, now)
		if err != nil {
			return "", err
		}
		if item.revision == 0 && len(claims) == 1 && !in.tables[claims[0].Location].Queued {
			return claims[0].Location, nil
		}
		for _, c := range claims {
			item.put(c)
		}
		writes, err := item.write(nil, now)
		if err == nil && len(writes) > 0 {
			err = s.backend.Commit(ctx, now, writes...)
		}
		if other := item.displaced(); err == nil && other != "" {
			err = s.resettle(ctx, other, now)
		}
		if !errors.Is(err, kv.ErrConflict) || attempt == kv.MaxAttempts {
			return item.owner(), err
		}
	}
}
