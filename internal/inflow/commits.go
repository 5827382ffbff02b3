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
	// copied says that storage's times are not those of its writer.
	copied bool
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
func commitsOf(l *ledger.Ledger, looksCopied bool) []commit {
	active := l.Timeline.CommitsByCompletion()
	dates := l.Timeline.Dating(looksCopied)
	all := archived(l, dates)
	for _, instant := range active {
		summary, read := l.Commits[instant.Time]
		// A service is known by its name, so it breaks nothing if it was not read.
		summary.Service = summary.Service || instant.Planned != instant.Action
		all = append(all, commit{summary, instant.Time, instant.Action, dates.Completed(instant), read || summary.Service, dates.Copied(instant)})
	}
	// A savepoint keeps an old commit active.
	slices.SortStableFunc(all, func(a, b commit) int { return a.at.Compare(b.at) })
	return all
}

// archived dates commits by their names, which are in the writer's zone, and never later than they were.
func archived(l *ledger.Ledger, dates timeline.Dating) (all []commit) {
	active := l.Timeline.Commits()
	oldest := slices.IndexFunc(active, func(i timeline.Instant) bool { return i.Time >= l.Timeline.Start() && i.Planned == i.Action })
	if l.History == nil || oldest < 0 {
		return nil
	}
	named, dated := timeline.Date(active[oldest].Time, time.UTC)
	copied, limit := dates.Copied(active[oldest]), dates.Completed(active[oldest])
	zone := named.Sub(active[oldest].Started()).Round(timeline.ZoneStep)
	if !dated || copied || zone.Abs() > timeline.WidestZone {
		zone = timeline.WidestZone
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
		if at.After(limit) {
			at = limit
		}
		all = append(all, commit{summary, instant, action, at, read, copied})
	}
	slices.SortFunc(all, func(a, b commit) int { return cmp.Compare(a.instant, b.instant) })
	return all
}
