package render

import (
	"fmt"
	"strings"

	"hudi-sentinel/internal/report"
)

// Fact is one labelled line about a table. Its value is users' text.
type Fact struct{ Label, Value string }

// Facts describes the table itself. What was not measured is left out.
func (s Standing) Facts() []Fact {
	r := s.Report
	facts := []Fact{
		{"Location", r.Location},
		{"Audited", fmt.Sprintf("%s, %s depth", Time(r.AuditTimestamp), r.Depth)},
	}
	if full := s.FullAuditedAt; full != nil && full.Before(r.AuditTimestamp) {
		facts = append(facts, Fact{"Full audit", Time(*full)})
	}
	if r.TableType != nil && r.TableVersion != nil {
		facts = append(facts, Fact{"Table", fmt.Sprintf("%s, version %d", *r.TableType, *r.TableVersion)})
	}
	if r.MetadataTableStatus != nil {
		facts = append(facts, Fact{"Metadata", string(*r.MetadataTableStatus)})
	}
	if r.LastWrite != nil {
		facts = append(facts, Fact{"Last write", fmt.Sprintf("%s, %s", Time(*r.LastWrite), Ago(*r.LastWrite, r.AuditTimestamp))})
	}
	facts = append(facts, writeFacts(r.Writes)...)
	if r.LatestCleanInstant != nil {
		facts = append(facts, Fact{"Last clean", lastClean(r)})
	}
	if r.Retention != nil {
		facts = append(facts, Fact{"Retention", retention(*r.Retention)})
	}
	if v := r.Verified; v != nil && v.LiveFiles > 0 {
		facts = append(facts, Fact{"Contents", contents(*v)})
	}
	return append(facts, performanceFacts(r.Performance)...)
}

func contents(v report.Verified) string {
	if v.Bytes == 0 && v.UnreadFiles == 0 && v.Files == 0 && v.Keys == 0 {
		return "nothing new to read; earlier audits read every live file"
	}
	parts := []string{"read none of " + Count(v.LiveFiles, "live file")}
	if v.Bytes > 0 {
		parts[0] = fmt.Sprintf("read %s of %s (%s of %s), with %s", Number(v.Files), Count(v.LiveFiles, "live file"), Bytes(v.Bytes), Bytes(v.LiveBytes), Count(v.Rows, "row"))
	}
	if earlier := v.LiveFiles - v.Files - v.UnreadFiles; earlier > 0 {
		parts = append(parts, "earlier audits read "+Number(earlier))
	}
	if v.Keys > 0 {
		parts = append(parts, "compared "+Count(v.Keys, "key"))
	}
	return strings.Join(parts, "; ")
}

func lastClean(r report.Report) string {
	parts := []string{*r.LatestCleanInstant}
	if r.CleanAgeHours != nil && *r.LatestCleanInstant != "none" {
		parts = append(parts, Hours(*r.CleanAgeHours)+" ago")
		if r.CommitsSinceLastClean != nil {
			parts = append(parts, Count(*r.CommitsSinceLastClean, "commit")+" since")
		}
	}
	return strings.Join(parts, ", ")
}

func retention(r report.Retention) string {
	source, known := map[string]string{
		"settings":   "from the settings",
		"last-clean": "from the last clean",
		"default":    "assumed: Hudi's default",
	}[r.Source]
	if !known {
		source = r.Source
	}
	return fmt.Sprintf("%s %g (%s)", r.Policy, r.Value, source)
}

// Share is one class of a table's data files.
type Share struct {
	Class string // the field's name in the report
	Label string
	report.Usage
}

// Shares splits a table's storage into the classes that add up to its total.
func Shares(s report.Storage) []Share {
	return []Share{
		{"live", "live", s.Live},
		{"retained", "retained", s.Retained},
		{"pinned", "pinned", s.Pinned},
		{"in_flight", "being written", s.InFlight},
		{"cleanable", "cleanable", s.Cleanable},
		{"failed", "left by failed writes", s.Failed},
	}
}

// NotCounted says what lies in a table's folder and is left out of its size, or is "".
func NotCounted(s report.Storage) string {
	if s.Foreign.Files == 0 {
		return ""
	}
	return fmt.Sprintf("This leaves out %s in %s outside any partition or not written by Hudi.", Bytes(s.Foreign.Bytes), Count(s.Foreign.Files, "file"))
}
