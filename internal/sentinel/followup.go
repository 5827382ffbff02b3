package sentinel

import (
	"fmt"
	"slices"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/report"
)

// lostAfter is when a queued full audit that never came is asked for again.
const lostAfter = time.Hour

// followUp decides when a timeline audit needs a full one. No loop can form:
// only timeline audits ask, and they ask once for each reason.
type followUp struct {
	state    *health.State
	settings config.Settings
	schedule health.Schedule
	now      time.Time
}

// suspect notes since when a write looks dead without a full audit's word, and
// returns the instants whose page can still wait for that word.
func (f followUp) suspect() []string {
	s := f.state
	idle := suspects(s.Merged, s.Full, f.settings)
	switch {
	case len(idle) == 0 && s.Merged.Failure == nil:
		s.FollowUp.SuspectedSince = time.Time{}
	case len(idle) > 0 && s.FollowUp.SuspectedSince.IsZero():
		s.FollowUp.SuspectedSince = f.now
	}
	if f.cannotConfirm() || f.now.Sub(s.FollowUp.SuspectedSince) >= 2*f.schedule.TimelineInterval {
		return nil
	}
	instants := make([]string, len(idle))
	for i, p := range idle {
		instants[i] = p.Instant
	}
	return instants
}

// cannotConfirm reports whether full audits have failed for good since the suspicion.
func (f followUp) cannotConfirm() bool {
	full := f.state.Full
	return full.Failures > 1 && !full.Started().Before(f.state.FollowUp.SuspectedSince)
}

// suspects returns the instants that r calls idle and the last full audit did
// not. Their writers may be adding data files, which only a full audit sees.
func suspects(r report.Report, full health.Result, settings config.Settings) []report.Pending {
	var idle []report.Pending
	for _, p := range r.Pending {
		if looksDead(p) && !confirmed(p, full, hours(settings.InflightTimeoutHours)) {
			idle = append(idle, p)
		}
	}
	return idle
}

func looksDead(p report.Pending) bool {
	if p.Verdict == report.VerdictStalled {
		return p.State == "inflight" && !slices.Contains([]string{"clean", "rollback", "restore", "indexing", "savepoint"}, p.Action)
	}
	return p.Verdict == report.VerdictAbandoned || p.Verdict == report.VerdictUndecided
}

func confirmed(p report.Pending, full health.Result, timeout time.Duration) bool {
	if !full.OK() {
		return false
	}
	for _, seen := range full.Report.Pending {
		if seen.Instant == p.Instant && seen.Action == p.Action {
			return looksDead(seen) && !p.LastActivity.After(full.Started())
		}
	}
	// A report that was cut to fit lists only some of its dead writes.
	return health.WasCut(*full.Report) && full.Started().Sub(p.LastActivity) >= timeout
}

// ask requests a full audit if there is a new reason for one.
func (f followUp) ask(timelineRecovered bool) {
	s := f.state
	if !storageFindingsOpen(s.Full) {
		s.FollowUp.Rounds = 0
	}
	reason, spaced := f.reason(timelineRecovered)
	lost := !answered(*s) && f.now.Sub(s.FollowUp.Asked) >= lostAfter
	if reason == "" || reason == s.FollowUp.Reason && !lost {
		return
	}
	s.FollowUp.Reason, s.FollowUp.Asked, s.FollowUp.Queued = reason, f.now, false
	if spaced {
		s.FollowUp.Rounds++
	}
}

// reason names what a full audit would settle, in words that stay the same for
// as long as the question does.
func (f followUp) reason(timelineRecovered bool) (reason string, spaced bool) {
	s := f.state
	switch idle := suspects(s.Merged, s.Full, f.settings); {
	case s.Full.Failures == 1:
		return "a second try after " + s.Full.Started().Format(time.RFC3339Nano), false
	case s.Full.Failures > 1 && timelineRecovered:
		return "storage is readable again at " + s.Timeline.Started().Format(time.RFC3339Nano), false
	case len(idle) > 0 && !f.cannotConfirm():
		newest := idle[len(idle)-1]
		return fmt.Sprintf("%s looks dead after the full audit of %s", newest.Instant, s.Full.Started().Format(time.RFC3339Nano)), false
	case s.Full.Report == nil:
		return "a new table", false
	case f.now.Sub(s.Full.Started()) >= 2*f.schedule.FullInterval:
		return "the schedule has sent none since " + s.Full.Started().Format(time.RFC3339Nano), false
	case f.deletionAwaits():
		return "files were deleted after the full audit of " + s.Full.Started().Format(time.RFC3339Nano), false
	case s.Full.OK() && slices.ContainsFunc(s.Losses, f.awaitsWayBack):
		return "a commit lost rows after the full audit of " + s.Full.Started().Format(time.RFC3339Nano), false
	case s.Full.OK() && s.Merged.Schema != nil && slices.ContainsFunc(s.Merged.Schema.Changes, func(c report.SchemaChange) bool { return c.Unverified }):
		return "a column's type changed after the full audit of " + s.Full.Started().Format(time.RFC3339Nano), false
	case !storageFindingsOpen(s.Full):
		return "", false
	case s.Acceptance != nil && s.Acceptance.At.After(s.Full.Started()) && slices.ContainsFunc(s.Full.Report.Findings, heldByALoss):
		return "a loss was accepted at " + s.Acceptance.At.Format(time.RFC3339Nano), false
	}
	for _, action := range []string{"restore", "rollback", "clean"} {
		instant := completedSince(*s.Timeline.Report, *s.Full.Report, action)
		if instant != "" && f.now.Sub(s.FollowUp.Asked) >= f.spacing(action) {
			return action + " " + instant + " completed", true
		}
	}
	return "", false
}

// awaitsWayBack is true of the first lost rows that only a timeline audit has seen.
// Later ones wait for the schedule, or two writers without a lock would cost a full audit at each commit.
func (f followUp) awaitsWayBack(l loss.Loss) bool {
	known := slices.ContainsFunc(f.state.Full.Report.Findings, func(found report.Finding) bool { return found.Code == report.CodeRowsLost })
	return l.Kind == loss.Rows && !l.Accepted && !known && l.Since.After(f.state.Full.Started())
}

// heldByALoss is true of a finding whose remedy an open loss may have withheld.
func heldByALoss(f report.Finding) bool {
	return !f.Loss && f.Depth == report.DepthFull && f.Severity != report.SeverityInfo
}

// spacing keeps a table that cleans after every commit, and stays bloated, from
// costing a full audit each time: the wait doubles up to the schedule's own.
func (f followUp) spacing(action string) time.Duration {
	const maxDoublings = 10
	switch rounds := f.state.FollowUp.Rounds; {
	case rounds == 0:
		return 0
	case action != "clean":
		return f.schedule.TimelineInterval
	default:
		return min(f.schedule.TimelineInterval<<min(rounds-1, maxDoublings), f.schedule.FullInterval)
	}
}

// answered reports whether a full audit has started since one was last asked for.
func answered(s health.State) bool { return s.Full.Started().After(s.FollowUp.Asked) }

func storageFindingsOpen(full health.Result) bool {
	return full.OK() && slices.ContainsFunc(full.Report.Findings, func(f report.Finding) bool {
		// The files of an abandoned write are in the storage figures too.
		return f.Severity != report.SeverityInfo && f.Depth == report.DepthFull || f.Code == report.CodeAbandonedWrite
	})
}

// completedSince returns the newest completed instant of an action, unless the
// full audit had seen it.
func completedSince(timeline, full report.Report, action string) string {
	if !timeline.AuditTimestamp.After(full.AuditTimestamp) {
		return ""
	}
	for _, i := range slices.Backward(timeline.Timeline) {
		if i.Action != action || i.State != "completed" {
			continue
		}
		if slices.ContainsFunc(full.Timeline, func(seen report.Instant) bool { return seen.Instant == i.Instant && seen.State == i.State }) {
			return ""
		}
		return i.Instant
	}
	return ""
}
