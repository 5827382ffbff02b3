// Package archive reads what an audit needs of the archived timeline: log files
// up to table version 7 (layout 1), and Parquet files from version 8 (layout 2).
//
// People prune archives, so a missing file or folder is never an error, and the
// absence of an instant proves nothing.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"hudi-sentinel/internal/hudi"
	"hudi-sentinel/internal/hudi/filecache"
	"hudi-sentinel/internal/hudi/timeline"
	"hudi-sentinel/internal/storage"
)

// DefaultMaxBytes is the limit of one call that sets none.
const DefaultMaxBytes = 256 << 20

// Options bound a read.
type Options struct {
	// Since is the oldest instant of interest; "" means all.
	Since string
	// MaxBytes bounds the bytes read, counted after decompression. Files are read
	// newest first, so it is the oldest that are left out.
	MaxBytes int64
	// TableType tells which rolled-back instants may have run again.
	TableType string
	// Cache may be nil.
	Cache *filecache.Cache
	// Summaries, unless nil, stand in for the files that they describe, and gain those that are read.
	Summaries Summaries
}

// History is a digest of the instants archived since Options.Since.
type History struct {
	// Complete says that every file that exists and may hold such an instant was read.
	Complete bool
	// Problems says why not. Each matches hudi.ErrCorrupt, errors.ErrUnsupported,
	// storage.ErrTooLarge or storage.ErrArchived.
	Problems []error
	// Strays holds the keys that Hudi takes for manifests and fails to parse.
	Strays []string
	// Absent holds the keys that layout 2's version file or manifest names, and that do not exist.
	Absent []string

	// Summaries are those of Options.Summaries whose files exist, the oldest first.
	Summaries []Summary

	// Committed holds the action of each completed write.
	Committed map[string]timeline.Action
	// CompletionTime holds that of each completed write, in layout 2.
	CompletionTime map[string]string
	// Others holds the time of each completed instant that is no write.
	Others map[string]bool
	// Replaced holds the replacecommit of each replaced group, by partition and file id.
	Replaced map[string]map[string]string
	// RolledBack holds the rollback or restore that undid each write. A compaction
	// or clustering is retried under the instant that was rolled back, so one is
	// here only if the archive covers its time and it did not complete there. It
	// may still have completed on the active timeline.
	RolledBack map[string]string
	// Retryable holds those of RolledBack that may be such a service.
	Retryable map[string]bool

	since, tableType string
	// The writes between which no file is missing.
	oldestCovered, newestCovered string
}

// Covers reports whether the archive was read without a break from before an
// instant until after it, so that a write at that instant would have been found.
func (h *History) Covers(instant string) bool {
	return instant >= h.since && h.oldestCovered != "" && h.oldestCovered < instant && instant < h.newestCovered
}

// UnbrokenSince reports whether the archive was read without a break from a write until its end.
func (h *History) UnbrokenSince(instant string) bool {
	return instant >= h.since && h.oldestCovered != "" && h.oldestCovered <= instant
}

// HasGapAt reports whether the archive has a later write, and yet cannot show what became of an instant.
func (h *History) HasGapAt(instant string) bool {
	for write := range h.Committed {
		if write > instant {
			return !h.Covers(instant)
		}
	}
	return false
}

// Read digests the archive in dir, such as Properties.ArchiveDir. Only a failure
// of storage is an error.
func Read(ctx context.Context, store storage.Store, dir string, layout int, opts Options) (*History, error) {
	a, err := open(ctx, store, dir, layout, opts)
	if err != nil {
		return nil, err
	}
	h := &History{
		Problems: a.problems, Strays: a.strays, Absent: a.absent, since: opts.Since, tableType: opts.TableType,
		Committed: map[string]timeline.Action{}, CompletionTime: map[string]string{}, Others: map[string]bool{},
		Replaced: map[string]map[string]string{}, RolledBack: map[string]string{}, Retryable: map[string]bool{},
	}
	if layout == 2 {
		h.newestCovered = "~" // after every instant: only a manifest shows that the newest file is not missing
	}
	unbroken := true
	for i, file := range a.files {
		if err := a.ahead.fetch(ctx, a.files[i:], a.budget.left, opts.lacks); err != nil {
			return nil, err
		}
		entries, err := a.digest(ctx, file, opts)
		if isProblem(err) {
			h.Problems = append(h.Problems, err)
		} else if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
		if summary, found := opts.Summaries.find(file.Object); found {
			h.Summaries = append(h.Summaries, summary)
		}
		unbroken = unbroken && err == nil && !file.beforeGap
		for _, e := range entries {
			h.add(e)
			if unbroken && e.action.WritesData() {
				h.oldestCovered = min(cmp.Or(h.oldestCovered, e.time), e.time)
				h.newestCovered = max(h.newestCovered, e.time)
			}
		}
		if errors.Is(err, storage.ErrTooLarge) || err == nil && a.format.isLast(file, entries, opts.Since) {
			break
		}
	}
	for target := range h.RolledBack {
		if h.Committed[target] != "" || h.Retryable[target] && !h.Covers(target) {
			delete(h.RolledBack, target)
			delete(h.Retryable, target)
		}
	}
	slices.Reverse(h.Summaries)
	h.Complete = len(h.Problems) == 0
	return h, nil
}

func (h *History) add(e entry) {
	if e.time < h.since {
		return
	}
	if e.action.WritesData() {
		h.Committed[e.time] = e.action
		if e.completionTime != "" {
			h.CompletionTime[e.time] = e.completionTime
		}
	} else {
		h.Others[e.time] = true
	}
	for partition, ids := range e.replaced {
		for _, id := range ids {
			// Another format's file id may start with folders.
			folder, name := path.Split(hudi.Join(partition, id))
			if folder = strings.TrimSuffix(folder, "/"); h.Replaced[folder] == nil {
				h.Replaced[folder] = map[string]string{}
			}
			h.Replaced[folder][name] = e.time
		}
	}
	for _, target := range e.targets {
		if target.Time < h.since {
			continue
		}
		h.RolledBack[target.Time] = max(h.RolledBack[target.Time], e.time)
		if target.MayRetry(h.tableType) {
			h.Retryable[target.Time] = true
		}
	}
}

func isProblem(err error) bool {
	return errors.Is(err, hudi.ErrCorrupt) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, storage.ErrTooLarge) || errors.Is(err, storage.ErrArchived)
}

// budget is the bytes that a call may still read.
type budget struct{ limit, left int64 }

func (b *budget) spend(bytes int64) error {
	if bytes > b.left {
		return fmt.Errorf("%w: reading the archive this far needs more than the limit of %d bytes", storage.ErrTooLarge, b.limit)
	}
	b.left -= bytes
	return nil
}
