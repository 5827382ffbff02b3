package sentinel

import (
	"context"
	"time"

	"hudi-sentinel/internal/health"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

const (
	// streamPause leaves ten seconds for the queue and the audit, of the three minutes that a stream's record may be behind.
	streamPause = 170 * time.Second
	// A stream made so many commits within streamWindow.
	streamCommits = 10
	streamWindow  = 20 * time.Minute
	// clockSlack allows for the clocks of the queue and of other functions.
	clockSlack = 2 * time.Second
)

// resting reports whether a job can leave its event to the audit that is queued for the end of a stream's pause.
func resting(state health.State, job Job, now time.Time) bool {
	wait := state.NextAudit.Sub(now)
	return job.MayWait && job.Depth == report.DepthTimeline && !job.EventTime.IsZero() && wait > 0 && wait <= streamPause
}

// queueNext queues a stream's next audit, and returns when that is due. It
// returns zero for any other table, and if the queue refuses: each event is then audited.
func (p *Pipeline) queueNext(ctx context.Context, job Job, own report.Report) time.Time {
	due := own.AuditTimestamp.Add(streamPause)
	delay := due.Sub(p.now())
	if p.EnqueueLater == nil || !job.MayWait || own.Depth != report.DepthTimeline || own.Failure != nil || delay <= 0 || !isStream(own) {
		return time.Time{}
	}
	due = due.Add(-clockSlack)
	if err := p.EnqueueLater(ctx, Job{Settings: job.Settings, Depth: report.DepthTimeline, EventTime: due}, delay); err != nil {
		if p.Log != nil {
			p.Log.WarnContext(ctx, "could not queue a stream's next audit", "location", own.Location, "error", err.Error())
		}
		return time.Time{}
	}
	return due
}

func isStream(r report.Report) bool {
	var commits int
	var oldest, newest time.Duration = 0, streamWindow
	for _, instant := range r.Timeline {
		age := r.AuditTimestamp.Sub(instant.Modified)
		if instant.State == string(timeline.Completed) && timeline.Action(instant.Action).WritesData() && age < streamWindow {
			commits, oldest, newest = commits+1, max(oldest, age), min(newest, age)
		}
	}
	// A table that was just copied has many new commits too, all at once.
	return commits >= streamCommits && newest < streamPause && oldest-newest >= time.Minute
}
