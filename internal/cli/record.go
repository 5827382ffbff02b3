package cli

import (
	"cmp"
	"fmt"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// standing is how a record reads now.
func (a *app) standing(record health.Record, now time.Time) render.Standing {
	s := render.Standing{
		Report: record.Report, Owner: record.Owner, Labels: record.Labels,
		Expired: record.Expired(now), FullAuditedAt: record.FullAuditedAt, Flags: a.carried,
	}
	if len(record.Claims) > 0 {
		s.Key = storage.AsTyped(record.Claims[0])
	}
	if record.ValidUntil > 0 {
		s.ValidUntil = time.Unix(record.ValidUntil, 0)
	}
	// A table that never had a finished audit has nothing to expire.
	s.Expired = s.Expired && record.AuditedAt != nil
	for _, snooze := range record.Snoozes {
		if snooze.Active(now) {
			s.Snoozes = append(s.Snoozes, describeSnooze(snooze))
		}
	}
	return s
}

func describeSnooze(z health.Snooze) string {
	return fmt.Sprintf("%s until %s, by %s: %s", cmp.Or(z.Code, "every alert"), render.Time(z.Until), cmp.Or(z.By, "someone"), z.Reason)
}

// recordJSON is a record as status and gate print it. An expired one reads
// UNKNOWN, so that a script that looks only at the status is not misled.
type recordJSON struct {
	health.Record
	Expired      bool          `json:"expired"`
	StoredStatus report.Status `json:"stored_status"`
}

func (a *app) recordJSON(record health.Record, now time.Time) *recordJSON {
	standing := a.standing(record, now)
	out := &recordJSON{Record: record, Expired: standing.Expired, StoredStatus: record.Status}
	out.Report = standing.Current()
	return out
}
