package render

import (
	"fmt"
	"math"
	"slices"
	"time"

	"hudi-sentinel/internal/report"
)

const (
	// Week is the time that a review looks back over.
	Week = 7 * Day
	Day  = 24 * time.Hour
	// recentAudit allows for full audits that run once a day.
	recentAudit = Day + Day/2
	// ReviewedHistory is how much history a review needs, to find the measurement nearest to a week ago.
	ReviewedHistory = recentAudit + Week + Day
	// S3StandardPrice is S3 Standard's first tier in us-east-1, in dollars per GiB and month.
	S3StandardPrice = 0.023
)

// Reviewed is a table's standing and its past.
type Reviewed struct {
	Standing
	History []Moment // oldest first
}

// Moment is a table's status from one time on.
type Moment struct {
	At       time.Time
	Status   string
	Severity report.Severity
	// Cause is the worst finding's code or the kind of failure.
	Cause string
	// Bytes is the table's size, if a full audit measured it then.
	Bytes *int64
}

// Course is the history, followed by how the table stands now.
func (t Reviewed) Course() []Moment {
	course := slices.Clone(t.History)
	add := func(at time.Time, s Standing) {
		if last := len(course) - 1; last >= 0 && at.Before(course[last].At) {
			at = course[last].At
		}
		course = append(course, Moment{At: at, Status: s.Status(), Severity: s.Severity(), Cause: s.Cause()})
	}
	if add(t.Report.AuditTimestamp, Standing{Report: t.Report}); t.Lapsed() {
		add(t.ValidUntil, t.Standing)
	}
	return course
}

// Growth is the change in size over the week up to the last full audit. It is known
// only if that is recent, and the table was measured within a day of a week before.
func (t Reviewed) Growth(now time.Time) (bytes int64, known bool) {
	if t.Report.Storage == nil || t.FullAuditedAt == nil || now.Sub(*t.FullAuditedAt) > recentAudit {
		return 0, false
	}
	nearest := Day
	for _, m := range t.History {
		if off := m.At.Sub(t.FullAuditedAt.Add(-Week)).Abs(); m.Bytes != nil && off <= nearest {
			nearest, bytes, known = off, t.Report.Storage.Total.Bytes-*m.Bytes, true
		}
	}
	return bytes, known
}

// Incident is a stretch of time in which a table was not healthy.
type Incident struct {
	// Severity and Cause are those of now if it is open, and otherwise of its worst moment.
	Severity report.Severity
	Cause    string
	// Lasted counts only as far back as the history goes.
	Lasted time.Duration
	Open   bool
	Ended  time.Time
}

// Incidents returns those that were open during the week up to now, oldest first.
func (t Reviewed) Incidents(now time.Time) (all []Incident) {
	var began time.Time
	var worst Moment
	for _, m := range t.Course() {
		switch {
		case m.Severity != report.SeverityOK && began.IsZero():
			began, worst = m.At, m
		case m.Severity.Rank() > worst.Severity.Rank():
			worst = m
		case m.Severity == report.SeverityOK && !began.IsZero():
			if now.Sub(m.At) < Week {
				all = append(all, Incident{Severity: worst.Severity, Cause: worst.Cause, Lasted: m.At.Sub(began), Ended: m.At})
			}
			began = time.Time{}
		}
	}
	if !began.IsZero() {
		all = append(all, Incident{Severity: t.Severity(), Cause: t.Cause(), Lasted: now.Sub(began), Open: true})
	}
	return all
}

// Reclaimable is what the cleaner would delete now, and what failed writes left.
func Reclaimable(s report.Storage) int64 { return s.Cleanable.Bytes + s.Failed.Bytes }

// Change returns a difference in size with its sign, such as "+1.5 GiB".
func Change(bytes int64) string {
	if bytes < 0 {
		return "-" + Bytes(-bytes)
	}
	return "+" + Bytes(bytes)
}

// Price returns what storage costs a month, such as "$2.30".
func Price(bytes int64, perGBMonth float64) string {
	switch dollars := float64(bytes) / (1 << 30) * perGBMonth; {
	case dollars == 0:
		return "$0"
	case dollars < 0.01:
		return "<$0.01"
	case dollars < 100:
		return fmt.Sprintf("$%.2f", dollars)
	default:
		return "$" + Number(int64(math.Round(dollars)))
	}
}
