package handler

import (
	"context"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/sentinel"
)

// config returns the stack's config or, if that cannot be used, the last one that could.
func (h *Handler) config(ctx context.Context) (*config.Config, error) {
	cfg, err := h.deps.Config(ctx)
	if err != nil {
		h.log.WarnContext(ctx, "the config cannot be used", "request_id", requestID(ctx), "error", err.Error())
		return h.service.LastGoodConfig(ctx, sentinel.StackConfig, err, config.Sources{})
	}
	if h.kept.Load() == cfg {
		return cfg, nil
	}
	if err := h.service.KeepConfig(ctx, sentinel.StackConfig, cfg.Snapshot()); err != nil {
		h.log.WarnContext(ctx, "the config was not kept", "request_id", requestID(ctx), "error", err.Error())
	} else {
		h.kept.Store(cfg)
	}
	return cfg, nil
}

// prepare returns the config for audits, which may come before any round.
func (h *Handler) prepare(ctx context.Context) (*config.Config, error) {
	cfg, err := h.config(ctx)
	if err != nil {
		return nil, err
	}
	return cfg, h.service.Meet(ctx, cfg)
}
