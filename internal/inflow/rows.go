package inflow

import (
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/report"
)

const (
	// A table is emptied when at most one in emptiedShare of its rows is left, and it had enough to tell.
	emptiedShare = 10
	leastEmptied = 100
)

// Emptied returns the most rows that a removal left, if that is a tenth at most.
func Emptied(w *report.Writes) (left int64, emptied bool) {
	if w.Removal == nil || w.RowBounds.Most == nil {
		return 0, false
	}
	left = max(*w.RowBounds.Most-w.Removal.Deleted, w.RowBounds.Least)
	return left, left*emptiedShare <= w.Removal.RowsBefore
}

// countNew moves the bounds past a write. Hudi counts a delete even if its key was
// not there, and in a log an insert may be an update or an update an insert.
func (f *follower) countNew(c commit) {
	before := f.RowBounds
	copyOnWrite := f.Ledger.Properties.Type == hudi.CopyOnWrite
	gain, after := c.Inserts, report.Range{Least: before.Least - c.Deletes}
	if copyOnWrite {
		after.Least += c.Inserts
	} else {
		gain += c.Updates
	}
	if after.Least = max(after.Least, 0); before.Most != nil {
		after.Most = new(*before.Most + gain)
	}
	replaces := len(c.Cleared.Sorted) > 0
	switch {
	case f.Ledger.External || c.Rows > 0 && c.rows()+c.Deletes == 0: // it does not count its changes
		after = report.Range{}
	case c.Operation == "INSERT_OVERWRITE_TABLE" || replaces && c.Operation == "INSERT_OVERWRITE" && c.Cleared.Sorted[0] == "":
		after = report.Range{Most: new(c.Rows)}
		f.limitDeleted(0)
		if !c.WroteLogs && c.Rows == c.Inserts {
			after.Least = c.Rows
		}
	case replaces:
		after.Least = 0
	}
	if replaces || c.Deletes*2 > before.Least {
		f.suspect(report.Removal{Instant: c.instant, At: c.at, RowsBefore: before.Least})
	}
	f.suspectDelete(c, before)
	f.RowBounds = after
}

// suspectDelete believes Hudi's count of deletes, unless there are more than the table had rows.
func (f *follower) suspectDelete(c commit, table report.Range) {
	if net := c.Deletes - c.rows(); table.Most != nil && c.Deletes <= *table.Most && (*table.Most-net)*emptiedShare <= *table.Most {
		f.suspect(report.Removal{Instant: c.instant, At: c.at, RowsBefore: *table.Most, Deleted: net})
	}
}

// suspect keeps the latest removal, unless the table was far larger before an earlier one.
func (f *follower) suspect(removal report.Removal) {
	known := f.Removal
	if removal.RowsBefore < leastEmptied || !f.recent(removal.At) {
		return
	}
	if known == nil || !f.recent(known.At) || known.Instant != removal.Instant && removal.RowsBefore*2 >= known.RowsBefore ||
		removal.RowsBefore > known.RowsBefore || removal.RowsBefore == known.RowsBefore && removal.Deleted > known.Deleted {
		f.Removal = &removal
	}
}

// count takes the bounds from the live files, and looks for removals that need no earlier audit to be seen.
func (f *follower) count(commits []commit) {
	counted := f.Rows.Bounds()
	// What was carried forward still covers the files whose commits are out of sight.
	if f.Rows.partial() && f.RowBounds.Most != nil && *f.RowBounds.Most >= counted.Least {
		counted = report.Range{Least: max(counted.Least, f.RowBounds.Least), Most: f.RowBounds.Most}
	}
	if f.RowBounds = counted; counted.Most == nil {
		return
	}
	left := *counted.Most
	var replaced map[string]int64
	for _, c := range commits {
		if c.Service || !f.recent(c.at) {
			continue
		}
		var removed int64
		if len(c.Cleared.Sorted) > 0 {
			if replaced == nil {
				replaced = replacedRows(f.Ledger)
			}
			removed = replaced[c.instant] - c.Rows
		} else if c.Deletes >= max(left, leastEmptied/emptiedShare)*(emptiedShare-1) {
			removed = min(c.Deletes, shrunkSince(f.Ledger, c.instant))
		}
		if removed >= left*(emptiedShare-1) {
			f.suspect(report.Removal{Instant: c.instant, At: c.at, RowsBefore: removed + counted.Least})
		}
		if counted.Exact() == nil {
			f.suspectDelete(c, counted)
		}
	}
	if !f.Rows.partial() {
		f.limitDeleted(f.Rows.deleted)
	}
}

// limitDeleted says how many deleted rows the upper bound can still include. Those that a compaction has merged are out of it.
func (f *follower) limitDeleted(most int64) {
	if f.Removal != nil && f.Removal.Deleted > most {
		f.Removal = new(*f.Removal)
		f.Removal.Deleted = most
	}
}

// replacedRows returns, for each replacecommit, the rows that the groups it replaced are known to have held.
func replacedRows(l *ledger.Ledger) map[string]int64 {
	rows := map[string]int64{}
	for id, instant := range l.Replaced {
		if l.Commits[instant].Service {
			continue
		}
		var base ledger.File
		files := l.Written.Group(id)
		for _, file := range files {
			if file.Name.Kind == hudi.Base {
				base = file
			}
		}
		if !countsItsRows(base.Written) {
			continue
		}
		for _, file := range files {
			if file.Name.Kind == hudi.Log && file.Instant > base.Instant {
				base.Rows -= file.Deletes
			}
		}
		rows[instant] += max(base.Rows, 0)
	}
	return rows
}

// shrunkSince returns how many rows base files have lost from a commit on, which tells real deletes from those of absent keys.
func shrunkSince(l *ledger.Ledger, instant string) (lost int64) {
	for _, files := range l.Written.Groups() {
		var held int64
		for _, file := range files {
			if file.Name.Kind != hudi.Base || !countsItsRows(file.Written) {
				continue
			}
			if file.Instant >= instant {
				lost += max(held-file.Rows, 0)
			}
			held = file.Rows
		}
	}
	return lost
}
