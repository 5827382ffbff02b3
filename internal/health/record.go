package health

import (
	"time"

	"hudi-sentinel/internal/report"
)

// Record is a table's current health, as pipelines read it by name.
type Record struct {
	report.Report
	FormatVersion int `json:"format_version"`
	// ValidUntil, in epoch seconds, is when the record stops counting as current.
	ValidUntil int64 `json:"valid_until"`
	// AuditedAt and FullAuditedAt are when the newest finished audit, and the
	// newest finished full one, started.
	AuditedAt     *time.Time `json:"audited_at"`
	FullAuditedAt *time.Time `json:"full_audited_at"`

	Owner  string            `json:"owner"`
	Labels map[string]string `json:"labels"`
	// Dormant is true if nothing has been written for dormant_after_days.
	Dormant bool `json:"dormant"`
	// Snoozes may hold some that have ended; see [Snooze.Active].
	Snoozes []Snooze `json:"snoozes"`

	// Names are all that this record is stored under.
	Names []string `json:"names"`
	// Claims are the locations that the name stands for. Two or more share it, so
	// it has no verdict, and none means that its table was renamed or retired.
	Claims      []string `json:"claims"`
	NameGuessed bool     `json:"name_guessed"`
}

// Expired reports whether the record is too old to be trusted.
func (r Record) Expired(now time.Time) bool { return now.Unix() >= r.ValidUntil }

// Record returns what pipelines see of the state.
func (s State) Record() Record {
	record := newRecord(s.Verdict())
	record.Claims, record.Names = []string{s.Location}, append(record.Names, s.Names...)
	record.ValidUntil = s.ValidUntil.Unix()
	record.AuditedAt, record.FullAuditedAt = optionalTime(s.LastSuccess()), optionalTime(s.Full.Succeeded)
	record.Owner, record.NameGuessed, record.Dormant = s.Owner, s.NameGuessed, s.Announced.Dormant
	record.Snoozes = append(record.Snoozes, s.Snoozes...)
	if s.Labels != nil {
		record.Labels = s.Labels
	}
	return record
}

func newRecord(r report.Report) Record {
	return Record{Report: r, FormatVersion: FormatVersion, Labels: map[string]string{}, Snoozes: []Snooze{}, Names: []string{}, Claims: []string{}}
}

func optionalTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
