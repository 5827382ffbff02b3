package alert

import (
	"slices"
	"strings"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// mutedNote starts the note that says what an alert leaves out.
const mutedNote = "The stored status is "

// audible returns the verdict without the findings that must not alert. Its
// status follows from the rest, so that a snoozed critical finding does not make
// a new warning page. Its answers stay true.
func audible(whole report.Report, snoozes []health.Snooze, p Policy) report.Report {
	silent := !p.Anomalies || snoozed(snoozes, "", p.Now)
	heard := whole
	heard.Findings = nil
	var muted []string
	for _, incident := range verdict.Incidents(whole.Findings) {
		cause := incident.Cause
		held := slices.ContainsFunc(cause.Instants, func(i string) bool { return slices.Contains(p.Unconfirmed, i) }) && restsOnIdleness(cause.Code)
		for _, f := range incident.Findings() {
			// Whoever snoozes a cause expects its effects, but not that they turn critical.
			expected := snoozed(snoozes, cause.Code, p.Now) && (f.Severity != report.SeverityCritical || cause.Severity == report.SeverityCritical)
			if f.Severity == report.SeverityInfo || !silent && !held && !expected && !snoozed(snoozes, f.Code, p.Now) {
				heard.Findings = append(heard.Findings, f)
			} else if !slices.Contains(muted, f.Code) {
				muted = append(muted, f.Code)
			}
		}
	}
	if len(muted) == 0 {
		return whole
	}
	verdict.Conclude(&heard)
	heard.Readable, heard.Writable, heard.Fresh = whole.Readable, whole.Writable, whole.Fresh
	heard.Notes = append(slices.Clone(whole.Notes), mutedNote+string(whole.Status)+
		". This alert leaves out what is silenced or not yet confirmed: "+strings.Join(muted, ", ")+".")
	return heard
}

func restsOnIdleness(code string) bool {
	return code == report.CodeAbandonedWrite || code == report.CodeUndecidedWrite || code == report.CodeServiceStalled
}

// snoozed reports whether exactly that code is snoozed; "" is the whole table.
func snoozed(snoozes []health.Snooze, code string, now time.Time) bool {
	return slices.ContainsFunc(snoozes, func(z health.Snooze) bool { return z.Code == code && z.Active(now) })
}

// wokenBy returns a snooze that has ended while what it silenced may remain.
func wokenBy(snoozes []health.Snooze, heard report.Report, now time.Time) *health.Snooze {
	for _, z := range snoozes {
		remains := z.Code == "" || slices.ContainsFunc(heard.Findings, func(f report.Finding) bool {
			return f.Code == z.Code && f.Severity != report.SeverityInfo
		})
		if !z.Active(now) && remains {
			return &z
		}
	}
	return nil
}
