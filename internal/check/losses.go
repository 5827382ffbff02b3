package check

import (
	"hudi-sentinel/internal/loss"
)

// ReviewLosses returns what the facts show of the table's losses, new and known.
func ReviewLosses(f *Facts) loss.Review {
	review := loss.Review{At: f.Now}
	if f.Restoring() {
		return review // it deletes committed files on purpose
	}
	for _, check := range All() {
		if check.losses != nil {
			review.Seen = append(review.Seen, check.losses(f)...)
		}
	}
	if f.Files == nil {
		return review
	}
	review.Full, review.Settled = true, map[loss.Kind][]string{}
	for _, key := range f.Files.Back {
		review.Back = append(review.Back, loss.Print(key))
	}
	for _, known := range f.Losses {
		if f.settles(known) {
			review.Settled[known.Kind] = append(review.Settled[known.Kind], known.First)
		}
	}
	return review
}

// settles reports whether what has become of a loss's commit ends the loss.
func (f *Facts) settles(known loss.Loss) bool {
	write, active := f.Ledger.Timeline.Write(known.First)
	committed := active && write.Done() || f.Ledger.ArchivedAsCommitted(known.First)
	switch {
	case known.Kind == loss.Commit:
		return committed
	case known.Kind == loss.Files && f.Ledger.External:
		return true // the owning format removes its old files before Hudi hears of it
	default:
		return !committed && f.Ledger.WasRolledBack(known.First)
	}
}
