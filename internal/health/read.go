package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/storage"
)

// Errors of looking a table up.
var (
	ErrNoRecord  = errors.New("no record")
	ErrAmbiguous = errors.New("more than one table has that name")
)

// Current returns the record under a name, by a consistent read. It fails with
// ErrNoRecord if no table has that name now.
func (s *Store) Current(ctx context.Context, name string) (Record, error) {
	n, _, err := recordFormat.Load(ctx, s.backend, RecordKey(name))
	switch {
	case err != nil:
		return Record{}, err
	case len(n.Claims) > 0:
		// The first release stored neither.
		n.QualifiedName, n.Names = cmp.Or(n.QualifiedName, n.TableName), append([]string{}, n.Names...)
		return n.Record, nil
	case n.Failure != nil:
		return Record{}, fmt.Errorf("%w of a table named %q. %s", ErrNoRecord, name, n.Failure.Message)
	default:
		return Record{}, fmt.Errorf("%w of a table named %q", ErrNoRecord, name)
	}
}

// List returns a record for each location that is not retired, by name. It may
// lag behind the newest audits by moments.
func (s *Store) List(ctx context.Context) ([]Record, error) {
	states, err := s.States(ctx)
	if err != nil {
		return nil, err
	}
	records := mapped(states, State.Record)
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.TableName, b.TableName) })
	return records, nil
}

// States returns the state of each table that is not retired, by location. It may lag behind by moments.
func (s *Store) States(ctx context.Context) ([]State, error) {
	states, err := s.states(ctx, kv.Query{Kind: tableKind, From: "a", To: lastSort})
	slices.SortStableFunc(states, func(a, b State) int { return strings.Compare(a.Location, b.Location) })
	// A table that starts to fail moves in the index, and may be met twice.
	return slices.CompactFunc(states, func(a, b State) bool { return a.Location == b.Location }), err
}

func (s *Store) states(ctx context.Context, q kv.Query) ([]State, error) {
	states, err := stateFormat.Query(ctx, s.backend, q)
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	return states, nil
}

// Locate returns the key of a stored table, given that, its name or
// any spelling of its location.
func (s *Store) Locate(ctx context.Context, table string) (string, error) {
	record, err := s.Current(ctx, table)
	switch {
	case err == nil && len(record.Claims) > 1:
		return "", fmt.Errorf("%w; name one by its location, or by its name in `hudi-sentinel status`: %s", ErrAmbiguous, strings.Join(record.Claims, ", "))
	case err == nil:
		return record.Claims[0], nil
	case !errors.Is(err, ErrNoRecord):
		return "", err
	}
	key := table
	if location, notALocation := storage.ParseLocation(table); notALocation == nil {
		key = location.String()
	} else if !serverInKey.MatchString(table) {
		return "", err
	}
	state, loadErr := s.Load(ctx, key)
	if loadErr != nil {
		return "", loadErr
	}
	if !state.Exists() {
		return "", err
	}
	return state.Location, nil
}
