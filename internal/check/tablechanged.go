package check

import (
	"fmt"
	"strconv"
	"time"

	"hudi-sentinel/internal/report"
)

var tableChanged = Check{
	Code:  report.CodeTableChanged,
	Title: "The table's version, type or keys changed",
	Explanation: "The table version, table type, record key or partition fields differ from the last stored audit's. " +
		"A newer Hudi release upgrades a table on its first write, and older jobs then fail. The warning clears after a day. " +
		"`hudi-sentinel audit` stores nothing, so it never raises this.\n\n" +
		"If the change was intended, move every other job to the same release. If not, stop the job that made it.",
	DoNotDelete: "`hoodie.properties`, nor edit it by hand. Downgrade with hudi-cli, the metadata table too.",
	needs:       needsTimeline,
	run:         findTableChanges,
}

// changeMemory is how long a change stays reported, so that it outlasts one audit.
const changeMemory = 24 * time.Hour

// Changes returns how an identity differs from the previous report's, with the recent changes that it held.
func Changes(previous *report.Report, current report.Identity, now time.Time) []report.Change {
	changes := []report.Change{}
	if previous == nil || previous.Identity == nil {
		return changes
	}
	before := previous.Identity
	for _, change := range before.Changes {
		if now.Sub(change.Seen) < changeMemory {
			changes = append(changes, change)
		}
	}
	for _, change := range []report.Change{
		{Field: "table version", From: strconv.Itoa(before.TableVersion), To: strconv.Itoa(current.TableVersion)},
		{Field: "table type", From: before.TableType, To: current.TableType},
		{Field: "record key", From: before.RecordKey, To: current.RecordKey},
		{Field: "partition fields", From: before.PartitionFields, To: current.PartitionFields},
	} {
		// Hudi fills in a key that an older release did not record.
		if change.From != change.To && change.From != "" {
			change.Seen = now.UTC()
			changes = append(changes, change)
		}
	}
	return changes[max(len(changes)-report.MaxSample, 0):]
}

func findTableChanges(f *Facts) []report.Finding {
	changes := f.Identity.Changes
	if len(changes) == 0 {
		return nil
	}
	finding := report.Finding{
		Severity: report.SeverityWarning, Count: len(changes), Threshold: "any change in the last day",
		Summary: fmt.Sprintf("The %s changed from %q to %q.", changes[0].Field, changes[0].From, changes[0].To),
		Remedy:  "If this was intended, move every reader and writer to the same release and settings. If not, stop the job that did it.",
	}
	for _, change := range changes {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: %q to %q, seen %s ago", change.Field, change.From, change.To, f.since(change.Seen)))
	}
	return one(finding)
}
