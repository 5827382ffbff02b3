package session

import (
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

// Standing is how a record reads now.
func (s *Session) Standing(record health.Record, now time.Time) render.Standing {
	standing := record.Standing(now)
	standing.Flags = s.Carried
	return standing
}

// RecordJSON is a record as status and gate print it. An expired one reads
// UNKNOWN, so that a script that looks only at the status is not misled.
type RecordJSON struct {
	health.Record
	Expired      bool          `json:"expired"`
	StoredStatus report.Status `json:"stored_status"`
	// Stack is set in a view of several stacks.
	Stack string `json:"stack,omitempty"`
}

func (s *Session) RecordJSON(record health.Record, now time.Time) *RecordJSON {
	standing := s.Standing(record, now)
	out := &RecordJSON{Record: record, Expired: standing.Expired, StoredStatus: record.Status}
	out.Report = standing.Current()
	return out
}
