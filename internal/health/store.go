package health

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// maxAttempts bounds the retries of one write. Each lost round is another
// writer's success, so this many can write at once.
const maxAttempts = 64

// errUnchanged ends an update without a write.
var errUnchanged = errors.New("unchanged")

// Store keeps the health of tables. It is safe for concurrent use, also by
// several processes.
type Store struct{ backend Backend }

// NewStore returns a store on backend.
func NewStore(backend Backend) *Store { return &Store{backend: backend} }

// Load returns the state of the table at a canonical location, which is empty
// if it was never audited.
func (s *Store) Load(ctx context.Context, location string) (State, error) {
	state, _, err := s.load(ctx, location)
	return state, err
}

// Save stores an audit, with the copy under the table's name and any history,
// in one transaction. It returns the state and whether the audit counted.
//
// Decide sees the state with the audit in it and may add to it, so that what
// follows from an audit is stored with it. It runs again after a lost race.
func (s *Store) Save(ctx context.Context, a Audit, schedule Schedule, now time.Time, decide func(*State) error) (State, bool, error) {
	attempts, counted := 0, false
	state, err := s.transact(ctx, a.Report.Location, now, step{
		change: func(state *State) error {
			attempts++
			// A write can land although its answer is lost. It must not count twice.
			if counted = attempts > 1 && state.result(a.Report.Depth).Started().Equal(a.Report.AuditTimestamp); counted {
				return errUnchanged
			}
			if counted = state.Apply(a, schedule, now); !counted {
				return errUnchanged
			}
			return nil
		},
		audit:       &a,
		keepHistory: schedule.WithDefaults().KeepHistory,
		decide:      decide,
	})
	return state, counted && err == nil, err
}

// Update stores a table's state if change returns true. Change may run more than once.
func (s *Store) Update(ctx context.Context, location string, now time.Time, change func(*State) (bool, error)) (State, error) {
	return s.transact(ctx, location, now, step{change: func(state *State) error {
		if !state.Exists() {
			return fmt.Errorf("%w for %s", ErrNoRecord, location)
		}
		changed, err := change(state)
		if err == nil && !changed {
			return errUnchanged
		}
		return err
	}})
}

// step is one change of a state. Only change is set unless it stores an audit.
type step struct {
	change      func(*State) error
	audit       *Audit
	keepHistory time.Duration
	decide      func(*State) error
}

func (s *Store) transact(ctx context.Context, location string, now time.Time, st step) (State, error) {
	var state State
	err := retry(func() error {
		var (
			revision int64
			err      error
		)
		if state, revision, err = s.load(ctx, location); err != nil {
			return err
		}
		writes, err := s.prepare(ctx, &state, revision, now, st)
		if err != nil {
			return err
		}
		if err := s.backend.Commit(ctx, now, writes...); err != nil {
			return fmt.Errorf("store the health of %s: %w", location, err)
		}
		return nil
	})
	if err != nil {
		return State{}, err
	}
	return state, nil
}

// prepare changes the state and returns every write that goes with the change.
func (s *Store) prepare(ctx context.Context, state *State, revision int64, now time.Time, st step) ([]Item, error) {
	before := *state
	if err := st.change(state); err != nil {
		return nil, err
	}
	var (
		name nameItem
		err  error
	)
	if state.Retired == nil {
		if name, err = s.claim(ctx, state); err != nil {
			return nil, err
		}
		state.trackFailure(st.audit != nil)
	}
	if st.decide != nil {
		if err := st.decide(state); err != nil {
			return nil, err
		}
	}

	var writes, more []Item
	own, err := stateItem(*state, revision)
	writes = append(writes, own)
	if err == nil && state.Retired == nil {
		more, err = name.copyOf(*state, now)
		writes = append(writes, more...)
	}
	if err == nil && listed(before) != listed(*state) {
		more, err = s.relist(ctx, before, *state, now)
		writes = append(writes, more...)
	}
	if err == nil && st.audit != nil {
		more, err = historyItems(before, *state, st.audit.Report, revision, now.Add(st.keepHistory))
		writes = append(writes, more...)
	}
	return writes, err
}

// retry repeats an attempt while it loses races.
func retry(attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if errors.Is(err, errUnchanged) {
			return nil
		}
		if !errors.Is(err, ErrConflict) || n == maxAttempts {
			return err
		}
	}
}

func (s *Store) load(ctx context.Context, location string) (State, int64, error) {
	item, err := s.backend.Get(ctx, statePrefix+location)
	if err != nil {
		return State{}, 0, fmt.Errorf("read the health of %s: %w", location, err)
	}
	state := State{FormatVersion: FormatVersion, Location: location}
	if item.Revision > 0 {
		err = decode(item, &state, &state.FormatVersion)
	}
	return state, item.Revision, err
}

// stateItem indexes failing tables by how and since when they fail, which is
// how one fault across the fleet is recognised. Retired ones leave the index once
// their last alert is closed.
func stateItem(state State, revision int64) (Item, error) {
	item := Item{Key: statePrefix + state.Location, Revision: revision, Private: true}
	switch {
	case state.Retired == nil:
		item.Kind, item.Sort = tableKind, "audited#"+digest(state.Location)
		if failure := state.Verdict().Failure; failure != nil {
			item.Sort = failingSort(failure.Kind, state.FailingSince) + "#" + digest(state.Location)
		}
	case state.Announced.Open() || len(state.Outbox) > 0:
		item.Kind, item.Sort = unsettledKind, digest(state.Location)
	}
	return withBody(item, state)
}
