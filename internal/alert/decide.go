package alert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/verdict"
)

// failuresToAlert lets one failed audit pass as a hiccup.
const failuresToAlert = 2

// Policy is what Decide needs besides the state.
type Policy struct {
	// Anomalies is the setting alert_on_anomalies.
	Anomalies bool
	// Reminder is the time between reminders; 0 sends none.
	Reminder time.Duration
	// Dormant is the time without a write after which a table is dormant; 0 means never.
	Dormant time.Duration
	// PageOn is the mildest severity that pages. Empty leaves the incident as it is.
	PageOn report.Severity
	// FirstLook is true if no audit this deep has finished before, so that what it found may be old.
	FirstLook bool
	// InIntake is true if people will hear of that by a summary.
	InIntake bool
	// Unconfirmed are instants that only look idle so far. What follows from
	// them waits for the full audit.
	Unconfirmed []string
	// AuditFailed is true if the audit that was just stored did not finish.
	AuditFailed bool
	// InOutage is true if an alert about the fleet covers the table's failure.
	InOutage bool
	Pairing

	RequestID string
	Now       time.Time
}

// FailureDue reports whether the table's failing audits should be announced
// now, by its own alert or by the fleet's.
//
// An audit that succeeded does not raise an earlier full audit's failure: after
// an outage, that one is only waiting its turn. Nor is a restore at work an outage.
func FailureDue(s health.State, p Policy) bool {
	if s.Verdict().Failure == nil || s.Failures() < failuresToAlert || s.Announced.Failure || snoozed(s.Snoozes, "", p.Now) {
		return false
	}
	if s.Verdict().Failure.Kind == report.FailureRestoring {
		return false
	}
	snoozeEnded := slices.ContainsFunc(s.Snoozes, func(z health.Snooze) bool { return z.Code == "" })
	return p.AuditFailed || snoozeEnded
}

// Decide puts a transition in the state's outbox if its verdict differs from
// what was last announced, or a reminder is due. It is pure.
//
// Only what is audible can make things worse, and only the whole truth can make
// them better: so a snooze neither pages nor passes for a recovery.
func Decide(s *health.State, p Policy) {
	var (
		told    = s.Announced
		verdict = s.Verdict()
		heard   = audible(verdict, s.Snoozes, p)
		silent  = snoozed(s.Snoozes, "", p.Now)
		// An audit that failed, or whose suspicion is open, resolves nothing.
		whole = verdict.Failure == nil && len(p.Unconfirmed) == 0
		level = findingsOnly(heard, whole).Status
		news  = newsOf(told, heard, whole)
	)
	next := told
	next.Criticals = remembered(told.Criticals, heard, verdict, whole)
	next.Sizes = rememberedSizes(told, heard, verdict, whole)
	next.Dormant = dormant(told.Dormant, verdict, p.Dormant, p.Now)
	next.NewDamage = news.damage && !p.FirstLook || told.NewDamage && len(next.Criticals) > 0

	failed := FailureDue(*s, p) && !p.InOutage
	worse := rank(level) > rank(told.Status) || news.critical != ""
	// In silence, the only good news worth a message is the end of an alert.
	healthy := verdict.Status == report.StatusHealthy
	better := whole && rank(verdict.Status) < rank(told.Status) && (healthy || p.Anomalies && !silent)
	recovered := whole && told.Failure && (healthy || !silent)
	if rank(level) > rank(told.Status) {
		next.Status = level
	}
	if better {
		next.Status = verdict.Status
	}
	next.Failure = failed || told.Failure && !recovered

	t := nextTransition(*s, p.RequestID, p.Now)
	t.Report = heard
	woke := wokenBy(s.Snoozes, heard, p.Now)
	stillWrong := rank(level) > 0 || told.Failure && verdict.Failure != nil && !silent
	waited := p.Now.Sub(told.At)
	overdue := p.Reminder > 0 && waited >= p.Reminder && !next.Dormant && !unheard(s.Outbox, ofTransition) ||
		told.InSummary && waited >= summaryOverdue
	switch {
	case (worse || failed) && !told.Open():
		t.Kind = Opened
	case worse || failed:
		t.Kind = Worsened
		if rank(level) <= rank(told.Status) && !failed {
			t.News = news.critical
		}
	case (better || recovered) && !next.Open():
		t.Kind, t.Report = Resolved, verdict
	case better || recovered:
		t.Kind, t.Report = Improved, verdict
	case news.warning != "" && woke == nil:
		t.Kind, t.News = Worsened, news.warning
	case stillWrong && (overdue || woke != nil || told.Speaker != p.Speaker && told.Speaker != ""):
		t.Kind = Reminder
	}

	var spared bool
	if next.Speaker, spared = speakerAfter(told, t.Kind, failed && !worse, p); t.Kind != "" {
		next.At, next.Count = t.At, told.Count+1
		t.Remarks = remarks(*s, t.Kind, recovered, woke, news)
		t.InSummary = p.InIntake && (t.Kind == Opened || t.Kind == Worsened) || told.InSummary && (t.Kind == Improved || t.Kind == Resolved)
		next.InSummary = t.InSummary && next.Open()
		if t.InSummary = t.InSummary || spared; failed && p.SpeaksFor != "" {
			t.Remarks = append(t.Remarks, "Access to "+p.SpeaksFor+" is denied too. This alert stands for both tables.")
		}
		s.Post(t)
	}
	s.Announced = next
	if whole || t.Kind != "" {
		s.Snoozes = slices.DeleteFunc(slices.Clone(s.Snoozes), func(z health.Snooze) bool { return !z.Active(p.Now) })
	}
	if t.News != "" && t.News != news.critical && !p.pages(report.SeverityWarning) {
		t.Kind = "" // a new warning must not reopen an incident that someone has closed
	}
	decidePage(s, t, heard, whole, p)
}

// DecideAccepted is Decide for a state in which a person has just accepted losses.
// The table's next audit publishes the alert. What was never announced, or waits
// for a full audit's word, is left for that audit to decide, which knows the settings.
func DecideAccepted(s *health.State, now time.Time) {
	if s.Announced.Open() && s.FollowUp.SuspectedSince.IsZero() {
		dormant := s.Announced.Dormant
		Decide(s, Policy{Anomalies: true, Now: now, Pairing: Pairing{Speaker: s.Announced.Speaker}})
		s.Announced.Dormant = dormant
	}
}

// nextTransition returns the id, time and origin of the table's next alert.
func nextTransition(s health.State, requestID string, now time.Time) health.Transition {
	told := s.Announced
	t := health.Transition{
		Delivery:  health.Delivery{ID: newID(s.Location, s.FirstAudit.UnixNano(), told.Count+1)},
		From:      announcedStatus(told),
		At:        now.UTC(),
		RequestID: requestID,
	}
	if !t.At.After(told.At) {
		// This audit lost a race for the store. Subscribers order alerts by time.
		t.At = told.At.Add(time.Millisecond)
	}
	return t
}

func remarks(s health.State, kind string, recovered bool, woke *health.Snooze, news news) []string {
	var all []string
	if news.grown != "" {
		all = append(all, news.grown)
	}
	if recovered {
		all = append(all, "Audits of this table succeed again.")
	}
	if s.Verdict().Failure != nil && s.Failures() >= failuresToAlert {
		all = append(all, fmt.Sprintf("%d audits in a row have given no verdict, since %s. The gate is shut.", s.Failures(), s.FailingSince.Format(time.RFC3339)))
	}
	if !s.FollowUp.SuspectedSince.IsZero() && len(s.Merged.Pending) > 0 {
		all = append(all, "No full audit has confirmed that the pending write is idle. Its writer may still be adding data files.")
	}
	if word := s.Acceptance; word != nil && word.At.After(s.Announced.At) {
		all = append(all, fmt.Sprintf("At %s, %s", word.At.Format(time.RFC3339), word))
	}
	if woke != nil && kind != Resolved {
		all = append(all, fmt.Sprintf("A snooze ended at %s. Its reason was: %s", woke.Until.Format(time.RFC3339), woke.Reason))
	}
	return all
}

// findingsOnly is the verdict that the findings alone give. In a partial view
// only critical ones count; warnings can wait for a whole one.
func findingsOnly(r report.Report, whole bool) report.Report {
	r.Failure = nil
	if verdict.Conclude(&r); !whole && r.Severity != report.SeverityCritical {
		r.Status, r.Severity = report.StatusHealthy, report.SeverityOK
	}
	return r
}

// rank orders the statuses that findings give. Healthy and empty are 0.
func rank(s report.Status) int {
	return 1 + slices.Index([]report.Status{report.StatusDegraded, report.StatusCleanOverdue, report.StatusRaised, report.StatusAbandonedWrite, report.StatusDamaged}, s)
}

func announcedStatus(a health.Announced) report.Status {
	if a.Failure {
		return report.StatusUnknown
	}
	return cmp.Or(a.Status, report.StatusHealthy)
}
