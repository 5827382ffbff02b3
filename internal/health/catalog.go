package health

import (
	"context"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/storage"
)

// NoteCatalogEntry remembers which entry in Glue leads to a table, also before its
// first audit, since an event gives only a location. An empty one forgets it.
func (s *Store) NoteCatalogEntry(ctx context.Context, location, entry string, now time.Time) error {
	_, err := s.transact(ctx, location, now, step{change: func(state *State) error {
		if state.CatalogEntry == entry {
			return kv.ErrUnchanged
		}
		if state.CatalogEntry = entry; entry == "" && state.Naming.InCatalog {
			state.Naming.Qualified, state.Naming.InCatalog = "", false
		}
		return nil
	}})
	return err
}

// Settings returns the settings of the state's table, those of its Glue database among them.
func (s State) Settings(cfg *config.Config, table storage.Location) config.Settings {
	return cfg.WithCatalog(map[storage.Location]string{table: s.CatalogEntry}).For(table)
}

// Settings is State.Settings, and reads the state only if the config names a Glue database.
func (s *Store) Settings(ctx context.Context, cfg *config.Config, table storage.Location) (config.Settings, error) {
	settings := cfg.For(table)
	if !cfg.UsesGlue() {
		return settings, nil
	}
	state, err := s.LoadAt(ctx, table, settings.EndpointURL)
	return state.Settings(cfg, table), err
}
