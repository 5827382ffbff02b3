package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
)

const (
	// maxClaims bounds a name's record. Further claimants still see the conflict.
	maxClaims = 50
	maxRivals = 3
	// keepReleasedName is how long a name that is out of use says why.
	keepReleasedName = 30 * 24 * time.Hour
)

// nameItem is the stored record of a name. It is never deleted while in use, so
// its revision orders every change of its claims.
type nameItem struct {
	item   kv.Item
	record Record
}

func (s *Store) loadName(ctx context.Context, name string) (nameItem, error) {
	key := RecordKey(name)
	record, revision, err := recordFormat.Load(ctx, s.backend, key)
	return nameItem{kv.Item{Key: key, Revision: revision}, record}, err
}

func (n nameItem) others(location string) []string {
	return slices.DeleteFunc(slices.Clone(n.record.Claims), func(claim string) bool { return claim == location })
}

// claim settles the state's Name and Rivals. A guessed name never competes: a
// mistyped location must not shut the gate of the table that it resembles.
func (s *Store) claim(ctx context.Context, state *State) (nameItem, error) {
	n, err := s.loadName(ctx, state.Name)
	if err != nil {
		return nameItem{}, err
	}
	fallback := storedName(state.Location)
	if state.NameGuessed && state.Name != fallback && len(n.others(state.Location)) > 0 {
		state.Name = fallback
		return s.claim(ctx, state)
	}
	if n.record.NameGuessed {
		n.record.Claims = nil
	}
	state.Rivals = first(n.others(state.Location), maxRivals)
	return n, nil
}

// copyOf returns the write that brings a claimed name up to date, if it needs one.
func (n nameItem) copyOf(state State, now time.Time) ([]kv.Item, error) {
	record := state.Record()
	if claims := n.record.Claims; len(state.Rivals) > 0 {
		// A conflict reads the same whoever audits, so the claimants need not
		// contend for its item.
		if slices.Contains(claims, state.Location) || len(claims) >= maxClaims {
			return nil, nil
		}
		record = conflictRecord(state.Name, append(slices.Clone(claims), state.Location), now)
	}
	item, err := recordFormat.Encode(n.item, record)
	return []kv.Item{item}, err
}

// release returns the writes that take a table's claim off a name.
func (s *Store) release(ctx context.Context, name string, state State, now time.Time) ([]kv.Item, error) {
	n, err := s.loadName(ctx, name)
	if err != nil || !slices.Contains(n.record.Claims, state.Location) {
		return nil, err
	}
	var (
		record Record
		writes []kv.Item
	)
	switch others := n.others(state.Location); len(others) {
	case 0:
		record = verdictless(name, state.Location, now, released(state))
		n.item.Expires = now.Add(keepReleasedName)
	case 1:
		heir, revision, err := s.load(ctx, others[0])
		if err != nil {
			return nil, err
		}
		// Rewriting the heir's state fails this transaction if it is audited
		// meanwhile, so its name never gets a stale copy.
		heir.Rivals = nil
		heir.trackFailure(false)
		kind, sort := indexed(heir)
		item, err := stateFormat.Encode(kv.Item{Key: statePrefix + heir.Location, Revision: revision, Kind: kind, Sort: sort}, heir)
		if err != nil {
			return nil, err
		}
		record, writes = heir.Record(), []kv.Item{item}
	default:
		record = conflictRecord(name, others, now)
	}
	item, err := recordFormat.Encode(n.item, record)
	return append(writes, item), err
}

func conflictRecord(name string, claims []string, now time.Time) Record {
	record := verdictless(name, claims[0], now, conflict(name, claims))
	record.Claims = claims
	return record
}

func released(state State) *report.Failure {
	if state.Retired != nil {
		return &report.Failure{
			Kind:    report.FailureNoTable,
			Message: fmt.Sprintf("The table was retired at %s: %s", state.Retired.At.Format(time.RFC3339), state.Retired.Reason),
			Remedy:  "Stop waiting for it. An audit that finds the table brings it back.",
		}
	}
	return &report.Failure{
		Kind:    report.FailureNoTable,
		Message: fmt.Sprintf("The table at %s is now named %s.", state.Location, state.Name),
		Remedy:  "Use the new name.",
	}
}

// settleNames gives states that were stored at different times the names and
// rivals that their next audits will find.
func settleNames(states []State) {
	claims := map[string][]string{}
	for _, state := range states {
		if !state.NameGuessed {
			claims[state.Name] = append(claims[state.Name], state.Location)
		}
	}
	for i := range states {
		state := &states[i]
		state.Rivals = nil
		for _, claim := range first(claims[state.Name], maxRivals+1) {
			if claim != state.Location {
				state.Rivals = append(state.Rivals, claim)
			}
		}
		if state.NameGuessed && len(state.Rivals) > 0 {
			state.Name, state.Rivals = storedName(state.Location), nil
		}
	}
}
