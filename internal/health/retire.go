package health

import (
	"context"
	"time"

	"hudi-sentinel/internal/kv"
)

// Retirement says that a table is gone on purpose.
type Retirement struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

// Retire forgets a table, given by name or location, and returns its location.
// It leaves the list, gives up its name, whose gate shuts, and failed audits no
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
		NameGuessed:   s.NameGuessed,
		Owner:         s.Owner,
		Labels:        s.Labels,
		FirstAudit:    s.FirstAudit,
		Announced:     s.Announced,
		Outbox:        s.Outbox,
		Lease:         s.Lease,
		Retired:       &why,
	}
}
