package handler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/fleet"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

// probeTimeout keeps one unreachable table from holding up its whole batch.
const probeTimeout = 10 * time.Second

// resolve returns the tables that a message's request means: none for an event
// that is to be ignored, and two if a key names a table under both its readings.
func (h *Handler) resolve(ctx context.Context, cfg *config.Config, request trigger.Request) ([]storage.Location, error) {
	if !request.FromStorage {
		table, err := h.locate(ctx, cfg, request)
		if err != nil {
			return nil, err
		}
		return []storage.Location{table}, nil
	}

	var (
		tables []storage.Location
		doubt  error
	)
	for _, reading := range request.Readings {
		// The stack's rule cannot match on prefixes, so these are expected.
		if h.scope.Check(reading) != nil || cfg.Excluded(reading) {
			continue
		}
		check := h.exists
		if fleet.Hidden(reading) { // a copy in the trash would claim its original's name
			check = h.watched
		}
		switch exists, err := check(ctx, cfg, reading); {
		case exists, err != nil && len(request.Readings) == 1: // the audit will say what is wrong
			tables = append(tables, reading)
		case err != nil:
			doubt = fmt.Errorf("tell whether the event's key means %q: %w", reading, err)
		}
	}
	if len(tables) == 0 {
		return nil, doubt
	}
	return tables, nil
}

// locate returns the table that a person or the schedule has named.
func (h *Handler) locate(ctx context.Context, cfg *config.Config, request trigger.Request) (storage.Location, error) {
	table, err := h.lookUp(ctx, cfg, request)
	if err != nil {
		return storage.Location{}, err
	}
	if err := h.scope.Check(table); err != nil {
		return storage.Location{}, InvalidRequest{fmt.Errorf("%q is %w", table, err)}
	}
	return table, nil
}

func (h *Handler) lookUp(ctx context.Context, cfg *config.Config, request trigger.Request) (storage.Location, error) {
	if request.TableName == "" {
		return request.Readings[0], nil
	}
	if settings, ok := cfg.Named(request.TableName); ok {
		return settings.Location, nil
	}
	switch location, err := h.store.Locate(ctx, request.TableName); {
	case errors.Is(err, health.ErrNoRecord):
		return storage.Location{}, InvalidRequest{fmt.Errorf("%w: until its first audit, give its location", err)}
	case errors.Is(err, health.ErrAmbiguous):
		return storage.Location{}, InvalidRequest{err}
	case err != nil:
		return storage.Location{}, err
	default:
		return health.LocationOf(location)
	}
}

// exists reports whether a table is listed, is on storage, or has a record.
// Anything else must not get one: the schedule would report it missing for ever,
// over a typing error or a scratch table that was gone before its event came.
func (h *Handler) exists(ctx context.Context, cfg *config.Config, table storage.Location) (bool, error) {
	if cfg.Lists(table) {
		return true, nil
	}
	found, probeErr := h.onStorage(ctx, cfg.For(table))
	if found {
		return true, nil
	}
	watched, err := h.watched(ctx, cfg, table)
	if watched {
		return true, nil
	}
	return false, errors.Join(probeErr, err)
}

// watched reports whether a table is listed or has a record.
func (h *Handler) watched(ctx context.Context, cfg *config.Config, table storage.Location) (bool, error) {
	if cfg.Lists(table) {
		return true, nil
	}
	state, err := h.store.LoadAt(ctx, table, cfg.For(table).EndpointURL)
	return err == nil && state.Exists(), err
}

func (h *Handler) onStorage(ctx context.Context, settings config.Settings) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, share(ctx, 16, probeTimeout))
	defer cancel()
	store, err := h.open(ctx, settings)
	if err != nil {
		return false, err
	}
	return fleet.HasTimeline(ctx, store)
}
