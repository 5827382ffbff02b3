package audit

import (
	"slices"
	"time"

	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// What a timeline audit decodes of commits, so that its requests do not grow with the table.
const (
	// recentCommits hold the versions that a new commit most likely rewrote.
	recentCommits = 3
	maxNewCommits = 32
)

// readBefore returns the commits that the previous report shows as read, by instant.
func (r *reader) readBefore() map[string]report.Instant {
	read := map[string]report.Instant{}
	if r.Previous != nil {
		for _, instant := range r.Previous.Timeline {
			if instant.Rows != nil {
				read[instant.Instant] = instant
			}
		}
	}
	return read
}

// findNewCommits sets the facts New and Continues.
func (r *reader) findNewCommits(active *timeline.Timeline) {
	f, read := &r.facts, r.readBefore()
	var newest time.Time
	undone := false
	for _, earlier := range read {
		if write, found := active.Write(earlier.Instant); found && write.Done() {
			f.Continues = true
		} else if active.Shows(earlier.Instant) {
			undone = true
		}
		if earlier.Modified.After(newest) {
			newest = earlier.Modified
		}
	}
	f.Continues, r.commitUndone = f.Continues && !undone, undone
	f.New = slices.DeleteFunc(active.CommitsByCompletion(), func(commit timeline.Instant) bool {
		return f.Continues && (commit.Modified().Before(newest) || commit.Modified().Equal(read[commit.Time].Modified))
	})
	if r.Depth == report.DepthFull {
		return
	}
	most := recentCommits
	if f.Continues {
		most = maxNewCommits
	}
	f.Continues = f.Continues && len(f.New) <= most
	f.New = last(f.New, most)
}

// nothingIsNew reports whether the commits can tell a timeline audit only what the previous audit knew.
func (r *reader) nothingIsNew() bool {
	f := &r.facts
	if r.Depth == report.DepthFull || !f.Continues || len(f.New) > 0 || r.Previous.LastWrite == nil || r.Previous.Identity == nil {
		return false
	}
	// Only a later commit shows that a pending write had once completed.
	newest, _ := timeline.Last(f.Ledger.Timeline.Commits())
	return !slices.ContainsFunc(f.Ledger.Timeline.Pending(), func(write timeline.Instant) bool {
		at := slices.IndexFunc(r.Previous.Pending, func(p report.Pending) bool { return p.Instant == write.Time })
		return write.Action.WritesData() && (at < 0 && write.Time < newest.Time || at >= 0 && r.Previous.Pending[at].OnceCompleted)
	})
}

// recallCommits stands in for reading them.
func (r *reader) recallCommits() {
	f := &r.facts
	f.LastWrite = *r.Previous.LastWrite
	f.Ledger.External = r.Previous.Identity.Owner == report.OwnerExternal && f.Ledger.OtherFormat() == ""
}

// describeRows gives each commit of the report its rows, from this audit or an earlier one.
// A commit that has them counts as accounted for, so an audit that did not finish adds none.
func (r *reader) describeRows(instants []report.Instant, finished bool) {
	read := r.readBefore()
	for i, instant := range instants {
		if instant.State != string(timeline.Completed) || !timeline.Action(instant.Action).WritesData() {
			continue
		}
		switch commit, readNow := r.facts.Ledger.Commits[instant.Instant]; {
		case readNow && finished && commit.Service:
			instants[i].Rows = &report.Rows{}
		case readNow && finished:
			instants[i].Rows = &report.Rows{Inserted: commit.Inserts, Updated: commit.Updates, Deleted: commit.Deletes}
		case instant.Modified.Equal(read[instant.Instant].Modified):
			instants[i].Rows = read[instant.Instant].Rows
		}
	}
}

func last(instants []timeline.Instant, n int) []timeline.Instant {
	return instants[max(len(instants)-n, 0):]
}
