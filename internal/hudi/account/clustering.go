package account

import (
	"path"
	"slices"
	"time"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/hudi/timeline"
)

// judgeClustering compares what a clustering's plan read with what its groups
// held, and with what it wrote. Logs may delete rows, so only inputs without any
// say how many rows it owes.
func (a *accountant) judgeClustering(instant string) {
	clustering := a.ledger.Clustered[instant]
	// With consistent hashing, a write beside a clustering goes to the old groups and to the new.
	alsoInOutput := map[string]bool{}
	for _, id := range clustering.Output {
		for _, log := range a.group(id).logs {
			alsoInOutput[log.Instant] = true
		}
	}
	var inputs []write
	var due int64
	for _, slice := range clustering.Input {
		id := ledger.GroupID{Partition: slice.Partition, FileID: slice.FileID}
		if a.replacedBy(id) != instant {
			continue
		}
		planned, _ := hudi.ParseDataFile(path.Base(slice.BaseFile))
		if planned.Instant != "" {
			a.needs(instant, planned.Instant)
		}
		g := a.group(id)
		if len(g.bases) > 0 && a.Excused(g.bases[len(g.bases)-1].Key()) {
			continue
		}
		a.judgeInput(instant, g, slice, planned.Instant, alsoInOutput)
		if position, found := g.version(planned.Instant); found && len(slice.LogFiles) == 0 && a.rowsAreExact(g, position) {
			inputs, due = append(inputs, g.bases[position]), due+g.bases[position].Rows
		}
	}
	if len(inputs) > 0 && !slices.ContainsFunc(clustering.Output, func(id ledger.GroupID) bool { return a.overwritten(id, instant) }) {
		first, _ := ledger.Identify(inputs[0].Key())
		a.gap(instant, first, ShortClustering, due-clustering.Rows, inputs...)
	}
}

func (a *accountant) judgeInput(instant string, g *group, slice timeline.SliceRef, base string, alsoInOutput map[string]bool) {
	newest := len(g.bases) - 1
	rows, holders := changes(g.lineageSince(base, newest))
	if base == "" && newest >= 0 {
		rows, holders = g.bases[newest].Rows, g.bases[newest:]
	}
	a.gap(instant, g.id, OlderVersion, rows, holders...)

	const afterAll = "~"
	planned := slice.Keys()
	rows, holders = changes(slices.DeleteFunc(slices.Clone(g.logsIn(base, afterAll)), func(log write) bool {
		return slices.Contains(planned, log.Key()) && !a.outlasted(log, instant) || log.Instant > instant && alsoInOutput[log.Instant]
	}))
	a.gap(instant, g.id, SkippedLogs, rows, holders...)
}

// outlasted reports whether a log was committed only after a clustering had ended. Before table
// version 8 a plan names a pending write's log too, and the clustering then skips its blocks.
func (a *accountant) outlasted(log write, clustering string) bool {
	const roundingErrors = 3 * time.Second
	written, clustered := a.ledger.Commits[log.Instant], a.ledger.Commits[clustering]
	writeNamed, dated := timeline.Date(log.Instant, time.UTC)
	clusteringNamed, alsoDated := timeline.Date(clustering, time.UTC)
	// Where storage can append, earlier commits to the same log were read.
	if a.ledger.Properties.Version >= hudi.Version1x || log.Repeated || !dated || !alsoDated || written.Ended.IsZero() || clustered.Ended.IsZero() {
		return false
	}
	namedLater, tookLonger := writeNamed.Sub(clusteringNamed), written.Took-clustered.Took
	endedLater := written.Ended.Sub(clustered.Ended)
	// The archive's times are in the writer's zone. Names tell which that is, unless planning was slow or the table was copied.
	_, writeActive := a.ledger.Timeline.Write(log.Instant)
	if _, active := a.ledger.Timeline.Write(clustering); active != writeActive {
		zone, known := timeline.ZoneOffset(endedLater - namedLater - tookLonger)
		if !known {
			return false
		}
		endedLater -= zone
	}
	// A copy of a table stores its files in any order, so the instants' names must bear the times out.
	// And the write must have taken longer, since its log was there before the plan.
	return min(endedLater, tookLonger+min(namedLater, 0)) > roundingErrors
}
