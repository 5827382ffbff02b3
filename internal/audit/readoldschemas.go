package audit

import (
	"cmp"
	"context"
	"slices"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/ledger"
	"hudi-sentinel/internal/report"
	"hudi-sentinel/internal/storage"
)

// olderFiles holds, for each commit whose change may have left files unreadable, the live files that were written before it.
type olderFiles map[string]*check.OlderFiles

// watchOlderFiles returns what the next census is to be told of each live file.
func (r *reader) watchOlderFiles() func(storage.Object) {
	f := &r.facts
	r.older = olderFiles{}
	for i := 0; f.Schema != nil && i < len(f.Schema.Changes); i++ {
		if change := f.Schema.Changes[i]; check.MayBreak(f, change) {
			r.older[change.Instant] = &check.OlderFiles{}
		}
	}
	return func(object storage.Object) {
		if len(r.older) == 0 {
			return
		}
		written := r.writerOf(object.Key)
		for change, files := range r.older {
			if written == "" || written >= change {
				continue
			}
			if files.Count++; written > files.Instant {
				files.Instant, files.Newest = written, object.Key
			}
		}
	}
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
	for _, files := range r.older {
		writers = append(writers, files.Instant)
	}
	if slices.ContainsFunc(writers, r.canLookUp) {
		if err := r.lookUp(ctx, writers); err != nil {
			return err
		}
	}
	for i := range f.Schema.Changes {
		change := &f.Schema.Changes[i]
		change.Severity, change.Unverified = check.GradeChange(*change), false
		files := r.older[change.Instant]
		if !check.MayBreak(f, *change) || files.Count == 0 {
			continue
		}
		// Without that commit, the file is taken to have the column as it was just before the change.
		if written, _ := r.schemaOf(f.Ledger.Commits[files.Instant]); written == nil || check.Breaks(f, written, change.Column) {
			change.Severity = report.SeverityCritical
			if files.Count > f.Unreadable.Count {
				f.Unreadable = *files
			}
		}
	}
	return nil
}
