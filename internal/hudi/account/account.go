// Package account follows each file group's rows from commit to commit, by
// commit metadata alone, and finds where a commit left some out.
//
// The ledger may hold any part of the table's commits. One that it lacks can
// hide a gap, and never makes one.
package account

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
)

// Cause is how a commit came to leave rows out.
type Cause int

// The causes of a gap.
const (
	// ShortRewrite has fewer rows than the version that it rewrote allows.
	ShortRewrite Cause = iota
	// OlderVersion built on a version that another commit had already superseded.
	OlderVersion
	// SkippedLogs made a base file without all of the logs that were committed before it.
	SkippedLogs
	// ShortClustering wrote fewer rows than it read. Its Group is the first that it read.
	ShortClustering
)

// Gap is what one commit left out of one file group.
type Gap struct {
	Commit string
	Group  ledger.GroupID
	Cause  Cause
	// Rows counts the rows that are gone and the updates and deletes that are undone.
	Rows int64
	// Holders are the files that those rows were in, and Victim the commit of the first.
	Holders []string
	Victim  string
}

// Options say what to judge.
type Options struct {
	// Since is the oldest commit to judge. Older ones only give what later ones started from.
	Since string
	// Flink is asked, before a doubtful count of rows is relied on, whether Flink writes the table.
	Flink func() bool
	// Excused files are known to be lost, so leaving them out is no new gap.
	Excused func(key string) bool
}

// Result is the account of a ledger's commits.
type Result struct {
	// Gaps are sorted by commit.
	Gaps []Gap
	// Unread maps each judged commit to the commits that it started from and the ledger lacks.
	Unread map[string][]string
}

// write is one committed base or log file.
type write struct {
	ledger.Written
	key string
	// slice places the file among its group's: see ledger.SliceTime.
	slice   string
	service bool
}

// group holds a file group's writes, oldest first.
type group struct {
	id          ledger.GroupID
	bases, logs []write
}

type accountant struct {
	Options
	ledger *ledger.Ledger
	groups map[ledger.GroupID]*group
	result Result
}

// Take accounts for every commit in the ledger.
func Take(l *ledger.Ledger, opts Options) Result {
	a := &accountant{Options: opts, ledger: l, groups: map[ledger.GroupID]*group{}, result: Result{Unread: map[string][]string{}}}
	if l.External {
		return a.result // another format's commits carry no lineage
	}
	for key, written := range l.Written {
		a.add(key, written)
	}
	for _, g := range a.groups {
		for _, writes := range [][]write{g.bases, g.logs} {
			slices.SortFunc(writes, func(x, y write) int { return cmp.Or(cmp.Compare(x.slice, y.slice), cmp.Compare(x.key, y.key)) })
		}
		g.bases = oneForEachCommit(g.bases)
		for position, base := range g.bases {
			if base.Instant >= a.Since && !a.overwritten(g.id, base.Instant) {
				a.judgeRewrite(g, position)
			}
		}
	}
	for _, instant := range slices.Sorted(maps.Keys(l.Clustered)) {
		if instant >= a.Since {
			a.judgeClustering(instant)
		}
	}
	slices.SortFunc(a.result.Gaps, func(x, y Gap) int {
		return cmp.Or(strings.Compare(x.Commit, y.Commit), strings.Compare(x.Holders[0], y.Holders[0]), cmp.Compare(x.Cause, y.Cause))
	})
	return a.result
}

func (a *accountant) add(key string, written ledger.Written) {
	id, file := ledger.Identify(key)
	if file.Kind != hudi.Base && file.Kind != hudi.Log {
		return
	}
	g := a.groups[id]
	if g == nil {
		g = &group{id: id}
		a.groups[id] = g
	}
	w := write{Written: written, key: key, slice: a.ledger.SliceTime(file), service: a.ledger.Commits[written.Instant].Service || written.LogsRead > 0}
	if file.Kind == hudi.Base {
		g.bases = append(g.bases, w)
	} else if w.Rows+w.Deletes > 0 && !a.Excused(key) { // Hudi does not count a log that has no block
		g.logs = append(g.logs, w)
	}
}

// oneForEachCommit keeps, of the files that Flink flushed under one instant, the
// one that started from an earlier commit. Its rows are then not the version's.
func oneForEachCommit(bases []write) []write {
	var kept []write
	for _, base := range bases {
		last := len(kept) - 1
		if last < 0 || kept[last].Instant != base.Instant {
			kept = append(kept, base)
			continue
		}
		if kept[last].Previous == base.Instant {
			kept[last] = base
		}
		kept[last].Repeated = true
	}
	return kept
}

// overwritten reports whether the group's rows were later given up on purpose.
func (a *accountant) overwritten(id ledger.GroupID, instant string) bool {
	by := a.replacedBy(id)
	commit, read := a.ledger.Commits[by]
	return by > instant && read && !commit.Service
}

func (a *accountant) replacedBy(id ledger.GroupID) string {
	return cmp.Or(a.ledger.Replaced[id], a.ledger.ReplacedInArchive(id))
}

func (a *accountant) gap(commit string, id ledger.GroupID, cause Cause, rows int64, holders ...write) {
	if rows <= 0 || len(holders) == 0 {
		return
	}
	gap := Gap{Commit: commit, Group: id, Cause: cause, Rows: rows, Victim: holders[0].Instant}
	for _, holder := range holders {
		gap.Holders = append(gap.Holders, holder.key)
	}
	a.result.Gaps = append(a.result.Gaps, gap)
}

func (a *accountant) needs(commit, earlier string) {
	if _, read := a.ledger.Commits[earlier]; !read {
		a.result.Unread[commit] = append(a.result.Unread[commit], earlier)
	}
}

// version returns the position of the base file that a commit wrote.
func (g *group) version(instant string) (int, bool) {
	return slices.BinarySearchFunc(g.bases, instant, func(w write, instant string) int { return cmp.Compare(w.Instant, instant) })
}

// logsIn returns the logs of the slices from one time up to, and not including, another.
func (g *group) logsIn(from, until string) []write {
	position := func(time string) int {
		at, _ := slices.BinarySearchFunc(g.logs, time, func(w write, time string) int { return cmp.Compare(w.slice, time) })
		return at
	}
	return g.logs[min(position(from), position(until)):position(until)]
}

// changes sums what data writes did in some files. A service only repeats what others did.
func changes(writes []write) (rows int64, holders []write) {
	for _, w := range writes {
		if !w.service && w.Changes > 0 {
			rows, holders = rows+w.Changes, append(holders, w)
		}
	}
	return rows, holders
}
