package ledger

import (
	"path"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
)

// externalKeys are what Delta's UniForm and XTable put in the commits that they write.
var externalKeys = []string{"delta-version", "XTABLE_METADATA", "ONETABLE_METADATA"}

func (l *Ledger) foldCommit(instant timeline.Instant, commit *timeline.Commit) {
	summary := Commit{Service: instant.Planned != instant.Action}
	switch commit.Operation {
	case "COMPACT", "LOG_COMPACT", "CLUSTER":
		summary.Service = true
	}
	for partition, stats := range commit.Stats {
		for _, stat := range stats {
			summary.ChangedData = summary.ChangedData || stat.Size+stat.Writes+stat.Deletes > 0
			l.foldStat(instant.Time, partition, stat)
		}
	}
	for partition, fileIDs := range commit.Replaced {
		for _, fileID := range fileIDs {
			summary.ChangedData = true
			id := GroupID{partition, fileID}
			l.Replaced[id] = max(l.Replaced[id], instant.Time)
		}
	}
	for _, key := range externalKeys {
		_, found := commit.Extra[key]
		l.External = l.External || found
	}
	summary.ChangedData = summary.ChangedData && !summary.Service
	l.Commits[instant.Time] = summary
}

func (l *Ledger) foldStat(instant, partition string, stat timeline.WriteStat) {
	// Before the timeline's start, Hudi builds on uncommitted files too.
	if stat.Previous > l.Timeline.Start() {
		l.noteBuiltOn(stat.Previous, instant)
	}
	if l.Properties.Version >= hudi.Version1x {
		l.foldEarlierLogs(instant, partition, stat.LogFiles)
	}
	if stat.Path == "" {
		return
	}
	key, external := hudi.ExternalName(strings.TrimPrefix(stat.Path, "/"))
	l.External = l.External || external
	if folder, name := Split(key); folder != partition && !external {
		key = hudi.Join(partition, name) // the oldest releases wrote absolute paths
	}
	// Where storage can append, several commits name one log, each with its size so far.
	if known, seen := l.Written[key]; !seen || instant >= known.Instant {
		l.Written[key] = Written{Instant: instant, Size: stat.Size, BaseFile: stat.BaseFile, Previous: stat.Previous}
	}
}

// Flink merges the stats of one checkpoint's flushes, and only this list names the earlier logs.
func (l *Ledger) foldEarlierLogs(instant, partition string, names []string) {
	for _, name := range names {
		if log, ok := hudi.ParseDataFile(path.Base(name)); !ok || log.Instant != instant {
			continue
		}
		key := hudi.Join(partition, path.Base(name))
		if _, known := l.Written[key]; !known {
			l.Written[key] = Written{Instant: instant, Size: 1} // at least
		}
	}
}

func (l *Ledger) foldClean(instant timeline.Instant, clean *timeline.Clean) {
	l.Cleans[instant.Time] = clean
	l.noteBuiltOn(clean.LastCommit, instant.Time)
}

func (l *Ledger) noteBuiltOn(earlier, later string) {
	write, active := l.Timeline.Write(earlier)
	if earlier != later && hudi.IsDigits(earlier) && (active && !write.Done() || !active && earlier > l.Timeline.Start()) {
		l.BuiltOn[earlier] = max(l.BuiltOn[earlier], later)
	}
}

func (l *Ledger) foldSavepoint(instant timeline.Instant, savepoint *timeline.Savepoint) {
	for _, key := range savepoint.Keys() {
		l.Savepointed[key] = max(l.Savepointed[key], instant.Time)
	}
}

func (l *Ledger) foldUndo(instant timeline.Instant, targets []timeline.Ref) {
	l.Undoes[instant.Time] = targets
	if instant.Done() {
		for _, target := range targets {
			l.RolledBack[target.Time] = target
		}
	}
}

func (l *Ledger) foldCompactionPlan(instant timeline.Instant, plan *timeline.CompactionPlan) {
	l.Plans[instant.Time] = plan.Operations
	logsOnly := instant.Action == timeline.ActionLogCompaction
	for _, slice := range plan.Operations {
		id := GroupID{slice.Partition, slice.FileID}
		if _, taken := l.Compacting[id]; !taken || !logsOnly {
			l.Compacting[id] = Compaction{Instant: instant.Time, BaseInstant: slice.BaseInstant, LogsOnly: logsOnly}
		}
	}
}

func (l *Ledger) foldReplacePlan(instant timeline.Instant, plan *timeline.ReplacePlan) {
	if plan.IsClustering() {
		l.Plans[instant.Time] = plan.Slices()
	}
}

func (l *Ledger) foldCleanPlan(instant timeline.Instant, plan *timeline.CleanPlan) {
	for _, key := range plan.Keys() {
		l.Cleaning[key] = instant.Time
	}
}
