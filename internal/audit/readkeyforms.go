package audit

import (
	"context"
	"strings"

	"hudi-sentinel/internal/check"
	"hudi-sentinel/internal/config"
	"hudi-sentinel/internal/hudi/probe"
	"hudi-sentinel/internal/storage"
)

// keyEnds are the live Parquet files of the oldest and the newest commit.
type keyEnds struct {
	oldest, newest storage.Object
	// known are the live files whose forms the memo has.
	known []storage.Object
}

func (e *keyEnds) add(object storage.Object, anyTier bool) {
	if !strings.HasSuffix(object.Key, ".parquet") || object.Archived() || object.Tier != storage.TierStandard && !anyTier {
		return
	}
	commit := func(object storage.Object) string { return object.Key[strings.LastIndexByte(object.Key, '_')+1:] }
	if e.oldest.Key == "" || commit(object) < commit(e.oldest) {
		e.oldest = object
	}
	if commit(object) >= commit(e.newest) {
		e.newest = object
	}
}

// compareKeyForms reads the footers of the oldest and the newest file, unless the memo has them. A nil budget is no limit.
func (r *reader) compareKeyForms(ctx context.Context, left *budget) (err error) {
	f, fields := &r.facts, r.keyFields()
	if len(fields) == 0 || r.Settings.UniqueKeys == config.UniqueOff || f.Ledger.External {
		return nil
	}
	ends, seen, shown := r.live.ends, map[string]bool{"": true}, map[string]bool{}
	r.contents.KeyForms = map[uint64][]probe.KeyForm{}
	for _, object := range append(ends.known, ends.oldest, ends.newest) {
		if seen[object.Key] {
			continue
		}
		seen[object.Key] = true
		forms, known := r.Memo.Contents.KeyForms[printOf(object)]
		if !known && (left == nil || r.Settings.VerifyMB > 0) && err == nil {
			if left != nil {
				left.take(1, min(object.Size, probe.FooterBytes)) // they are read even if the budget is smaller
			}
			forms, err = r.prober(false).KeyForms(ctx, object, fields)
			known = err == nil
		}
		// The first file of each form is kept, so that a later write does not hide two that differ.
		keep := object == ends.oldest || object == ends.newest
		for _, form := range forms {
			keep, shown[form.Field] = keep || !shown[form.Field], true
			f.Contents.KeyForms = append(f.Contents.KeyForms, check.KeyForm{KeyForm: form, File: object.Key})
		}
		if known && keep {
			r.contents.KeyForms[printOf(object)] = forms
		}
	}
	return err
}
