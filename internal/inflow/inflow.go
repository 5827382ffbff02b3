// Package inflow follows the data that commits bring to a table: when and where
// it landed, how many rows there are, and how far each stream has come. It
// builds on the previous audit's account and the commits since, and touches no storage.
package inflow

import (
	"maps"
	"math"
	"slices"
	"time"

	"hudi-sentinel/internal/habit"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/report"
)

// Memory is how long an anomaly stays reported, so that it outlasts one audit.
const Memory = 24 * time.Hour

// An event time further ahead of its commit than this is a mistake in the data, and would hold a gate open.
const maxEventLead = time.Hour

// Input is one audit's view of a table's commits.
type Input struct {
	Now    time.Time
	Ledger *ledger.Ledger
	// Previous may be nil, and is not changed.
	Previous *report.Writes
	// New are the commits that the previous audit is known not to have read.
	New []timeline.Instant
	// Undone says that one which it did read is gone.
	Undone bool
	// Copied says that some of storage's times are those of a copy, and say nothing of the writers.
	Copied bool

	// Log and Rows are set by a full audit: the writes that earlier ones saw, and what the live files hold.
	Log  *habit.Log
	Rows *Tally
}

// follower is the account while commits are added to it.
type follower struct {
	Input
	report.Writes
	// positions are the checkpoints of the commits added so far, uncut.
	positions map[[2]string]report.Checkpoint
}

// Follow returns the account as of the ledger's newest commit. It adds to Input.Log.
//
// Every commit that the ledger holds without a break is added, the old ones too, which
// changes nothing that was right and mends what an earlier audit missed.
func Follow(in Input) *report.Writes {
	all := commitsOf(in.Ledger, in.Copied)
	unbroken := len(all)
	for unbroken > 0 && all[unbroken-1].read {
		unbroken--
	}
	f := follower{Input: in, positions: map[[2]string]report.Checkpoint{}}
	firstNew, continues := f.resume(all, unbroken)
	if in.Log != nil {
		f.learn(all)
	}
	var lastLoad time.Time
	for i, c := range all {
		if i == firstNew && continues && f.WrittenAt != nil {
			lastLoad = time.Unix(*f.WrittenAt, 0)
		}
		if i >= unbroken && !c.Service {
			f.add(c, lastLoad, i >= firstNew)
		}
		if c.loads() {
			if f.WrittenAt = latest(f.WrittenAt, c.at.Unix()); i >= unbroken {
				lastLoad = c.at
			}
		}
		f.Through = c.instant
	}
	if !continues && lastLoad.IsZero() && in.Log == nil {
		f.Rhythm = nil // a commit that was not read may have brought data
	}
	if in.Rows != nil {
		f.count(all[unbroken:])
	}
	f.finish()
	return &f.Writes
}

// resume takes over what still holds of the previous account. It returns the first commit
// that this had not seen, and whether all from there on are at hand.
func (f *follower) resume(all []commit, unbroken int) (firstNew int, continues bool) {
	f.Partitions, f.Checkpoints, f.Anomalies = map[string]int64{}, []report.Checkpoint{}, []report.Anomaly{}
	was := f.Previous
	if was == nil {
		return unbroken, false
	}
	f.LearnedAt, f.Rhythm, f.UsualRows = was.LearnedAt, was.Rhythm, was.UsualRows
	through := slices.IndexFunc(all, func(c commit) bool { return c.instant == was.Through })
	if f.Undone || through < 0 && was.Through >= f.Ledger.Timeline.Start() { // the account holds what was undone
		return unbroken, false
	}
	f.WrittenAt, f.Removal, f.Anomalies = was.WrittenAt, was.Removal, append(f.Anomalies, was.Anomalies...)
	if through < 0 || through+1 < unbroken {
		// A commit that nobody read may have dropped anything. A table that is made anew looks the same.
		if was.Through != "" && len(all) > 0 {
			first := all[min(unbroken, len(all)-1)]
			f.suspect(report.Removal{Instant: first.instant, At: first.at, Unseen: true, RowsBefore: was.RowBounds.Least})
		}
		return unbroken, false
	}
	maps.Copy(f.Partitions, was.Partitions)
	f.Checkpoints = append(f.Checkpoints, was.Checkpoints...)
	f.EventTime, f.EventPartition, f.CommitSeconds = was.EventTime, was.EventPartition, was.CommitSeconds
	// Storage's times are in seconds, so a second writer's commit can turn up before the newest that was counted.
	if len(f.New) == 0 || !slices.ContainsFunc(all[:through], func(c commit) bool { return c.instant == f.New[0].Time }) {
		f.RowBounds = was.RowBounds
	}
	return through + 1, true
}

// add takes in one write. lastLoad is the time of the load before it, or zero if that is not known.
func (f *follower) add(c commit, lastLoad time.Time, isNew bool) {
	f.clear(c)
	if isNew {
		f.countNew(c)
	}
	f.addCheckpoints(c, isNew)
	if c.Took > 0 && !c.copied {
		f.CommitSeconds = new(math.Round(c.Took.Seconds()*10) / 10)
	}
	if !c.loads() {
		return
	}
	for _, partition := range c.Fed.Sorted {
		f.Partitions[partition] = max(f.Partitions[partition], c.at.Unix())
	}
	if event := time.UnixMilli(c.EventTime); c.EventTime > 0 && event.Sub(c.at) <= maxEventLead && (f.EventTime == nil || event.Unix() >= *f.EventTime) {
		f.EventTime, f.EventPartition = new(event.Unix()), c.EventPartition
	}
	// A load that is overdue may have a backlog to catch up on.
	overdue := lastLoad.IsZero()
	if f.Rhythm != nil && !overdue {
		var lapsed *report.Rhythm
		if lapsed, overdue = habit.Observe(*f.Rhythm, lastLoad, c.at); isNew && f.Log == nil {
			f.Rhythm = lapsed
		}
	}
	if kind, bound := habit.Unusual(f.UsualRows, c.rows(), overdue); kind != "" {
		f.note(report.Anomaly{Kind: kind, Instant: c.instant, At: c.at, From: bound, To: c.rows()})
	}
}

// note keeps the newest anomaly of each kind and writer.
func (f *follower) note(anomaly report.Anomaly) {
	switch at := slices.IndexFunc(f.Anomalies, func(a report.Anomaly) bool { return a.Kind == anomaly.Kind && a.Writer == anomaly.Writer }); {
	case at < 0:
		f.Anomalies = append(f.Anomalies, anomaly)
	case anomaly.At.After(f.Anomalies[at].At):
		f.Anomalies[at] = anomaly
	}
}

func (f *follower) recent(at time.Time) bool { return f.Now.Sub(at) < Memory }

// finish bounds the account, and derives what follows from it.
func (f *follower) finish() {
	f.trimPartitions()
	f.trimCheckpoints()
	f.Anomalies = slices.DeleteFunc(f.Anomalies, func(a report.Anomaly) bool { return !f.recent(a.At) })
	if f.Removal != nil && (!f.recent(f.Removal.At) || f.RowBounds.Least*emptiedShare > f.Removal.RowsBefore) {
		f.Removal = nil
	}
	f.RowCount = f.RowBounds.Exact()
	if f.EventTime != nil {
		f.EventLagSeconds = new(max(f.Now.Unix()-*f.EventTime, 0))
	}
	if f.Rhythm != nil && f.WrittenAt != nil {
		f.NextDue = new(habit.Due(*f.Rhythm, time.Unix(*f.WrittenAt, 0)))
	}
}

func latest(known *int64, other int64) *int64 {
	if known != nil && *known >= other {
		return known
	}
	return &other
}
