package handler

import (
	"context"

	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/sentinel"
	"hudi-sentinel/internal/trigger"
)

// direct audits the table that a caller waits for.
func (h *Handler) direct(ctx context.Context, request trigger.Request) (report.Report, error) {
	cfg, err := h.config(ctx)
	if err != nil {
		return report.Report{}, err
	}
	table, err := h.locate(ctx, cfg, request)
	if err == nil { // a call that is refused leaves nothing in the store
		err = h.service.Meet(ctx, cfg)
	}
	if err != nil {
		return report.Report{}, err
	}
	settings, err := h.service.Store.Settings(ctx, cfg, table)
	if err != nil {
		return report.Report{}, err
	}
	result, err := h.service.RunTyped(ctx, cfg, sentinel.Job{
		Settings: settings, Depth: request.Depth, EventTime: request.NotBefore, RequestID: requestID(ctx), BeforeFirst: h.service.Welcome(ctx, cfg, table),
	})
	h.emitMetrics(ctx, result)
	if result.Slip {
		h.log.WarnContext(ctx, "no table at the requested location", "request_id", requestID(ctx), "location", table.String())
	}
	verdict := result.Report
	switch {
	case err != nil || !settings.FailOnCriticalAnomalies:
		return verdict, err
	case verdict.Severity == report.SeverityCritical:
		return verdict, CriticalVerdict{verdict}
	case verdict.Severity == report.SeverityUnknown:
		return verdict, UnknownVerdict{verdict}
	}
	return verdict, nil
}
