package census

import (
	"time"

	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
)

// churn is the work that was under way at any moment of the listing. Its files
// may be there or not, and listed in the metadata table or not.
type churn struct {
	instants map[string]bool
	deleting map[string]bool
	// writesLogs says that some of it writes logs, and logsSince when the first such began.
	writesLogs bool
	logsSince  time.Time
	// Archival may have moved the timeline's start from the first to the second.
	oldStart, newStart string
}

func newChurn(before, after *ledger.Ledger) churn {
	c := churn{instants: map[string]bool{}, deleting: map[string]bool{}, oldStart: before.Timeline.Start(), newStart: after.Timeline.Start()}
	unsettled := func(instant timeline.Instant) bool {
		earlier, found := before.Timeline.Find(instant.Time, instant.Action)
		return !found || !earlier.Done()
	}
	for _, l := range []*ledger.Ledger{before, after} {
		for _, instant := range l.Timeline.Filter(unsettled) {
			if instant.Action == timeline.ActionSavepoint {
				continue // it shares the time of a completed commit
			}
			c.instants[instant.Time] = true
			if action := instant.Action.CompletesAs(); action == timeline.ActionDeltaCommit || action == timeline.ActionRollback {
				if !c.writesLogs || instant.Started().Before(c.logsSince) {
					c.writesLogs, c.logsSince = true, instant.Started()
				}
			}
			for _, target := range l.Undoes[instant.Time] {
				c.instants[target.Time] = true
			}
			if clean := l.Cleans[instant.Time]; clean != nil && instant.Action == timeline.ActionClean {
				for _, key := range clean.Keys() {
					c.deleting[key] = true
				}
			}
		}
		for key := range l.Cleaning {
			c.deleting[key] = true
		}
	}
	return c
}

// covers reports whether the instant was running, or being undone or archived.
func (c churn) covers(instant string) bool {
	return c.instants[instant] || c.oldStart != "" && c.oldStart <= instant && instant < c.newStart
}
