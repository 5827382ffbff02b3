package session

import (
	"cmp"
	"fmt"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// Standing is how a record reads now.
func (s *Session) Standing(record health.Record, now time.Time) render.Standing {
	standing := render.Standing{
		Report: record.Report, Owner: record.Owner, Labels: record.Labels,
		Expired: record.Expired(now), FullAuditedAt: record.FullAuditedAt, Flags: s.Carried,
	}
	if len(record.Claims) > 0 {
		standing.Key = storage.AsTyped(record.Claims[0])
	}
	if record.ValidUntil > 0 {
		standing.ValidUntil = time.Unix(record.ValidUntil, 0)
	}
	// A table that never had a finished audit has nothing to expire.
	standing.Expired = standing.Expired && record.AuditedAt != nil
	for _, snooze := range record.Snoozes {
		if snooze.Active(now) {
			standing.Snoozes = append(standing.Snoozes, describeSnooze(snooze))
		}
	}
	return standing
}

func describeSnooze(z health.Snooze) string {
	return fmt.Sprintf("%s until %s, by %s: %s", cmp.Or(z.Code, "every alert"), render.Time(z.Until), cmp.Or(z.By, "someone"), z.Reason)
}

// RecordJSON is a record as status and gate print it. An expired one reads
// UNKNOWN, so that a script that looks only at the status is not misled.
type RecordJSON struct {
	health.Record
	Expired      bool          `json:"expired"`
	StoredStatus report.Status `json:"stored_status"`
}

func (s *Session) RecordJSON(record health.Record, now time.Time) *RecordJSON {
	standing := s.Standing(record, now)
	out := &RecordJSON{Record: record, Expired: standing.Expired, StoredStatus: record.Status}
	out.Report = standing.Current()
	return out
}
