package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Limits of snoozes.
const (
	MaxSnooze      = 90 * 24 * time.Hour
	maxSnoozes     = 32
	maxReasonBytes = 500
	maxCodeBytes   = 64
)

// ErrInvalid marks a request that no store would accept.
var ErrInvalid = errors.New("invalid request")

// Snooze silences a table's alerts for a time. It changes neither the record
// nor the gate, and stops no repair.
type Snooze struct {
	// Code limits the snooze to one finding code. Empty means everything.
	Code   string    `json:"code"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	Since  time.Time `json:"since"`
}

// Active reports whether the snooze still holds.
func (z Snooze) Active(now time.Time) bool { return now.Before(z.Until) }

// Snooze adds a snooze to a table, given by name or location, in place of any
// other with the same Code.
func (s *Store) Snooze(ctx context.Context, table string, z Snooze, now time.Time) (Record, error) {
	switch {
	case !z.Active(now):
		return Record{}, fmt.Errorf("%w: a snooze must end in the future", ErrInvalid)
	case z.Until.Sub(now) > MaxSnooze:
		return Record{}, fmt.Errorf("%w: a snooze lasts %d days at most; retire a table that is gone for good", ErrInvalid, MaxSnooze/(24*time.Hour))
	case len(z.Code) > maxCodeBytes:
		return Record{}, fmt.Errorf("%w: the code is longer than any finding's", ErrInvalid)
	}
	if err := checkReason(z.Reason); err != nil {
		return Record{}, err
	}
	z.Since, z.Until, z.By = now.UTC(), z.Until.UTC(), clip(z.By, maxLabelBytes)
	return s.changeTable(ctx, table, now, func(state *State) error {
		others := slices.DeleteFunc(slices.Clone(state.Snoozes), func(old Snooze) bool { return old.Code == z.Code })
		if len(others) >= maxSnoozes {
			return fmt.Errorf("%w: a table has %d snoozes at most", ErrInvalid, maxSnoozes)
		}
		state.Snoozes = slices.Concat(others, []Snooze{z})
		return nil
	})
}

// Unsnooze ends a table's snooze of one code now, or with no code all of them.
// The next audit announces what is still wrong.
func (s *Store) Unsnooze(ctx context.Context, table, code string, now time.Time) (Record, error) {
	return s.changeTable(ctx, table, now, func(state *State) error {
		state.Snoozes = mapped(state.Snoozes, func(z Snooze) Snooze {
			if z.Active(now) && (code == "" || z.Code == code) {
				z.Until = now.UTC()
			}
			return z
		})
		return nil
	})
}

func (s *Store) changeTable(ctx context.Context, table string, now time.Time, change func(*State) error) (Record, error) {
	location, err := s.Locate(ctx, table)
	if err != nil {
		return Record{}, err
	}
	state, err := s.Update(ctx, location, now, func(state *State) (bool, error) {
		if state.Retired != nil {
			return false, fmt.Errorf("%w of %s. %s", ErrNoRecord, location, released(*state))
		}
		return true, change(state)
	})
	if err != nil {
		return Record{}, err
	}
	return state.Record(), nil
}

func checkReason(reason string) error {
	switch {
	case strings.TrimSpace(reason) == "":
		return fmt.Errorf("%w: give a reason, for whoever is on call next", ErrInvalid)
	case clip(reason, maxReasonBytes) != reason:
		return fmt.Errorf("%w: the reason must be UTF-8 of %d bytes at most", ErrInvalid, maxReasonBytes)
	}
	return nil
}
