package check

import (
	"fmt"
	"math"
	"time"

	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/liveness"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/render"
	"hudi-sentinel/internal/report"
)

const (
	// heartbeatLife is how long Hudi trusts a heartbeat by default. A shorter timeout never overrules it.
	heartbeatLife = 2 * time.Minute
	// heartbeatLag is how far a heartbeat may trail the writer's other files and still have died with it.
	heartbeatLag = 10 * time.Minute
)

// JudgePending gives every pending instant its verdict, oldest first.
func JudgePending(f *Facts) []report.Pending {
	pending := []report.Pending{}
	for _, instant := range f.Latest.Timeline.Pending() {
		pending = append(pending, f.judge(instant))
	}
	for i := range pending {
		if pending[i].Verdict == report.VerdictAbandoned || pending[i].Verdict == report.VerdictUndecided {
			f.noteCompletion(&pending[i])
		}
		if pending[i].Verdict == report.VerdictAbandoned {
			f.judgeRollback(&pending[i], pending)
		}
	}
	return pending
}

func (f *Facts) judge(instant timeline.Instant) report.Pending {
	// A savepoint shares its time with a commit, whose traces are not its own.
	var signs liveness.Signs
	if read := f.Signs[instant.Time]; read != nil && instant.Action != timeline.ActionSavepoint {
		signs = *read
	}
	for _, file := range instant.Files() {
		signs.Timeline.Add(file)
	}
	newest := signs.Newest()
	p := report.Pending{
		Instant: instant.Time, Action: string(instant.Action), State: string(instant.State),
		LastActivity: newest.ModTime.UTC(), WroteFiles: signs.Markers.Count+signs.Data.Count > 0,
	}
	lastSign := newest.Key
	// Only a full audit sees data files, so a timeline audit goes by what the last one saw.
	if earlier, found := f.previously(p); found && !f.DataRead {
		p.WroteFiles = p.WroteFiles || earlier.WroteFiles
		if earlier.LastActivity.After(p.LastActivity) {
			p.LastActivity, lastSign = earlier.LastActivity, "seen by an earlier audit"
		}
	}
	idle := max(f.Now.Sub(p.LastActivity), 0)
	p.IdleHours = math.Round(idle.Hours()*100) / 100
	if targets := f.Latest.Undoes[instant.Time]; instant.Action == timeline.ActionRollback && len(targets) > 0 {
		p.Target = targets[0].Time
	}

	heartbeat := signs.Heartbeat.Newest.ModTime
	beating := signs.Heartbeat.Count > 0 && f.Now.Sub(heartbeat) < heartbeatLife
	outlivedHeartbeat := signs.Heartbeat.Count > 0 && p.LastActivity.Sub(heartbeat) > heartbeatLag
	quiet := fmt.Sprintf("no sign of life for %s (last: %s)", render.Duration(idle), lastSign)
	_, known := f.Ledger.Timeline.Find(instant.Time, instant.Action)
	switch {
	case f.waitsAsPlan(instant):
		p.Verdict, p.Reason = f.judgePlan(instant, idle)
	case !known:
		p.Verdict, p.Reason = report.VerdictActive, "it began during the audit"
	case idle < f.Timeout() || beating:
		p.Verdict, p.Reason = report.VerdictActive, fmt.Sprintf("last sign of life %s ago (%s)", render.Duration(idle), lastSign)
		if outlivedHeartbeat {
			p.Reason += fmt.Sprintf("; its heartbeat stopped %s ago, so Hudi will refuse its commit: stop the job before any rollback", f.since(heartbeat))
		}
	case !f.isWrite(instant):
		p.Verdict, p.Reason = report.VerdictStalled, quiet
	default:
		p.Verdict, p.Reason = f.judgeIdleWrite(instant, &signs, quiet)
		if p.ProvenDead = p.Verdict == report.VerdictAbandoned && signs.Heartbeat.Count > 0 && !outlivedHeartbeat; p.ProvenDead {
			p.Reason += "; its heartbeat expired"
		}
	}
	return p
}

func (f *Facts) previously(p report.Pending) (report.Pending, bool) {
	if f.Previous != nil {
		for _, earlier := range f.Previous.Pending {
			if earlier.Instant == p.Instant && earlier.Action == p.Action {
				return earlier, true
			}
		}
	}
	return report.Pending{}, false
}

// isWrite tells a write, which dies with its writer, from a service, which Hudi retries.
func (f *Facts) isWrite(instant timeline.Instant) bool {
	return instant.Action.WritesData() && instant.Action == instant.Action.CompletesAs() && !f.Latest.IsClustering(instant)
}

func (f *Facts) waitsAsPlan(instant timeline.Instant) bool {
	return instant.State == timeline.Requested && !f.isWrite(instant) && !isUndo(instant.Action)
}

func (f *Facts) judgePlan(instant timeline.Instant, idle time.Duration) (report.Verdict, string) {
	name, limit := "max_plan_wait_hours", f.Settings.MaxPlanWaitHours
	if instant.Action == timeline.ActionClean {
		name, limit = "max_clean_interval_hours", f.Settings.MaxCleanIntervalHours
	}
	waited := "the plan has waited " + render.Duration(idle) + " for a job to run it"
	if idle > hours(limit) {
		return report.VerdictStalled, waited + " (" + setting(name, limit) + ")"
	}
	return report.VerdictScheduled, waited
}

func (f *Facts) judgeIdleWrite(instant timeline.Instant, signs *liveness.Signs, quiet string) (report.Verdict, string) {
	switch {
	case signs.Undated():
		return report.VerdictUndecided, "storage gives no modification time for some of its files, so its age is not known"
	case f.Latest.IsDamaged(instant):
		return report.VerdictUndecided, quiet + "; its plan is unreadable, so it may be a clustering and not a write"
	case f.Settings.Writer == config.WriterFlink:
		return report.VerdictUndecided, quiet + "; the writer is Flink, which may commit it when it restarts"
	case f.flinkWrites():
		return report.VerdictUndecided, quiet + "; Flink has written this table (" + f.FlinkSign + ") and may commit it when it restarts"
	default:
		return report.VerdictAbandoned, quiet
	}
}

// IsWaitingPlan reports whether a pending instant is a plan that may still wait, and so owes no sign of life.
func (f *Facts) IsWaitingPlan(instant timeline.Instant) bool {
	verdict, _ := f.judgePlan(instant, f.Now.Sub(instant.Modified()))
	return f.waitsAsPlan(instant) && verdict == report.VerdictScheduled
}
