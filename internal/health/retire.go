package health

import (
	"context"
	"slices"
	"time"

	"hudi-sentinel/internal/kv"
)

// Retirement says that a table is gone on purpose.
type Retirement struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

// Retire forgets a table, given by name or location, and returns its location.
// It leaves the list, gives up its names, whose gates shut, and failed audits no
// longer alert. An audit that finds a table there again starts afresh.
func (s *Store) Retire(ctx context.Context, table, reason string, now time.Time) (string, error) {
	if err := checkReason(reason); err != nil {
		return "", err
	}
	record, err := s.changeTable(ctx, table, now, func(state *State) error {
		state.retire(Retirement{At: now.UTC(), Reason: reason})
		return nil
	})
	if err != nil {
		return "", err
	}
	return record.Claims[0], nil
}

// Unsettled returns the retired tables that have an open or unpublished alert.
// It may lag behind by moments.
func (s *Store) Unsettled(ctx context.Context) ([]State, error) {
	return s.states(ctx, kv.Query{Kind: unsettledKind, From: "0", To: lastSort})
}

// retire keeps only what people have been told or are yet to be.
func (s *State) retire(why Retirement) {
	*s = State{
		FormatVersion: s.FormatVersion,
		Location:      s.Location,
		Name:          s.Name,
		QualifiedName: s.QualifiedName,
		NameGuessed:   s.NameGuessed,
		Owner:         s.Owner,
		Labels:        s.Labels,
		FirstAudit:    s.FirstAudit,
		Announced:     s.Announced,
		Outbox:        s.Outbox,
		Pager:         s.Pager,
		Lease:         s.Lease,
		Retired:       &why,
	}
}

// PassOn gives a name that has been set free to the table that is next, if there is one, without
// waiting for its audit. It returns that table's location, or else those of all that want the name.
func (s *Store) PassOn(ctx context.Context, name string, now time.Time) (heir string, others []string, err error) {
	item, err := s.loadName(ctx, name, now)
	if err != nil {
		return "", nil, err
	}
	if heir = item.owner(); heir != "" {
		return heir, nil, s.resettle(ctx, heir, now)
	}
	return "", mapped(item.Claimants, func(c claim) string { return c.Location }), nil
}

// NamesOf returns the names that a table has, and those that it shares with others and so does not have.
func (s *Store) NamesOf(ctx context.Context, location string) ([]string, error) {
	state, err := s.Load(ctx, location)
	if err != nil {
		return nil, err
	}
	state.adoptName()
	names := state.Names
	for _, name := range state.Waiting {
		record, _, err := recordFormat.Load(ctx, s.backend, RecordKey(name))
		if err != nil {
			return nil, err
		}
		if slices.Contains(record.Claims, location) {
			names = append(names, name)
		}
	}
	return names, nil
}
