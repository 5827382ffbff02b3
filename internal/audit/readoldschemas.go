package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// olderFiles holds, for each commit whose change may have left files unreadable, the live files that were written before it.
type olderFiles map[string]*filesBefore

// filesBefore keeps base files and logs apart, since Spark converts more of the one than of the other.
type filesBefore struct {
	completed   time.Time
	bases, logs check.OlderFiles
}

// watchOlderFiles returns what the next census is to be told of each live file.
func (r *reader) watchOlderFiles() func(storage.Object) {
	f := &r.facts
	r.older = olderFiles{}
	for i := 0; f.Schema != nil && i < len(f.Schema.Changes); i++ {
		if change := f.Schema.Changes[i]; check.MayBreak(f, change) {
			r.older[change.Instant] = &filesBefore{completed: change.At}
		}
	}
	return func(object storage.Object) {
		if len(r.older) == 0 {
			return
		}
		_, file := ledger.Identify(object.Key)
		written := r.writerOf(object.Key)
		for change, before := range r.older {
			files := &before.bases
			if file.Kind != hudi.Base {
				files = &before.logs
			}
			if written == "" || written >= change || file.Kind != hudi.Base && !r.mayHoldOlderRows(object, written, before.completed) {
				continue
			}
			if files.Count++; written > files.Instant {
				files.Instant, files.Newest = written, object.Key
			}
		}
	}
}

// mayHoldOlderRows is false for a log of deletes or of a rollback, which have no columns.
// Of a log whose commit is archived, only its time is known.
func (r *reader) mayHoldOlderRows(log storage.Object, written string, change time.Time) bool {
	if stat, named := r.facts.Ledger.Written.Get(log.Key); named {
		return stat.Rows > 0 && stat.Changes > stat.Deletes
	}
	return written < r.facts.Ledger.Timeline.Start() && !log.ModTime.After(change)
}

// writerOf returns the commit that wrote a file. Before table version 8, a log's name has that of its base file.
func (r *reader) writerOf(key string) string {
	_, file := ledger.Identify(key)
	if file.Kind == hudi.Base {
		return file.Instant
	}
	return cmp.Or(r.facts.Ledger.Written.Of(key).Instant, file.Instant)
}

// judgeOlderFiles settles which changes left live files unreadable. The newest of a change's older files
// decides, by the schema of its own commit: it may be from before the column existed.
func (r *reader) judgeOlderFiles(ctx context.Context) error {
	f := &r.facts
	if f.Schema == nil {
		return nil
	}
	var writers []string
	for _, before := range r.older {
		writers = append(writers, before.bases.Instant, before.logs.Instant)
	}
	if writers = slices.DeleteFunc(writers, func(instant string) bool { return instant == "" }); slices.ContainsFunc(writers, r.canLookUp) {
		if err := r.lookUp(ctx, writers); err != nil {
			return err
		}
	}
	for i := range f.Schema.Changes {
		change := &f.Schema.Changes[i]
		change.Severity, change.Unverified = check.GradeChange(*change), false
		if !check.MayBreak(f, *change) {
			continue
		}
		for i, files := range []check.OlderFiles{r.older[change.Instant].bases, r.older[change.Instant].logs} {
			if written, _ := r.schemaOf(f.Ledger.Commits[files.Instant]); files.Count > 0 && check.Breaks(f, written, *change, i == 1) {
				change.Severity = report.SeverityCritical
				if files.Count > f.Unreadable.Count {
					f.Unreadable = files
				}
			}
		}
	}
	return nil
}
