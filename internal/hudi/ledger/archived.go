package ledger

import (
	"context"
	"slices"

	"hudi-sentinel/internal/hudi/archive"
	"hudi-sentinel/internal/storage"
)

// AddArchived reads archived commits into the ledger, the newest first and as far
// as opts.MaxBytes goes. It tries each only once.
func (l *Ledger) AddArchived(ctx context.Context, store storage.Store, opts archive.Options, instants []string) error {
	instants = slices.DeleteFunc(slices.Clone(instants), func(instant string) bool { return !l.CanAddArchived(instant) })
	for _, instant := range instants {
		l.read[instant] = true
	}
	return archive.Writes(ctx, store, l.Properties.ArchiveDir(), l.Properties.Layout(), instants, opts, func(w archive.Write) {
		summary := l.beginCommit(w.Instant).finish(false, w.Commit)
		// Hudi archives a commit whose file was empty as one that wrote nothing.
		summary.NamesFiles = len(w.Commit.Stats) > 0
		summary.Took, summary.Ended = w.Took, w.Ended
		l.Commits[w.Instant] = summary
		l.foldClustering(w.Instant, w.Commit, w.Plan)
	})
}

// CanAddArchived reports whether only the archive knows a commit, and it has not been asked.
func (l *Ledger) CanAddArchived(instant string) bool {
	_, active := l.Timeline.Write(instant)
	return !active && !l.read[instant] && l.ArchivedAsCommitted(instant)
}

// KnowsAllSince reports whether every commit since an instant is active or in
// the archive. If not, one that is gone may have replaced its file groups.
func (l *Ledger) KnowsAllSince(instant string) bool {
	return instant >= l.Timeline.Start() || l.History != nil && l.History.UnbrokenSince(instant)
}
