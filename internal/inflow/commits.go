package inflow

import (
	"cmp"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
)

// commit is a completed write or service. Its summary is empty unless it was read.
type commit struct {
	ledger.Commit
	instant string
	action  timeline.Action
	at      time.Time
	read    bool
}

// loads reports whether it inserted or updated rows. A job that only deletes must not hide a source that has died.
func (c commit) loads() bool { return c.Fresh && len(c.Fed.Sorted) > 0 }

func (c commit) rows() int64 { return c.Inserts + c.Updates }

// Unseen returns the active commits that completed after an account's newest.
func Unseen(active *timeline.Timeline, through string) []timeline.Instant {
	commits := active.CommitsByCompletion()
	return commits[slices.IndexFunc(commits, func(i timeline.Instant) bool { return i.Time == through })+1:]
}

// commitsOf returns the archived and the active commits, in the order of their completion.
func commitsOf(l *ledger.Ledger) []commit {
	active := l.Timeline.CommitsByCompletion()
	all := archived(l, active)
	for _, instant := range active {
		summary, read := l.Commits[instant.Time]
		// A service is known by its name, so it breaks nothing if it was not read.
		summary.Service = summary.Service || instant.Planned != instant.Action
		all = append(all, commit{summary, instant.Time, instant.Action, instant.Modified().UTC(), read || summary.Service})
	}
	// A savepoint keeps an old commit active.
	slices.SortStableFunc(all, func(a, b commit) int { return a.at.Compare(b.at) })
	return all
}

// archived dates commits by their names, which are in the writer's zone, and never later than they were.
func archived(l *ledger.Ledger, active []timeline.Instant) (all []commit) {
	oldest := slices.IndexFunc(active, func(i timeline.Instant) bool { return i.Time >= l.Timeline.Start() && i.Planned == i.Action })
	if l.History == nil || oldest < 0 {
		return nil
	}
	named, dated := timeline.Date(active[oldest].Time, time.UTC)
	// After a copy the difference is no zone's. The easternmost makes no write newer than it is.
	const zoneStep, widestZone = 15 * time.Minute, 14 * time.Hour
	zone := named.Sub(active[oldest].Started()).Round(zoneStep)
	if !dated || zone.Abs() > widestZone {
		zone = widestZone
	}
	for instant, action := range l.History.Committed {
		completion := l.History.CompletionTime[instant]
		at, dated := timeline.Date(cmp.Or(completion, instant), time.UTC)
		if _, stillActive := l.Timeline.Write(instant); stillActive || !dated {
			continue
		}
		summary, read := l.Commits[instant]
		if at = at.Add(-zone); completion == "" {
			at = at.Add(summary.Took)
		}
		if limit := active[oldest].Modified().UTC(); at.After(limit) {
			at = limit
		}
		all = append(all, commit{summary, instant, action, at, read})
	}
	slices.SortFunc(all, func(a, b commit) int { return cmp.Compare(a.instant, b.instant) })
	return all
}
