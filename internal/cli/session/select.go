package session

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/cli/usage"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
)

// selector returns the test for a name, a location, or a pattern of either.
func selector(pattern string) func(health.Record) bool {
	location, notALocation := storage.ParseLocation(pattern)
	isLocation := notALocation == nil && strings.ContainsAny(pattern, `/\`)
	var places config.Patterns
	if IsPattern(pattern) && strings.ContainsAny(pattern, `/\`) {
		switch scheme, rest, _ := strings.Cut(pattern, "://"); {
		case isLocation:
			places.Include = []string{"/" + location.WithoutScheme()}
		case rest != "" && scheme != "file": // with a wildcard in it, a bucket's name does not parse
			places.Include = []string{"/" + rest}
		}
		if !strings.Contains(pattern, ":") && !strings.ContainsAny(pattern[:1], `/\.~`) {
			places.Include = append(places.Include, "**/"+pattern)
		}
	}
	isName := func(name string) bool {
		matched, _ := path.Match(pattern, name)             // a broken pattern may still be a name
		return matched || pattern == name || pattern == "*" // also a name with a slash
	}
	return func(r health.Record) bool {
		table, err := storage.ParseCanonical(r.Location)
		return isName(r.TableName) || slices.ContainsFunc(r.Names, isName) || slices.Contains(r.Claims, pattern) ||
			err == nil && (isLocation && location == table || places.Include != nil && places.Allow(table.WithoutScheme()))
	}
}

// withSharedNames lets a name that several tables share select them all.
func withSharedNames(ctx context.Context, sources []*Source, f Filter) (*Filter, error) {
	var patterns []string
	for _, name := range f.Patterns {
		var sharers []string
		named := false
		for _, source := range sources {
			if slices.ContainsFunc(source.records, selector(name)) {
				named = true
				continue
			}
			shared, err := source.Store.Current(ctx, name)
			if err != nil && !errors.Is(err, health.ErrNoRecord) {
				return nil, err
			}
			// One of them may not have been audited yet.
			stored := slices.DeleteFunc(shared.Claims, func(key string) bool { return !slices.ContainsFunc(source.records, selector(key)) })
			sharers = append(sharers, stored...)
		}
		if patterns = append(patterns, sharers...); named || len(sharers) == 0 {
			patterns = append(patterns, name)
		}
	}
	f.Patterns = patterns
	return &f, nil
}

// TablesToChange returns the tables that snooze or retire is to change. A name that several
// tables share is refused, and one that only looks like a pattern stands for its own table.
func (s *Session) TablesToChange(ctx context.Context, store *health.Store, among *Filter) ([]string, error) {
	given := len(among.Patterns) + len(among.Owners) + len(among.Labels)
	if given == 0 {
		return nil, usage.Errorf("give a table's NAME, a pattern such as 'tmp_*', --owner or --label")
	}
	for _, name := range among.Patterns {
		_, err := store.Locate(ctx, name)
		if errors.Is(err, health.ErrAmbiguous) {
			return nil, err
		}
		if given == 1 && (err == nil || !IsPattern(name)) {
			return among.Patterns, nil
		}
	}
	if err := among.Check(); err != nil {
		return nil, err
	}
	sources, _, err := s.Sources(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := s.StoredTables(ctx, sources, among, s.Now())
	if err == nil && len(tables) == 0 {
		err = errors.New("no table was changed")
	}
	var locations []string
	for _, table := range tables {
		locations = append(locations, table.Key)
	}
	return locations, err
}
