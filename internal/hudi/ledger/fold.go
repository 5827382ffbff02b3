package ledger

import (
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/timeline"
)

// externalKeys are what Delta's UniForm and XTable put in the commits that they write.
var externalKeys = []string{"delta-version", "XTABLE_METADATA", "ONETABLE_METADATA"}

func (l *Ledger) foldCommit(instant timeline.Instant, fold *commitFold, commit *timeline.Commit) {
	summary := fold.finish(instant.Planned != instant.Action, commit)
	summary.Took = instant.CompletedFile.ModTime.Sub(instant.Started())
	if len(instant.Files()) > 1 && summary.Took >= 0 {
		summary.Ended = instant.CompletedFile.ModTime
	}
	l.Commits[instant.Time] = summary
	for partition, fileIDs := range commit.Replaced {
		for _, fileID := range fileIDs {
			var id GroupID // another format's file id may start with folders
			id.Partition, id.FileID = Split(hudi.Join(partition, fileID))
			l.Replaced[id] = max(l.Replaced[id], instant.Time)
		}
	}
	for _, key := range externalKeys {
		_, found := commit.Extra[key]
		l.External = l.External || found
	}
}

// commitFold takes one commit's stats. Their files go to the ledger at once, and the rest when it is finished.
type commitFold struct {
	*Ledger
	instant  string
	summary  Commit
	external bool
	// builtOn holds the previous commits, and lastBuiltOn spares a look-up for most files.
	builtOn     map[string]bool
	lastBuiltOn string
}

func (l *Ledger) beginCommit(instant string) *commitFold {
	return &commitFold{Ledger: l, instant: instant, builtOn: map[string]bool{}}
}

func (f *commitFold) take(partition string, stats []timeline.WriteStat) {
	summary := &f.summary
	for i := range stats {
		stat := &stats[i]
		summary.Files, summary.Bytes, summary.Rows = summary.Files+1, summary.Bytes+stat.Size, summary.Rows+stat.Writes
		summary.Inserts, summary.Updates, summary.Deletes = summary.Inserts+stat.Inserts, summary.Updates+stat.Updates, summary.Deletes+stat.Deletes
		summary.ChangedData = summary.ChangedData || stat.Size+stat.Writes+stat.Deletes > 0
		summary.addStat(partition, stat)
		if stat.Errors > 0 {
			if summary.Errors == nil {
				summary.Errors = map[string]int64{}
			}
			summary.Errors[partition] += stat.Errors
		}
		f.takeFile(partition, stat)
	}
}

// abandon takes out again the files of a commit that could not be read to its end.
func (f *commitFold) abandon() {
	if f.summary.Files > 0 {
		f.Written.drop(f.instant)
	}
}

// finish is all that an archived commit adds: Hudi's readers have forgotten what it replaced.
func (f *commitFold) finish(plannedAsService bool, commit *timeline.Commit) Commit {
	for partition, stats := range commit.Stats {
		f.take(partition, stats)
	}
	for previous := range f.builtOn {
		f.noteBuiltOn(previous, f.instant)
	}
	f.External = f.External || f.external
	summary := f.summary
	summary.NamesFiles, summary.Operation = true, commit.Operation
	summary.Service = plannedAsService || slices.Contains([]string{"COMPACT", "LOG_COMPACT", "CLUSTER"}, commit.Operation)
	if commit.Operation == "DELETE" || commit.Operation == "DELETE_PREPPED" {
		summary.Feed = Feed{WroteLogs: summary.WroteLogs} // before 1.1, a merge counts the delete of an absent key as an insert too
	}
	summary.Extra = make(map[string]string, len(commit.Extra))
	for key, value := range commit.Extra {
		summary.Extra[key] = f.shared(value) // most commits repeat one long schema
	}
	summary.Fresh = summary.ChangedData && !summary.Service
	for partition, fileIDs := range commit.Replaced {
		if len(fileIDs) > 0 {
			summary.ChangedData = true
			summary.Cleared.add(partition)
		}
	}
	summary.ChangedData = summary.ChangedData && !summary.Service
	return summary
}

// shared returns the ledger's one copy of a text.
func (l *Ledger) shared(text string) string {
	if known, found := l.texts[text]; found {
		return known
	}
	l.texts[text] = text
	return text
}

func (f *commitFold) takeFile(partition string, stat *timeline.WriteStat) {
	// Before the timeline's start, Hudi builds on uncommitted files too.
	if stat.Previous != f.lastBuiltOn && stat.Previous > f.Timeline.Start() && !f.builtOn[stat.Previous] {
		f.lastBuiltOn = strings.Clone(stat.Previous)
		f.builtOn[f.lastBuiltOn] = true
	}
	if f.Properties.Version >= hudi.Version1x {
		f.foldEarlierLogs(f.instant, partition, stat.LogFiles)
	}
	if stat.Path == "" {
		return
	}
	key, external := hudi.ExternalName(strings.TrimPrefix(stat.Path, "/"))
	f.external = f.external || external
	folder, name := Split(key)
	if !external {
		folder = partition // the oldest releases wrote absolute paths
	}
	f.Written.add(folder, name, &Written{
		Instant: f.instant, Size: stat.Size, BaseFile: stat.BaseFile, Previous: stat.Previous, LogsRead: stat.LogsRead, RecordsRead: stat.RecordsRead,
		Rows: stat.Writes, Inserts: stat.Inserts, Deletes: stat.Deletes, Changes: stat.Inserts + stat.Updates + stat.Deletes,
	})
}

// sizeNotGiven is the least size of a log that a commit names without a stat of its own.
const sizeNotGiven = 1

// Flink merges the stats of one checkpoint's flushes, and only this list names the earlier logs.
func (l *Ledger) foldEarlierLogs(instant, partition string, names []string) {
	for _, name := range names {
		if log, ok := hudi.ParseDataFile(path.Base(name)); !ok || log.Instant != instant {
			continue
		}
		if _, known := l.Written.Get(hudi.Join(partition, path.Base(name))); !known {
			l.Written.add(partition, path.Base(name), &Written{Instant: instant, Size: sizeNotGiven})
		}
	}
}

func (l *Ledger) foldClean(instant timeline.Instant, clean *timeline.Clean) {
	if l.Cleans[instant.Time] = clean; instant.Time < l.CleanedSince {
		l.Cleans[instant.Time] = clean.WithoutFiles()
	}
	l.noteBuiltOn(clean.LastCommit, instant.Time)
}

func (l *Ledger) noteBuiltOn(earlier, later string) {
	write, active := l.Timeline.Write(earlier)
	if earlier != later && hudi.IsDigits(earlier) && (active && !write.Done() || !active && l.Timeline.Shows(earlier)) {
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

func (l *Ledger) foldClustering(instant string, commit *timeline.Commit, plan *timeline.ReplacePlan) {
	if plan == nil || !plan.IsClustering() {
		return
	}
	clustering := Clustering{Input: plan.Slices()}
	for partition, stats := range commit.Stats {
		for _, stat := range stats {
			clustering.Output = append(clustering.Output, GroupID{partition, strings.Clone(stat.FileID)})
			clustering.Rows += stat.Writes
		}
	}
	l.Clustered[instant] = clustering
}
