package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// Standing is how the record reads now.
func (r Record) Standing(now time.Time) render.Standing {
	standing := render.Standing{
		Report: r.Report, Owner: r.Owner, Labels: r.Labels, Dormant: r.Dormant, FullAuditedAt: r.FullAuditedAt,
		// A table that never had a finished audit has nothing to expire.
		Expired: r.Expired(now) && r.AuditedAt != nil,
	}
	if len(r.Claims) > 0 {
		standing.Key = storage.AsTyped(r.Claims[0])
	}
	if r.ValidUntil > 0 {
		standing.ValidUntil = time.Unix(r.ValidUntil, 0)
	}
	for _, z := range r.Snoozes {
		if z.Active(now) {
			standing.Snoozes = append(standing.Snoozes,
				fmt.Sprintf("%s until %s, by %s: %s", cmp.Or(z.Code, "every alert"), render.Time(z.Until), cmp.Or(z.By, "someone"), z.Reason))
		}
	}
	return standing
}

// Moments is the history of the table at a canonical location as a review takes it, oldest first.
func (s *Store) Moments(ctx context.Context, location string, since, now time.Time) ([]render.Moment, error) {
	entries, err := s.HistoryAt(ctx, location, since, now, 0)
	moments := make([]render.Moment, 0, len(entries))
	for _, entry := range slices.Backward(entries) {
		m := render.Moment{At: entry.At, Status: string(entry.Status), Severity: entry.Severity, Cause: string(entry.Failure)}
		if len(entry.Codes) > 0 && entry.Severity != report.SeverityUnknown {
			m.Cause = entry.Codes[0]
		}
		if entry.Depth == report.DepthFull { // any other repeats an older size
			m.Bytes = entry.TotalBytes
		}
		if !entry.At.After(now) {
			moments = append(moments, m)
		}
	}
	return moments, err
}
