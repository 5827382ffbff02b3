package census

import (
	"context"

	"hudi-sentinel/internal/hudi/filegroup"
	"hudi-sentinel/internal/hudi/logfile"
	"hudi-sentinel/internal/storage"
)

// Before Hudi 1.0 a log's name does not say who wrote it, so an unlisted log
// has to be opened: it may be a running write's, a rollback's, or lost data.

// maxNewLogsOpened bounds the logs that are opened although a running write may
// own them. None of those can be an archived commit's, so none hides lost rows.
const maxNewLogsOpened = 200

func (w *walker) noteUnlistedLog(file *filegroup.File) {
	_, committedSince := w.After.Written.Get(file.Key)
	if committedSince || w.churn.instants[w.LogWriters[file.Key]] {
		return
	}
	if !w.churn.logsSince.IsZero() && !file.ModTime.Before(w.churn.logsSince) {
		if w.newLogs++; w.newLogs > maxNewLogsOpened {
			return
		}
	}
	w.unlistedLogs = append(w.unlistedLogs, file.Object)
}

func (w *walker) noteUnexplainedLog(log storage.Object) {
	if !w.logsInMotion() {
		w.census.Drift.Unlisted.add(log.Key, log.Size, "")
	}
}

// logsInMotion reports whether anything that writes logs ran during the listing.
func (w *walker) logsInMotion() bool { return w.churn.writesLogs }

func (w *walker) explainLogs(ctx context.Context) error {
	ends, err := w.Ends(ctx, w.unlistedLogs)
	for i, end := range ends {
		if !end.Gone {
			w.explainLog(w.unlistedLogs[i], end.Last)
		}
	}
	return err
}

func (w *walker) explainLog(log storage.Object, block logfile.Block) {
	drift := w.census.Drift
	switch {
	case block.Instant == "":
		w.noteUnexplainedLog(log)
	case w.churn.instants[block.Instant] || w.churn.instants[block.RollsBack]:
	case block.RollsBack != "":
		drift.RollbackLogs.add(log.Key, log.Size, block.RollsBack)
	case w.Before.Commits[block.Instant].NamesFiles:
		w.cited[block.Instant] = true
		drift.StrayLogs.add(log.Key, log.Size, block.Instant)
	case w.Before.WasRolledBack(block.Instant):
		drift.FailedCommitLogs.add(log.Key, log.Size, block.Instant)
	default:
		w.cited[block.Instant] = true
		drift.Unlisted.add(log.Key, log.Size, block.Instant)
	}
}
