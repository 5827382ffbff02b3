package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/kv"
	"hudi-sentinel/internal/report"
)

// Entry is a table's health at one time. There is one for every full audit and
// every change of status, findings or schema, and none for a timeline audit that found
// nothing new. An audit's stays within one write unit of DynamoDB.
type Entry struct {
	FormatVersion int `json:"format_version"`
	// At and Depth are the audit's; the verdict is that of both depths.
	At       time.Time       `json:"audit_timestamp"`
	Depth    report.Depth    `json:"depth"`
	Status   report.Status   `json:"status"`
	Severity report.Severity `json:"severity"`
	// Codes are those of the warning and critical findings, worst first.
	Codes   []string           `json:"codes"`
	Failure report.FailureKind `json:"failure,omitempty"`
	// Summary is the failure's message or the worst finding's summary.
	Summary string `json:"summary"`
	// Accepted is set on the entry that a person made by accepting losses.
	Accepted *Acceptance `json:"accepted,omitempty"`
	// SchemaChanges are those that this audit was the first to see, each as a clause.
	SchemaChanges []string `json:"schema_changes,omitempty"`

	TotalBytes         *int64   `json:"total_bytes"`
	UncleanedStorageMB *float64 `json:"uncleaned_storage_mb"`
}

const (
	maxEntryCodes   = 8
	maxEntrySummary = 200
)

// History returns up to limit entries of a table, newest first; 0 means all.
// The table is a name or a location. History follows a table through renames.
func (s *Store) History(ctx context.Context, table string, since, now time.Time, limit int) ([]Entry, error) {
	location, err := s.Locate(ctx, table)
	if err != nil {
		return nil, err
	}
	return s.HistoryAt(ctx, location, since, now, limit)
}

// HistoryAt is History for a canonical location, such as that of a Record.
func (s *Store) HistoryAt(ctx context.Context, location string, since, now time.Time, limit int) ([]Entry, error) {
	items, err := s.backend.Query(ctx, kv.Query{Kind: historyKind(location), From: sortTime(since), To: lastSort, Limit: limit})
	if err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", location, err)
	}
	entries := []Entry{}
	for _, item := range items {
		// Backends delete late.
		if !now.Before(item.Expires) {
			continue
		}
		entry, err := historyFormat.Decode(item)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func historyKind(location string) string { return "history#" + digest(location) }

// historyItems records an audit or, if that is nil, an acceptance.
func historyItems(before, after State, audit *Audit, revision int64, expires time.Time) ([]kv.Item, error) {
	old, entry := entryOf(before.Verdict()), entryOf(after.Verdict())
	entry.SchemaChanges = newSchemaChanges(before.Merged.Schema, after.Merged.Schema)
	same := len(entry.SchemaChanges) == 0 && old.Status == entry.Status && old.Failure == entry.Failure && slices.Equal(old.Codes, entry.Codes)
	switch {
	case audit == nil:
		entry.Depth, entry.Accepted = after.Merged.Depth, after.Acceptance
	case same && audit.Report.Depth != report.DepthFull:
		return nil, nil
	default:
		entry.Depth = audit.Report.Depth
	}
	// A slow full audit is dated by the newest of all that its verdict includes,
	// so that the newest entry is always the current verdict.
	if entry.At = later(after.Timeline.Started(), after.Full.Started()); after.Acceptance != nil {
		entry.At = later(entry.At, after.Acceptance.At)
	}
	kind := historyKind(after.Location)
	// The time is in the key too: history may outlive a state that someone deleted.
	sort := fmt.Sprintf("%s#%012d", sortTime(entry.At), revision+1)
	item, err := historyFormat.Encode(kv.Item{Key: kind + "#" + sort, Kind: kind, Sort: sort, Expires: expires}, entry)
	return []kv.Item{item}, err
}

func entryOf(r report.Report) Entry {
	entry := Entry{FormatVersion: FormatVersion, Status: r.Status, Severity: r.Severity, Codes: []string{}, UncleanedStorageMB: r.UncleanedStorageMB}
	for _, f := range r.Findings {
		if f.Severity == report.SeverityInfo || slices.Contains(entry.Codes, f.Code) {
			continue
		}
		if len(entry.Codes) == 0 {
			entry.Summary = f.Summary
		}
		entry.Codes = append(entry.Codes, f.Code)
	}
	if r.Failure != nil {
		entry.Failure, entry.Summary = r.Failure.Kind, r.Failure.Message
	}
	if r.Storage != nil {
		entry.TotalBytes = &r.Storage.Total.Bytes
	}
	entry.Codes, entry.Summary = first(entry.Codes, maxEntryCodes), clip(entry.Summary, maxEntrySummary)
	return entry
}
