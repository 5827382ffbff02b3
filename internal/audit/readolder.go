package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"hudi-sentinel/internal/hudi/account"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/loss"
	"hudi-sentinel/internal/render"
)

// What a full audit decodes of archived commits. Their write stats stay in memory.
const (
	// maxUncheckedBytes is for the commits that were archived since the last full audit.
	maxUncheckedBytes = 64 << 20
	// maxLookupBytes is for each other purpose.
	maxLookupBytes = 32 << 20
	// LookBack is how many commits are read where nothing else knows their files.
	LookBack = 1000
)

// readOlderCommits adds the archived and the vouched commits that the audit needs to the ledger.
func (r *reader) readOlderCommits(ctx context.Context) error {
	f := &r.facts
	if r.history != nil {
		if err := r.readNewlyArchived(ctx); err != nil {
			return err
		}
	}
	if r.vouched {
		f.AccountFrom = max(f.AccountFrom, r.Memo.Old.Before)
	}
	wanted := slices.Clone(r.Memo.Consult)
	for _, known := range loss.Open(r.Losses) {
		wanted = append(wanted, known.First)
	}
	return r.lookUp(ctx, wanted)
}

func (r *reader) readNewlyArchived(ctx context.Context) error {
	f := &r.facts
	archived := slices.Sorted(maps.Keys(r.history.Committed))
	recent := archived[max(len(archived)-LookBack, 0):]
	if r.Memo.Version != 0 {
		first, _ := slices.BinarySearch(archived, r.Memo.Start)
		if err := r.addArchived(ctx, maxUncheckedBytes, archived[first:]); err != nil {
			return err
		}
		f.AccountFrom = r.Memo.Start
		if unread := r.unread(archived[first:]); unread > 0 {
			r.note("The rows of %s were not accounted for. More was archived since the last full audit than one can read, so audit this table more often.", render.Count(unread, "commit"))
		}
	}
	if r.Memo.Version == 0 || f.Metadata == nil {
		if err := r.addArchived(ctx, maxLookupBytes, recent); err != nil {
			return err
		}
	}
	if r.Memo.Version == 0 {
		f.AccountFrom = slices.Min(append(slices.Collect(maps.Keys(f.Ledger.Commits)), f.Ledger.Timeline.Start()))
	}
	return nil
}

// canLookUp reports whether a commit is archived or vouched for, and has not been asked.
func (r *reader) canLookUp(instant string) bool {
	l := r.facts.Ledger
	write, _ := l.Timeline.Write(instant)
	_, read := l.Commits[instant]
	return l.CanAddArchived(instant) || r.vouched && write.Done() && !read && !l.IsDamaged(write)
}

func (r *reader) lookUp(ctx context.Context, instants []string) error {
	l := r.facts.Ledger
	var skipped []timeline.Instant
	for _, instant := range instants {
		if write, active := l.Timeline.Write(instant); active && r.canLookUp(instant) {
			skipped = append(skipped, write)
		}
	}
	return cmp.Or(moved(l.Add(ctx, skipped...)), r.addArchived(ctx, maxLookupBytes, instants))
}

func (r *reader) addArchived(ctx context.Context, maxBytes int64, instants []string) error {
	options := r.archiveOptions()
	options.MaxBytes = r.lookupBytes(maxBytes)
	if err := r.facts.Ledger.AddArchived(ctx, r.Store, options, instants); err != nil {
		return fmt.Errorf("read the archived timeline: %w", err)
	}
	return nil
}

func (r *reader) lookupBytes(most int64) int64 {
	if r.MaxMemoryBytes > 0 {
		return min(most, r.MaxMemoryBytes/8)
	}
	return most
}

func (r *reader) unread(commits []string) (count int) {
	for _, commit := range commits {
		if _, read := r.facts.Ledger.Commits[commit]; !read {
			count++
		}
	}
	return count
}

// accountForRows looks up, in a full audit, the archived versions that new commits started from.
func (r *reader) accountForRows(ctx context.Context) error {
	f := &r.facts
	accepted := loss.AcceptedFiles(r.Losses)
	options := account.Options{Since: f.AccountFrom, Flink: r.writtenByFlink(ctx), Excused: accepted.Has}
	result := account.Take(f.Ledger, options)
	var wanted []string
	for commit, earlier := range result.Unread {
		if write, active := f.Ledger.Timeline.Write(commit); !active || !write.Modified().Before(r.Memo.Settled) {
			wanted = append(wanted, earlier...)
		}
	}
	if slices.ContainsFunc(wanted, r.canLookUp) {
		if err := r.lookUp(ctx, wanted); err != nil {
			return err
		}
		result = account.Take(f.Ledger, options)
	}
	if unread := r.unread(slices.Compact(slices.Sorted(slices.Values(wanted)))); unread > 0 && f.Ledger.History != nil {
		r.note("Rewrites of the files of %s were not compared with what those held: the archive lacks them, or is too large to read that far.", render.Count(unread, "older commit"))
	}
	if r.flinkErr == nil {
		f.Gaps = result.Gaps
	}
	return r.flinkErr
}
