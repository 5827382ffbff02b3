package handler

import (
	"context"
	"errors"
	"fmt"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/storage"
	"hudi-sentinel/internal/trigger"
)

// resolve returns the tables that a message's request means.
func (h *Handler) resolve(ctx context.Context, cfg *config.Config, request trigger.Request) ([]storage.Location, error) {
	if request.FromStorage {
		return h.service.TablesOfEvent(ctx, cfg, request.Readings)
	}
	table, err := h.locate(ctx, cfg, request)
	if err != nil {
		return nil, err
	}
	return []storage.Location{table}, nil
}

// locate returns the table that a person or the schedule has named, and tells the
// caller's mistakes from other errors.
func (h *Handler) locate(ctx context.Context, cfg *config.Config, request trigger.Request) (table storage.Location, err error) {
	if request.TableName == "" {
		table = request.Readings[0]
	} else {
		table, err = h.service.Resolve(ctx, cfg, request.TableName)
	}
	switch {
	case errors.Is(err, health.ErrNoRecord):
		return table, InvalidRequest{fmt.Errorf("%w: until its first audit, give its location", err)}
	case errors.Is(err, health.ErrAmbiguous), errors.Is(err, health.ErrOtherServer):
		return table, InvalidRequest{err}
	case err != nil:
		return table, err
	}
	if err := h.service.Allow(table); err != nil {
		return table, InvalidRequest{fmt.Errorf("%q is %w", table, err)}
	}
	return table, nil
}
