package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/report"
)

// timelineData spaces instants evenly, in order. On a time axis a burst of
// commits and a week of silence would be one dot and a blank.
type timelineData struct {
	// Marks holds each instant's action and, if it is pending, its verdict and tone.
	Marks    [][]text `json:"marks"`
	Instants []text   `json:"instants"`
	// Rows holds what each instant inserted, updated and deleted, or null if that was not read.
	Rows [][]int64 `json:"rows"`
	// First and Last are minutes before now.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

func newTimelineData(r report.Report, now time.Time) *timelineData {
	instants := withPending(r)
	if len(instants) == 0 {
		return nil
	}
	d := &timelineData{First: secondsBefore(now, instants[0].Modified) / 60, Last: secondsBefore(now, instants[len(instants)-1].Modified) / 60}
	for _, instant := range instants {
		mark := []text{text(instant.Action)}
		if at := slices.IndexFunc(r.Pending, func(p report.Pending) bool { return p.Instant == instant.Instant && p.Action == instant.Action }); at >= 0 {
			mark = append(mark, text(r.Pending[at].Verdict), text(tone(r.Pending[at].Verdict)))
		} else if instant.State != "completed" { // a report that was cut to fit has lost its verdict
			mark = append(mark, text(instant.State), text(report.SeverityInfo))
		}
		var rows []int64
		if r := instant.Rows; r != nil {
			rows = []int64{r.Inserted, r.Updated, r.Deleted}
		}
		d.Marks, d.Instants, d.Rows = append(d.Marks, mark), append(d.Instants, text(instant.Instant)), append(d.Rows, rows)
	}
	return d
}

// rhythmData is what audits have learned of a table's writes.
type rhythmData struct {
	// Every and Grace are seconds, and Due is minutes before now. Every is 0 for a table that keeps no rhythm.
	Every int64 `json:"every,omitempty"`
	Grace int64 `json:"grace,omitempty"`
	Due   int64 `json:"due"`
	// Quiet is report.Rhythm's mask.
	Quiet text          `json:"quiet,omitempty"`
	Rows  *report.Range `json:"rows,omitempty"`
}

func newRhythmData(w *report.Writes, now time.Time) *rhythmData {
	if w == nil {
		return nil
	}
	d := rhythmData{Rows: w.UsualRows}
	if r := w.Rhythm; r != nil && w.NextDue != nil {
		d.Every, d.Grace, d.Quiet, d.Due = r.EverySeconds, r.GraceSeconds, text(r.QuietHours), secondsBefore(now, *w.NextDue)/60
	}
	return &d
}

// withPending adds the pending instants that are older than the report's sample
// of the timeline: a write that died weeks ago is the one to show.
func withPending(r report.Report) []report.Instant {
	instants := slices.Clone(r.Timeline)
	for _, p := range r.Pending[:min(len(r.Pending), report.MaxSample)] {
		if !slices.ContainsFunc(r.Timeline, func(i report.Instant) bool { return i.Instant == p.Instant && i.Action == p.Action }) {
			instants = append(instants, report.Instant{Instant: p.Instant, Action: p.Action, State: p.State, Modified: p.LastActivity})
		}
	}
	slices.SortStableFunc(instants, func(a, b report.Instant) int {
		return cmp.Or(strings.Compare(a.Instant, b.Instant), a.Modified.Compare(b.Modified))
	})
	return instants
}

func tone(verdict report.Verdict) report.Severity {
	switch verdict {
	case report.VerdictAbandoned:
		return report.SeverityCritical
	case report.VerdictActive, report.VerdictScheduled:
		return report.SeverityInfo
	default:
		return report.SeverityWarning
	}
}
