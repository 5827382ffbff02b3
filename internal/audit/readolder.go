package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"hudi-sentinel/internal/hudi/account"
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

// readOlderCommits adds the archived commits that the audit needs to the ledger.
func (r *reader) readOlderCommits(ctx context.Context) error {
	f := &r.facts
	if r.history == nil {
		return nil
	}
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
	wanted := slices.Clone(r.Memo.Consult)
	for _, known := range loss.Open(r.Losses) {
		wanted = append(wanted, known.First)
	}
	return r.addArchived(ctx, maxLookupBytes, wanted)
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
	if slices.ContainsFunc(wanted, f.Ledger.CanAddArchived) {
		if err := r.addArchived(ctx, maxLookupBytes, wanted); err != nil {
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
